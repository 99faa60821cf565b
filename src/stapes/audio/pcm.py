"""A whole WAV of plain samples, read as it is stored.

Opening FFmpeg takes over ten times as long as finding the speech in a short file.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stapes.audio.parts import Part
from stapes.audio.samples import BLOCK_SAMPLES, ChunkReader

_ENCODINGS = {(1, 16): "pcm16", (3, 32): "float32", (6, 8): "alaw", (7, 8): "mulaw"}
_ENCODINGS |= {(1, 24): "wide", (1, 32): "wide"}
_HIDDEN_CODECS = (b"\xff\x1f\0\xe8", b"\xfe\x7f\1\x80", b"\x72\xf8\x1f\x4e")
"""How DTS and AC-3 frames begin in a WAV that calls them stereo PCM, as from a disc."""


class Pcm(NamedTuple):
    part: Part
    encoding: str
    sample_rate: int
    channels: int
    width: int
    offset: int
    length: int

    def blocks(self, first: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """int16 if stored so, else float32."""
        size = self.width * self.channels
        stop = self.length if stop is None else min(self.length, stop)
        for at in range(first, stop, BLOCK_SAMPLES):
            data = self.part.read(self.offset + at * size, min(stop - at, BLOCK_SAMPLES) * size)
            if self.encoding == "wide":  # each sample as the top bytes of an int32
                spare, shape = 4 - self.width, (len(data) // size, self.channels)
                wide = np.ndarray(shape, "<i4", bytes(spare) + data, strides=(size, self.width))
                yield (wide & -(1 << 8 * spare)).astype(np.float32) * np.float32(2.0**-31)
            else:
                yield ChunkReader(self.channels, self.encoding).shaped(data)[0].copy()


def plain_pcm(part: Part) -> Pcm | None:
    """The part's samples, if it is such a WAV and no other file is joined to it."""
    if part.wav_data is None:
        return None
    description, offset, size = part.wav_data
    tag, channels, rate, stride, bits, subformat = struct.unpack("<HHI4xHH8xH", description)
    encoding = _ENCODINGS.get((subformat if tag == 0xFFFE else tag, bits))
    head = part.read(offset, 1 << 16) if channels == 2 and rate >= 44_100 else b""
    is_coded = any(marker in head for marker in _HIDDEN_CODECS)
    if not encoding or is_coded or not 0 < stride == channels * bits // 8:
        return None
    stop = part.stop
    part.ends_before(part.size)
    part.end_after(offset + size)
    pcm = Pcm(part, encoding, rate, channels, bits // 8, offset, size // stride)
    return pcm if part.stop == stop else None
