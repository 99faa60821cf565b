"""A folder described by its own ``clips.csv``: a path column, and perhaps speaker and language."""

from collections.abc import Iterator
from pathlib import Path

from stapes.corpus.clips import Clip
from stapes.labels.delimited import FILE_COLUMNS, read_table

_COLUMNS = {
    "path": FILE_COLUMNS,
    "speaker": ("speaker", "speakerid"),
    "language": ("language", "lang"),
}


def read_clips(listing: Path) -> Iterator[Clip]:
    """The listed clips, sorted by path. Their source is the name of the folder."""
    source = listing.parent.resolve().name
    columns, rows = read_table(listing, _COLUMNS, lambda found: "path" in found, "a path column")
    clips: dict[Path, Clip] = {}
    for row in rows:
        name, speaker, language = (row.text(columns.get(role)) for role in _COLUMNS)
        path = listing.parent / name.replace("\\", "/")
        if not path.is_file():
            raise row.error(f"there is no audio file {name!r}")
        clip = Clip(path, source, speaker or None, language.lower() or None)
        if clips.setdefault(path, clip) != clip:
            raise row.error(f"{name!r} is listed twice, with different speakers or languages")
    yield from (clips[path] for path in sorted(clips))
