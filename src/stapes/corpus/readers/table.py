"""A folder described by its own ``clips.csv``."""

from collections.abc import Iterator
from pathlib import Path

from stapes.corpus.clips import Clip
from stapes.labels.catalogue import read_catalogue


def read_clips(listing: Path) -> Iterator[Clip]:
    """The listed clips, sorted by path. Their source is the name of the folder."""
    source = listing.parent.resolve().name
    clips: dict[Path, Clip] = {}
    for entry in read_catalogue(listing):
        path = listing.parent / entry.file
        if not path.is_file():
            raise entry.row.error(f"there is no audio file {entry.file!r}")
        details = entry.speaker, entry.language, entry.condition
        clip = Clip(path, source, *(detail or None for detail in details))
        if clips.setdefault(path, clip) != clip:
            raise entry.row.error(f"{entry.file!r} is listed twice, with different details")
    yield from (clips[path] for path in sorted(clips))
