"""A folder described by its own ``clips.csv``: a path column, and perhaps speaker and language."""

import csv
from collections.abc import Iterator
from pathlib import Path

from stapes.corpus.clips import Clip
from stapes.errors import StapesError


def read_clips(listing: Path) -> Iterator[Clip]:
    """The listed clips, sorted by path. Their source is the name of the folder."""
    source = listing.absolute().parent.name
    clips: dict[Path, Clip] = {}
    for line, row in _rows(listing):
        name = row.get("path", "")
        path = listing.parent / name.replace("\\", "/")
        if not path.is_file():
            raise StapesError(f"{listing}, line {line}: there is no audio file {name!r}")
        language = row.get("language", "").lower()
        clip = Clip(path, source, row.get("speaker") or None, language or None)
        if clips.setdefault(path, clip) != clip:
            raise StapesError(f"{listing}, line {line}: {name!r} is listed twice, differently")
    yield from (clips[path] for path in sorted(clips))


def _rows(listing: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows below the header, which is the first line with a ``path`` cell."""
    try:
        with listing.open(encoding="utf-8-sig", newline="") as file:
            for header_line, text in enumerate(file, 1):
                for delimiter in ",;\t|":
                    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
                    header = [cell.strip().lower() for cell in cells]
                    if "path" in header:
                        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                        for cells in reader:
                            if any(cell.strip() for cell in cells):
                                row = dict(zip(header, map(str.strip, cells), strict=False))
                                yield header_line + reader.line_num, row
                        return
    except UnicodeDecodeError as error:
        raise StapesError(f"{listing} is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise StapesError(f"{listing} is not valid CSV: {error}") from error
    raise StapesError(f"{listing} has no header row with a 'path' column")
