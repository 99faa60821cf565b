"""Reading where the speech is from RTTM, Praat TextGrid, CSV and Audacity label files.

Every reader either understands the whole file or raises an error that names the line. A file is
taken to hold no speech only if it is well formed and marks none. RTTM and Audacity say so with an
empty file.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

from stapes.errors import StapesError
from stapes.labels.classes import Mark, Speech, speech_among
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
_Table = tuple[list[Mark], list[str]]
"""Marks, and the headings of their labels."""

LABEL_SUFFIXES = (".rttm", ".TextGrid", ".csv", ".tsv", ".txt")

# Audacity writes a label's frequency range after a backslash. #REF! and the like are no comments.
_COMMENT = re.compile(r";;|\\|#(?![A-Z/0]+[!?]$|N/A$|#+$)")
_TIME_HEADING = re.compile(r"(start|begin|onset)\w* (.* )?(end|stop|offset|dur)")
_RTTM_TYPES = re.compile(
    r"SPEAKER|SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP"
    r"|SU|CB|A/P",
    re.IGNORECASE,
)
_COLUMNS = TIME_COLUMNS | {"file": FILE_COLUMNS}


class _NoLabelsError(StapesError):
    """A text or table that is something else, such as a transcript."""


def find_labels(audio_path: Path) -> Path | None:
    """The label file beside ``talk.wav``: ``talk.rttm`` or ``talk.wav.rttm``, and so on.

    Two are refused, since either may be a detector's output.
    """
    found: list[Path] = []
    for suffix in LABEL_SUFFIXES:
        for spelling in dict.fromkeys((suffix, suffix.lower(), suffix.upper(), suffix.title())):
            for stem in (audio_path.name, audio_path.stem):
                path = audio_path.with_name(stem + spelling)
                if path.is_file() and not any(map(path.samefile, found)):
                    found.append(path)
    if len(found) > 1:
        found = list(filter(_holds_labels, found)) or found[:1]
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise StapesError(
            f"{audio_path} has more than one label file: {names}. Keep only the true one beside it"
        )
    return found[0] if found else None


def _holds_labels(path: Path) -> bool:
    try:
        read_speech(path)
    except StapesError as error:
        return not isinstance(error, _NoLabelsError)
    return True


def read_labels(path: Path, speech_labels: Collection[str] = ()) -> list[Span]:
    """The speech in a label file, as sorted (start, end) seconds that do not overlap.

    >>> read_labels(Path("street.csv"), speech_labels=["man", "woman"])

    With ``speech_labels``, every other label means no speech. ``["any"]`` takes every label for
    speech but the known words for no speech.
    """
    return merge_spans((start, end) for start, end, _ in read_speech(path, speech_labels))


def read_speech(path: Path, speech_labels: Collection[str] = ()) -> list[Speech]:
    """The spans that ``read_labels`` takes for speech, as the file has them, with their labels."""
    path = Path(path)
    named = [speech_labels] if isinstance(speech_labels, str) else speech_labels
    match path.suffix.lower():
        case ".rttm":
            tables = [(_own_marks(path, list(_read_rttm(path)), Column(1)), ["speaker"])]
        case ".textgrid":
            tables = _read_textgrid(path)
        case _:
            tables = [_read_table(path)]
    return [speech for table in tables for speech in speech_among(*table, named)]


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, join those that touch, and drop those of no length."""
    merged: list[Span] = []
    for start, end in sorted((round(start, 7), round(end, 7)) for start, end in spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif end > start:
            merged.append((start, end))
    return merged


def _read_rttm(path: Path) -> Iterator[Mark]:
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


def _rttm_turn(row: Row) -> Mark:
    if not re.fullmatch(r"\d+|[AB]|<?NA>?", row.cells[2], re.IGNORECASE) or (
        len(row.cells) > 5 and _is_time(row.cells[5])
    ):
        raise row.error("the fields are out of place; a file name in RTTM may hold no spaces")
    start = row.seconds(Column(3))
    speaker = row.text(Column(7)) or "<NA>"
    return Mark(row, start, start + row.seconds(Column(4)), [speaker])


def _read_textgrid(path: Path) -> list[_Table]:
    tiers = read_tiers(path)
    chosen = [tier for tier in tiers if plain(tier.name) in ("speech", "vad")] or tiers
    return [(tier.marks, [tier.name]) for tier in chosen]


def _read_table(path: Path) -> _Table:
    rows = _uncommented(read_rows(path, lambda cells: _is_header(cells) or _is_span(cells)))
    titles = 0
    for row in rows:
        if _is_header(row.cells):
            columns = find_columns(row.cells, _COLUMNS)
            taken = {column.index for column in columns.values()}
            others = [Column(index) for index in range(len(row.cells)) if index not in taken]
            marks = [_table_mark(below, columns, others) for below in rows_below(row, rows)]
            return _own_marks(path, marks, columns.get("file")), list(map(row.text, others))
        if _is_time(row.cells[0]) or (row.cells[2:] and _is_time(row.cells[1])):
            return _read_headless(list(chain([row], rows)))
        if _TIME_HEADING.search(" ".join(map(plain, row.cells))):
            raise row.error("the header needs a start and an end or duration, in seconds or ms")
        titles += 1
    if titles or path.suffix.lower() != ".txt":
        raise _NoLabelsError(f"{path} holds no labels: expected rows of a start and an end time")
    return [], []


def _read_headless(rows: list[Row]) -> _Table:
    columns = {"start": Column(0), "end": Column(1)}
    others = [Column(index) for index in range(2, max(len(row.cells) for row in rows))]
    marks = [_table_mark(row, columns, others) for row in rows]
    if all(row.cells[0].isdigit() and _is_span(row.cells[1:]) for row in rows):
        raise rows[0].error("any two of these numbers may be the times; add a header")
    # Between spaces, a label may hold the separator, and numbers after it are no part of it.
    if rows[0].spaced:
        for mark in marks:
            first, *more = mark.labels or [""]
            mark.labels[:] = [
                " ".join([first, *(word for word in more if not _is_time(word))]).strip()
            ]
        return marks, ["column 3"]
    return marks, [f"column {each.index + 1}" for each in others]


def _table_mark(row: Row, columns: dict[str, Column], labels: list[Column]) -> Mark:
    start = row.seconds(columns["start"])
    if "end" in columns:
        end = row.seconds(columns["end"])
    else:
        end = start + row.seconds(columns["duration"])
    if end < start:
        raise row.error(f"the label ends at {end:g} s, before it starts at {start:g} s")
    return Mark(row, start, end, list(map(row.text, labels)))


def _own_marks(path: Path, marks: list[Mark], column: Column | None) -> list[Mark]:
    """Where one label file covers several recordings, keep the rows of the one it is named for."""
    files = {path_parts(file) for file in {mark.row.text(column) for mark in marks}}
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
    return [mark for mark in marks if path_parts(mark.row.text(column)) == own[0]]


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
