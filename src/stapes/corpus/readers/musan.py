"""MUSAN's ``music/SOURCE/ANNOTATIONS``: track, genres, vocals (Y or N) and artist on each line."""

from pathlib import Path


def tracks_with_vocals(folder: Path) -> set[str]:
    """Songs are neither speech nor its absence, so they are left out of training."""
    annotations = folder / "ANNOTATIONS"
    if not annotations.is_file():
        return set()
    lines = annotations.read_text(encoding="utf-8", errors="replace").splitlines()
    rows = (line.split() for line in lines if line.startswith("music-"))
    return {row[0] for row in rows if row[2:3] == ["Y"]}
