"""Checking and converting the arrays and PCM bytes that callers pass."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stapes.errors import StapesError

MAX_CHANNELS = 64
FLOAT_LIMIT = 8.0
"""Floats past 1.0 are clipped up to here. Beyond it, they are taken to be on the wrong scale."""

Chunk = ArrayLike | bytes | bytearray | memoryview


def checked_channels(channels: Any, channel: Any = None) -> int:
    """The channel count, once it and the choice of one channel are known to make sense."""
    if not (isinstance(channels, Integral) and 1 <= int(channels) <= MAX_CHANNELS):
        raise StapesError(f"audio must have 1 to {MAX_CHANNELS} channels, not {channels!r}")
    if channel is not None and not (isinstance(channel, Integral) and channel in range(channels)):
        raise StapesError(
            f"there is no channel {channel!r}: the audio has {channels}, numbered from 0"
        )
    return int(channels)


def is_pcm_bytes(chunk: object) -> bool:
    """Whether ``chunk`` is raw bytes, and not a typed array."""
    return isinstance(chunk, bytes | bytearray) or (
        isinstance(chunk, memoryview) and chunk.itemsize == 1
    )


def refuse_container(head: bytes, advice: str) -> None:
    """Refuse supposed PCM whose first four bytes are those of an audio file."""
    if head in (b"RIFF", b"fLaC", b"OggS", b"ID3\3", b"ID3\4", b"\x1aE\xdf\xa3"):
        raise StapesError(f"these bytes are an audio file, not raw PCM: {advice}")


def as_samples(chunk: Chunk) -> NDArray[Any]:
    """An array of native int16, float32 or float64, with one or two axes. Values are unchecked."""
    try:
        array = np.asarray(chunk.detach() if hasattr(chunk, "detach") else chunk)
    except (TypeError, ValueError) as error:
        raise StapesError(f"audio must be an array of samples or PCM bytes: {error}") from error
    kind, width = array.dtype.kind, array.dtype.itemsize
    if (kind, width) == ("i", 2):
        array = array.astype(np.int16, copy=False)
    elif kind == "f":
        array = array.astype(np.float32 if width <= 4 else np.float64, copy=False)
    else:
        given = f"{array.dtype} samples" if kind in "iubc" else type(chunk).__name__
        raise StapesError(f"audio must be int16, floats from -1 to 1, or PCM bytes, not {given}")
    if array.ndim not in (1, 2):
        raise StapesError(f"audio must be (samples,) or (samples, channels), not {array.shape}")
    return array


def check_floats(samples: NDArray[Any], limit: float = FLOAT_LIMIT) -> float:
    """Refuse NaN, infinity, and floats past ``limit``. Returns the floats' peak, or 0."""
    if samples.dtype.kind != "f" or not samples.size:
        return 0.0
    peak = float(max(samples.max(), -samples.min()))
    if peak <= limit:
        return peak
    if not np.isfinite(samples).all():
        raise StapesError("the audio holds NaN or infinity")
    raise StapesError(
        f"float audio must lie from -1 to 1, but this reaches {peak:g}. "
        "If it is on the int16 scale, divide it by 32768"
    )


def to_float32(samples: NDArray[Any]) -> NDArray[np.float32]:
    """int16 or float samples, at a full scale of 1.0."""
    if samples.dtype == np.int16:
        samples = samples * np.float32(1 / 32768)
    return samples.astype(np.float32, copy=False)


class ChunkReader:
    """Turns a stream's chunks into checked (samples, channels) arrays.

    Bytes are interleaved little-endian int16, and may be cut anywhere. A refused chunk changes
    nothing.
    """

    def __init__(self, channels: int) -> None:
        self.channels = channels
        self.leftover = b""

    def read(self, chunk: Any) -> NDArray[Any]:
        """The whole samples that ``chunk`` holds or completes."""
        if is_pcm_bytes(chunk):
            data = self.leftover + bytes(chunk)
            count = len(data) // (2 * self.channels) * self.channels
            self.leftover = data[2 * count :]
            samples = np.frombuffer(data, "<i2", count).astype(np.int16, copy=False)
            return samples.reshape(-1, self.channels)
        samples = as_samples(chunk)
        channels = 1 if samples.ndim == 1 else samples.shape[1]
        if len(samples) and channels != self.channels:
            transposed = samples.ndim == 2 and len(samples) == self.channels
            raise StapesError(
                f"a stream with channels={self.channels} takes (samples, {self.channels}), "
                f"not {samples.shape}" + ("; transpose it with .T" if transposed else "")
            )
        if self.leftover and len(samples):
            raise StapesError("the last PCM bytes ended inside a sample, so an array cannot follow")
        check_floats(samples)
        return samples.reshape(-1, self.channels)
