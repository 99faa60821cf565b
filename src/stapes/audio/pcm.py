"""A whole WAV of plain samples, read as it is stored.

Opening FFmpeg takes longer than finding the speech in a short file.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stapes import _engine
from stapes.audio.parts import Part

_CODECS = {(1, 16): "pcm_s16le", (1, 24): "pcm_s24le", (1, 32): "pcm_s32le", (3, 32): "pcm_f32le"}
_CODECS |= {(6, 8): "pcm_alaw", (7, 8): "pcm_mulaw"}
_HIDDEN_CODECS = (b"\xff\x1f\0\xe8", b"\xfe\x7f\1\x80", b"\x72\xf8\x1f\x4e")
"""How DTS and AC-3 frames begin in a WAV that calls them stereo PCM, as from a disc."""


class Pcm(NamedTuple):
    part: Part
    codec: str
    rate: int
    channels: int
    width: int
    offset: int
    length: int

    def blocks(self, first: int, stop: int | None, most: int) -> Iterator[NDArray[Any]]:
        """int16 if stored so, else float32."""
        size, stop = (
            self.width * self.channels,
            self.length if stop is None else min(self.length, stop),
        )
        for at in range(first, stop, most):
            data = self.part.read(self.offset + at * size, min(stop - at, most) * size)
            block: NDArray[Any]
            if self.width == 1:
                expanded = _engine.Scorer.expand(data, "a" if self.codec == "pcm_alaw" else "u")
                block = np.frombuffer(expanded, np.int16).copy()
            elif self.codec in ("pcm_s16le", "pcm_f32le"):
                block = np.frombuffer(data, "<i2" if self.width == 2 else "<f4").copy()
            else:  # each sample as the top bytes of an int32
                spare, count = 4 - self.width, len(data) // self.width
                wide = np.ndarray(count, "<i4", bytes(spare) + data, strides=(self.width,))
                block = (wide & -(1 << 8 * spare)).astype(np.float32) * np.float32(2.0**-31)
            yield block.reshape(-1, self.channels)


def plain_pcm(part: Part) -> Pcm | None:
    """The part's samples, if it is such a WAV and no other file is joined to it."""
    if part.wav_data is None:
        return None
    description, offset, size = part.wav_data
    tag, channels, rate, stride, bits, subformat = struct.unpack("<HHI4xHH8xH", description)
    codec = _CODECS.get((subformat if tag == 0xFFFE else tag, bits))
    head = part.read(offset, 1 << 16) if channels == 2 and rate >= 44_100 else b""
    is_coded = any(marker in head for marker in _HIDDEN_CODECS)
    if not codec or is_coded or not 0 < stride == channels * bits // 8:
        return None
    stop = part.stop
    part.ends_before(part.size)
    part.end_after(offset + size)
    pcm = Pcm(part, codec, rate, channels, bits // 8, offset, size // stride)
    return pcm if part.stop == stop else None
