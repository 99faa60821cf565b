"""A folder's ``clips.csv``: a path column, and perhaps a speaker, a language and a condition."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stapes.labels.delimited import FILE_COLUMNS, Row, read_table

CATALOGUE = "clips.csv"

_COLUMNS = {
    "file": FILE_COLUMNS,
    "speaker": ("speaker", "speakerid"),
    "language": ("language", "lang"),
    "condition": ("condition", "category"),
}


@dataclass(frozen=True)
class Entry:
    """One clip. What the row does not say is empty, and ``row.error`` names the line."""

    row: Row
    file: str
    speaker: str
    language: str
    condition: str


def read_catalogue(path: Path) -> Iterator[Entry]:
    """Each row, with forward slashes in its file, and its language and condition in lower case."""
    columns, rows = read_table(path, _COLUMNS, lambda found: "file" in found, "a path column")
    for row in rows:
        file, speaker, language, condition = (row.text(columns.get(role)) for role in _COLUMNS)
        yield Entry(row, file.replace("\\", "/"), speaker, language.lower(), condition.lower())
