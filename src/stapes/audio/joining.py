"""Going on from a file to each one that is joined to its end."""

import math
import os
from collections.abc import Iterator
from contextlib import closing

from stapes.audio.damage import Damage
from stapes.audio.decoding import Decoder
from stapes.audio.parts import HEADER_BYTES, Part
from stapes.audio.signatures import OPENINGS
from stapes.audio.sizes import part_at
from stapes.audio.tracks import OpenTrack
from stapes.errors import StapesError


def decoders(first: OpenTrack, number: int | None, damage: Damage) -> Iterator[Decoder]:
    """One for each part. Where a part ends is known only once its decoder has been read."""
    decoder, file = Decoder(first), first.part.file
    yield decoder
    while (start := decoder.track.part.stop) < (size := file.seek(0, os.SEEK_END)):
        is_broadcast, beside = decoder.track.kind == "mpegts", decoder.packets.beside
        try:
            if is_broadcast:
                track = OpenTrack(Part(file, start, size, "mpegts"), "", None, beside)
            else:
                track = OpenTrack(part_at(file, start, size), "", number)
        except StapesError as error:
            rest = Part(file, start, size)
            has_sound = decoder.packets.goes_on if is_broadcast else rest.read(0, 3) != b"ID3"
            if rest.size > HEADER_BYTES and (has_sound or rest.find(0, *OPENINGS) < rest.size):
                damage.report(math.nan, f"a file is joined to it: {error}")
            return
        with closing(track):
            decoder = Decoder(track)
            yield decoder
