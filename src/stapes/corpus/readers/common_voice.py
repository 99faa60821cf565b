"""Common Voice: ``cv-corpus-VERSION/LOCALE/validated.tsv`` beside ``clips/*.mp3``."""

from collections.abc import Iterator
from pathlib import Path

from stapes.corpus.clips import Clip
from stapes.errors import StapesError


def read_clips(folder: Path) -> Iterator[Clip]:
    """The validated clips of one locale, in the table's order. The others may hold no speech."""
    listing = folder / "validated.tsv"
    # Sentences hold unbalanced quotation marks and may be very long, so split on tabs alone.
    with listing.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline().rstrip("\n").split("\t")
        if not {"client_id", "path"} <= set(header):
            raise StapesError(f"{listing} lacks Common Voice's client_id and path columns")
        for line in file:
            row = dict(zip(header, line.rstrip("\n").split("\t"), strict=False))
            if row.get("path"):
                # The first releases leave out the suffix, and the locale column.
                path = (folder / "clips" / row["path"]).with_suffix(".mp3")
                locale = row.get("locale") or folder.resolve().name
                yield Clip(path, "common_voice", row["client_id"], locale.split("-")[0].lower())
