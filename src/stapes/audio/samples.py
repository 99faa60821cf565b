"""Checking and converting the arrays and PCM bytes that callers pass."""

from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stapes import _engine
from stapes.audio.signatures import CONTAINER_HEAD_BYTES, is_container
from stapes.errors import StapesError

MAX_CHANNELS = 64
BLOCK_SAMPLES = 1 << 16
"""About how much of a file is held at once."""
FLOAT_LIMIT = 8.0
"""Floats past 1.0 are clipped up to here. Beyond it, they are taken to be on the wrong scale."""

Chunk = ArrayLike | bytes | bytearray | memoryview
Encoding = Literal["pcm16", "mulaw", "alaw", "float32"]
"""What bytes hold. An array states its own type."""

_LAYOUTS: dict[str, tuple[str, int, np.dtype[Any]]] = {
    "pcm16": ("h", 2, np.dtype("<i2")),
    "mulaw": ("u", 1, np.dtype(np.int16)),
    "alaw": ("a", 1, np.dtype(np.int16)),
    "float32": ("f", 4, np.dtype("<f4")),
}
"""The binding's letter, the bytes in a sample, and the samples' type once G.711 is expanded."""
ENCODINGS = tuple(_LAYOUTS)
_NATIVE = frozenset(map(np.dtype, (np.int16, np.float32, np.float64)))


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
    return isinstance(chunk, (bytes, bytearray)) or (
        isinstance(chunk, memoryview) and chunk.itemsize == 1
    )


def refuse_container(head: bytes, advice: str) -> None:
    """Refuse supposed PCM whose start, up to ``CONTAINER_HEAD_BYTES``, is that of a file."""
    if is_container(head[:CONTAINER_HEAD_BYTES]):
        raise StapesError(f"these bytes are an audio file, not raw PCM: {advice}")


def as_samples(chunk: Chunk) -> NDArray[Any]:
    """An array of native int16, float32 or float64, with one or two axes. Values are unchecked."""
    if type(chunk) is np.ndarray and chunk.dtype in _NATIVE and chunk.ndim in (1, 2):
        return chunk
    try:
        array = np.asarray(chunk.detach().numpy() if hasattr(chunk, "detach") else chunk)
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


def mixed(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of (samples, channels), with silent channels left out and inverted ones turned."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    products = samples.T @ samples
    energies = products.diagonal()
    loudest = energies.argmax()
    inverted = products[loudest] < -0.5 * np.sqrt(energies) * np.sqrt(energies[loudest])
    weights = np.where(inverted, -1, 1) * (energies >= 1e-6 * energies[loudest])
    mean: NDArray[np.float32] = samples @ (weights / np.abs(weights).sum()).astype(np.float32)
    return mean


def _channels_of(shape: tuple[int, ...]) -> int:
    """The channels of an array that nobody described."""
    if len(shape) == 2 and 1 <= shape[1] <= min(shape[0], MAX_CHANNELS):
        return shape[1]
    if len(shape) == 1 or shape[0] == 1 or 0 in shape:
        return 1
    raise StapesError(
        f"audio must be (samples, channels), with at most {MAX_CHANNELS} channels, "
        f"not {shape}; transpose it with .T"
    )


class ChunkReader:
    """Turns a stream's chunks into checked (samples, channels) arrays.

    Bytes are interleaved and little-endian, and may be cut anywhere. Where ``channels`` is given,
    a flat array is interleaved too. Where it is None, the first samples decide it. A refused chunk
    changes nothing.
    """

    def __init__(self, channels: int | None, encoding: str = "pcm16") -> None:
        if encoding not in ENCODINGS:
            raise StapesError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}")
        self.channels = channels
        self.told = channels is not None
        self.code, self.width, self._stored_type = _LAYOUTS[encoding]
        self.leftover = b""

    def read(self, chunk: Any) -> NDArray[Any]:
        """The whole samples that ``chunk`` holds or completes."""
        samples, leftover = self.shaped(chunk)
        check_floats(samples)
        self.leftover = leftover
        if len(samples) or leftover:
            self.channels = samples.shape[1]
        return samples

    def shaped(self, chunk: Any) -> tuple[NDArray[Any], bytes]:
        """What ``read`` would give, with its values unchecked, and the bytes then left over."""
        if is_pcm_bytes(chunk):
            return self._from_bytes(self.leftover + bytes(chunk))
        if self.width == 1 and isinstance(chunk, np.ndarray) and chunk.dtype == np.uint8:
            expanded = _engine.Scorer.expand(chunk.tobytes(), self.code)
            chunk = np.ndarray(chunk.shape, np.int16, expanded)
        samples = as_samples(chunk)
        if self.leftover and samples.size:
            raise StapesError("the last PCM bytes ended inside a sample, so an array cannot follow")
        return self._as_frames(samples), self.leftover

    def _from_bytes(self, data: bytes) -> tuple[NDArray[Any], bytes]:
        channels = self.channels or 1
        end = len(data) - len(data) % (self.width * channels)
        stored = _engine.Scorer.expand(data[:end], self.code) if self.width == 1 else data
        samples = np.ndarray((end // (self.width * channels), channels), self._stored_type, stored)
        return as_samples(samples), data[end:]

    def _as_frames(self, samples: NDArray[Any]) -> NDArray[Any]:
        shape = samples.shape
        if self.channels == len(shape) == 1:
            return samples[:, None]
        channels = self.channels or _channels_of(shape)
        if shape[1:] == (channels,):
            return samples
        flat = len(shape) == 1 or shape[0] == 1
        if not samples.size or (flat and (channels == 1 or self.told)):
            if samples.size % channels:
                raise StapesError(
                    f"{samples.size} interleaved samples do not divide among {channels} channels"
                )
            return samples.reshape(-1, channels)
        transposed = len(shape) == 2 and shape[0] == channels
        raise StapesError(
            f"a stream with channels={channels} takes (samples, {channels}), not {shape}"
            + ("; transpose it with .T" if transposed else "")
        )


def whole_samples(audio: Chunk, encoding: str = "pcm16") -> NDArray[Any]:
    """A whole array, or mono bytes, as (samples, channels). Its values are unchecked."""
    reader = ChunkReader(None, encoding)
    if isinstance(audio, bytes | bytearray | memoryview) and is_pcm_bytes(audio):
        refuse_container(bytes(audio[:CONTAINER_HEAD_BYTES]), "pass io.BytesIO(data)")
    samples, leftover = reader.shaped(audio)
    if leftover:
        rule = "cannot be odd" if reader.width == 2 else f"must be a multiple of {reader.width}"
        raise StapesError(f"these bytes hold {8 * reader.width}-bit samples, so their count {rule}")
    return samples
