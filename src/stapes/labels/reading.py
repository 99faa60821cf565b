"""Reading where the speech is from RTTM, Praat TextGrid, CSV and Audacity label files.

Every reader either understands the whole file or raises an error that names the line. A file is
taken to hold no speech only if it is well formed and marks none. RTTM and Audacity say so with an
empty file.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from stapes.errors import StapesError
from stapes.labels.delimited import (
    FILE_COLUMNS,
    TIME_COLUMNS,
    Column,
    Row,
    find_columns,
    parse_seconds,
    path_parts,
    plain,
    read_rows,
    rows_below,
)
from stapes.labels.textgrid import read_tiers

Span = tuple[float, float]

LABEL_SUFFIXES = (".rttm", ".TextGrid", ".csv", ".tsv", ".txt")
"""In order of preference, where a recording has several."""

_NOT_SPEECH = re.compile(
    r"(no|non|not)(speech|voice)|ns|sil|sp|silence|silent|pause|noise|music|background(noise)?"
)
_CLASS_NAMES_AT_MOST = 12
# Audacity writes a label's frequency range after a backslash. #REF! and the like are no comments.
_COMMENT = re.compile(r";;|\\|#(?![A-Z/0]+[!?]$|N/A$|#+$)")
_TIME_HEADING = re.compile(r"(start|begin|onset)\w* (.* )?(end|stop|offset|dur)")
_RTTM_TYPES = re.compile(
    r"SPEAKER|SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP"
    r"|SU|CB|A/P",
    re.IGNORECASE,
)
_COLUMNS = TIME_COLUMNS | {
    "file": FILE_COLUMNS,
    "label": ("speech", "isspeech", "label", "class", "type", "text", "annotation"),
}


@dataclass(frozen=True)
class _Mark:
    start: float
    end: float
    label: str = ""
    file: str = ""


def find_labels(audio_path: Path) -> Path | None:
    """The label file beside ``talk.wav``: ``talk.rttm`` or ``talk.wav.rttm``, and so on."""
    for suffix in LABEL_SUFFIXES:
        for spelling in dict.fromkeys((suffix, suffix.lower(), suffix.upper(), suffix.title())):
            for stem in (audio_path.name, audio_path.stem):
                if (candidate := audio_path.with_name(stem + spelling)).is_file():
                    return candidate
    return None


def read_labels(path: Path) -> list[Span]:
    """The speech in a label file, as sorted (start, end) seconds that do not overlap."""
    match path.suffix.lower():
        case ".rttm":
            marks = _own_marks(path, list(_read_rttm(path)))
        case ".textgrid":
            marks = _read_textgrid(path)
        case _:
            marks = _read_table(path)
    return merge_spans((mark.start, mark.end) for mark in marks)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, join those that touch, and drop those of no length."""
    merged: list[Span] = []
    for start, end in sorted((round(start, 7), round(end, 7)) for start, end in spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif end > start:
            merged.append((start, end))
    return merged


def _read_rttm(path: Path) -> Iterator[_Mark]:
    def is_record(cells: list[str]) -> bool:
        return len(cells) >= 5 and _RTTM_TYPES.fullmatch(cells[0]) is not None

    titles: list[Row] = []
    records = 0
    for row in _uncommented(read_rows(path, is_record)):
        if is_record(row.cells) and (records or _is_turn(row) or any(map(_is_time, row.cells[2:]))):
            records += 1
            if row.cells[0].upper() == "SPEAKER":
                yield _rttm_turn(row)
        elif records or any(map(_is_time, row.cells[3:5])) or _is_turn(row):
            raise row.error("expected SPEAKER, the file, a channel, a start and a duration")
        else:
            titles.append(row)
    if titles and not records:
        raise titles[0].error("this is not RTTM: no line starts with SPEAKER")


def _is_turn(row: Row) -> bool:
    return row.cells[0].startswith("SPEAKER ") or row.cells[0] == "SPEAKER"


def _rttm_turn(row: Row) -> _Mark:
    if not re.fullmatch(r"\d+|[AB]|<?NA>?", row.cells[2], re.IGNORECASE) or (
        len(row.cells) > 5 and _is_time(row.cells[5])
    ):
        raise row.error("the fields are out of place; a file name in RTTM may hold no spaces")
    start = row.seconds(Column(3))
    return _Mark(start, start + row.seconds(Column(4)), file=row.cells[1])


def _read_textgrid(path: Path) -> list[_Mark]:
    tiers = read_tiers(path)
    chosen = [tier for tier in tiers if plain(tier.name) in ("speech", "vad")] or tiers
    return [
        mark
        for tier in chosen
        for mark in _speech_marks(
            path, [_Mark(*interval) for interval in tier.intervals if interval[2].strip()]
        )
    ]


def _read_table(path: Path) -> list[_Mark]:
    rows = _uncommented(read_rows(path, lambda cells: _is_header(cells) or _is_span(cells)))
    titles = 0
    for row in rows:
        if _is_header(row.cells):
            columns = find_columns(row.cells, _COLUMNS)
            marks = [_table_mark(below, columns) for below in rows_below(row, rows)]
            return _speech_marks(path, _own_marks(path, marks))
        if _is_time(row.cells[0]) or (row.cells[2:] and _is_time(row.cells[1])):
            return _read_headless(path, list(chain([row], rows)))
        if _TIME_HEADING.search(" ".join(map(plain, row.cells))):
            raise row.error("the header needs a start and an end or duration, in seconds or ms")
        titles += 1
    if titles or path.suffix.lower() != ".txt":
        raise StapesError(f"{path} holds no labels: expected rows of a start and an end in seconds")
    return []


def _read_headless(path: Path, rows: list[Row]) -> list[_Mark]:
    columns = {"start": Column(0), "end": Column(1), "label": Column(2)}
    for row in rows:
        if plain(" ".join(row.cells[2:])) in ("nospeech", "nonspeech", "notspeech"):
            row.cells[2] = "non-speech"
    marks = [_table_mark(row, columns) for row in rows]
    if {mark.label for mark in marks} == {"0", "1"}:
        raise StapesError(
            f"{path}: labels 0 and 1 may be classes or speakers; "
            "add the header start,end,speech or start,end,speaker"
        )
    if all(row.cells[0].isdigit() and _is_span(row.cells[1:]) for row in rows):
        raise rows[0].error("any two of these numbers may be the times; add a header")
    return _speech_marks(path, marks, zero_is_silence=False)


def _table_mark(row: Row, columns: dict[str, Column]) -> _Mark:
    start = row.seconds(columns["start"])
    if "end" in columns:
        end = row.seconds(columns["end"])
    else:
        end = start + row.seconds(columns["duration"])
    if end < start:
        raise row.error(f"the label ends at {end:g} s, before it starts at {start:g} s")
    return _Mark(start, end, row.text(columns.get("label")), row.text(columns.get("file")))


def _own_marks(path: Path, marks: list[_Mark]) -> list[_Mark]:
    """Where one label file covers several recordings, keep the rows of the one it is named for."""
    files = {path_parts(file) for file in {mark.file for mark in marks}}
    if len(files - {()}) < 2:
        return marks
    if () in files:
        raise StapesError(f"{path} labels several recordings, and some rows name none")
    name = "".join(path_parts(path.stem)[-1:])
    # RTTM has no room for a space in a name.
    own = [file for file in files if file[-1] in (name, "_".join(name.split()))]
    if len(own) != 1:
        count = "more than one" if own else "none"
        raise StapesError(f"{path} labels several recordings, and {count} is called {name!r}")
    return [mark for mark in marks if path_parts(mark.file) == own[0]]


def _speech_marks(path: Path, marks: list[_Mark], zero_is_silence: bool = True) -> list[_Mark]:
    """Drop what is labelled as not speech. Speakers' names and transcripts count as speech."""
    names = {plain(mark.label) for mark in marks if mark.end > mark.start}
    silent = {name for name in names if _NOT_SPEECH.fullmatch(name)}
    if zero_is_silence and names <= {"0", "1", "00", "10"}:
        silent = {"0", "00"}
    elif names in ({"yes", "no"}, {"true", "false"}, {"false"}):
        silent = {"no", "false"}
    others = {name for name in names - silent if name and "speech" not in name}
    if "speech" in names and others and len(names) <= _CLASS_NAMES_AT_MOST:
        label = next(mark.label for mark in marks if plain(mark.label) in others)
        raise StapesError(
            f"{path}: some labels say 'speech', so it is unclear whether {label!r} is; "
            "call it 'speech' or 'noise'"
        )
    return [mark for mark in marks if plain(mark.label) not in silent]


def _uncommented(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if not _COMMENT.match(row.cells[0]) or _is_header(row.cells):
            yield row


def _is_header(cells: list[str]) -> bool:
    found = find_columns(cells, TIME_COLUMNS)
    return "start" in found and len(found) > 1


def _is_span(cells: list[str]) -> bool:
    return len(cells) >= 2 and all(map(_is_time, cells[:2]))


def _is_time(cell: str) -> bool:
    return parse_seconds(cell) is not None
