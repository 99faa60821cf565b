"""Going on from a file to each one that is joined to its end."""

import math
from collections.abc import Iterator
from contextlib import closing

from stapes.audio.decoding import Decoder
from stapes.audio.parts import HEADER_BYTES, Part
from stapes.audio.signatures import OPENINGS
from stapes.audio.sizes import part_at
from stapes.audio.timeline import OnDamage
from stapes.audio.tracks import OpenTrack
from stapes.errors import StapesError


def decoders(
    first: OpenTrack, size: int, number: int | None, on_damage: OnDamage
) -> Iterator[Decoder]:
    """One for each part. Where a part ends is known only once its decoder has been read."""
    decoder = Decoder(first)
    yield decoder
    while (start := decoder.track.part.stop) < size:
        file, is_broadcast = first.part.file, decoder.track.kind == "mpegts"
        try:
            if is_broadcast:
                track = OpenTrack(
                    Part(file, start, size, "mpegts"), "", None, decoder.packets.beside
                )
            else:
                track = OpenTrack(part_at(file, start, size), "", number)
        except StapesError as error:
            rest = Part(file, start, size)
            has_sound = decoder.packets.goes_on if is_broadcast else rest.read(0, 3) != b"ID3"
            if rest.size > HEADER_BYTES and (has_sound or rest.find(0, *OPENINGS) < rest.size):
                on_damage(math.nan, f"a file is joined to it: {error}", True)
            return
        with closing(track):
            decoder = Decoder(track)
            yield decoder
