"""Tables as people save them: any common separator, a title above the header, decimal commas."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import TextIO
from unicodedata import normalize

from stapes.audio.reading import AUDIO_SUFFIXES
from stapes.errors import StapesError

SEPARATORS = "\t;|,"
PREVIEW_LINES = 60
FILE_COLUMNS = ("file", "path", "filename", "filepath", "fileid", "recording", "audio", "uri")
TIME_COLUMNS = {
    "start": ("start", "begin", "onset", "from", "tmin", "xmin"),
    "end": ("end", "stop", "offset", "to", "tmax", "xmax"),
    "duration": ("duration", "dur", "length"),
}

_QUOTED_SEPARATORS = ";|,"
_GROUPED = re.compile(r"(\d{1,3}(?:([,. '])\d{3})+)(?!\2)([.,]\d+)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")
_UNIT = re.compile(r"(?:time)?(?:in)?(s|secs?|seconds?|ms|msec|milliseconds?)?")


@dataclass(frozen=True)
class Column:
    index: int
    milliseconds: bool = False


@dataclass(frozen=True)
class Row:
    """The cells of one line, which can name itself in an error."""

    path: Path
    line: int
    cells: list[str]
    spaced: bool = False
    """Whether only spaces part the cells."""

    def error(self, problem: str) -> StapesError:
        return StapesError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: Column | None) -> str:
        return self.cells[column.index] if column and column.index < len(self.cells) else ""

    def seconds(self, column: Column) -> float:
        cell = self.text(column)
        value = parse_seconds(cell)
        if value is None or value < 0:
            raise self.error(f"{cell[:40]!r} is not a time; write seconds, such as 12.5")
        if column.milliseconds and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
            raise self.error(f"the comma in {cell!r} may mark decimals or thousands; remove it")
        return value / 1000 if column.milliseconds else value


def open_text(path: Path) -> TextIO:
    """Open UTF-8 or UTF-16 text with any line ends."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors="replace")


def plain(name: str) -> str:
    """A name without case, spaces or punctuation: ``Start (s)`` becomes ``starts``."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", name).casefold())


def path_parts(file: str) -> tuple[str, ...]:
    """A recording's name as any system writes it, without case, drive or audio extension."""
    path = PureWindowsPath(normalize("NFC", file).casefold())
    path = path.with_suffix("") if path.suffix in AUDIO_SUFFIXES else path
    return tuple(part for part in path.parts if part not in (path.anchor, ".."))


def parse_seconds(cell: str) -> float | None:
    """Read ``1.5``, ``1,5``, ``1,200.5``, ``1.5 s`` or ``0:01.5``, and else return None."""
    text = normalize("NFKC", cell).removesuffix("s").rstrip()
    if grouped := _GROUPED.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    text = text.replace(",", ".")
    if _NUMBER.fullmatch(text):
        return float(text)
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return None


def find_columns(cells: Sequence[str], names: Mapping[str, Sequence[str]]) -> dict[str, Column]:
    """Find each role's column in a header, by the first of its names that is there."""
    header = [plain(cell) for cell in cells]
    found: dict[str, Column] = {}
    for role, aliases in names.items():
        for alias in aliases:
            for index, name in enumerate(header):
                if name.startswith(alias) and (unit := _UNIT.fullmatch(name[len(alias) :])):
                    found.setdefault(role, Column(index, (unit[1] or "").startswith("m")))
    return found


def read_rows(path: Path, understood: Callable[[list[str]], bool]) -> Iterator[Row]:
    """Yield the rows that are not empty, split so that the most of them are ``understood``."""
    with open_text(path) as file:
        preview = list(islice(file, PREVIEW_LINES))

        def merit(separator: str) -> int:
            count = 0
            with suppress(csv.Error):
                for _, cells in _split(preview, separator):
                    count += understood(cells)
            return count

        # Spaces come last: they also occur inside cells.
        best = max(SEPARATORS, key=merit)
        separator = best if merit(best) else " "
        try:
            for line, cells in _split(chain(preview, file), separator):
                yield Row(path, line, cells, separator == " ")
        except csv.Error as error:
            raise StapesError(f"{path} is not a table of text: {error}") from error


def read_table(
    path: Path,
    names: Mapping[str, Sequence[str]],
    complete: Callable[[dict[str, Column]], bool],
    expected: str,
) -> tuple[dict[str, Column], Iterator[Row]]:
    """Return the columns of the first header that is ``complete``, and the rows below it."""
    rows = read_rows(path, lambda cells: complete(find_columns(cells, names)))
    for header in islice(rows, PREVIEW_LINES):
        if complete(columns := find_columns(header.cells, names)):
            return columns, rows_below(header, rows)
    raise StapesError(f"{path} needs a header with {expected}")


def rows_below(header: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """Drop repeats of the header, and refuse a row that is wider than it."""
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise row.error(
                f"{len(row.cells)} cells under a header of {len(header.cells)}; "
                "quote any cell that holds the separator"
            )
        if row.cells != header.cells:
            yield row


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    numbered = enumerate(lines, start=1)
    for number, line in numbered:
        text = " ".join(line.split()) if separator == " " else line
        if '"' not in text:
            cells = text.split(separator)
        else:
            # Audacity's tab-separated text has no quoting, so a stray mark ends with its line.
            if separator in _QUOTED_SEPARATORS:
                text = _close_quotes(text, separator, (more for _, more in numbered))
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield number, cells


def _close_quotes(text: str, separator: str, lines: Iterator[str]) -> str:
    """Join the lines of a quoted cell that holds line breaks."""
    if text.count('"') % 2 == 0 or not re.search(f'(^|[{separator}]) *"', text):
        return text
    for line in islice(lines, PREVIEW_LINES):
        text += line
        if text.count('"') % 2 == 0:
            return text
    raise csv.Error(f"a quotation mark is never closed in {text[:40]!r}")
