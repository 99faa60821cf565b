"""FFmpeg's frames as arrays, all at one rate and with one set of channels."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio.resampling import checked_rate
from stapes.audio.samples import mixed

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def _samples(frame: av.AudioFrame) -> NDArray[Any]:
    """A frame as (samples, channels), with any strides."""
    sample_type = _SAMPLE_TYPES[frame.format.packed.name]
    planes: Any = frame.planes
    if len(planes) == 1:
        return np.ndarray((frame.samples, frame.layout.nb_channels), sample_type, planes[0])
    return np.array([np.ndarray(frame.samples, sample_type, plane) for plane in planes]).T


def _as_floats(samples: NDArray[Any]) -> NDArray[np.float32]:
    """Samples of any type at a full scale of 1.0, rounded as FFmpeg would."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return samples.astype(np.float32, copy=False)
    floats: NDArray[np.float32] = np.multiply(
        samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32, casting="unsafe"
    )
    return floats - np.float32(1) if samples.dtype.kind == "u" else floats


def silence(count: int, like: NDArray[Any]) -> NDArray[Any]:
    """``count`` samples of silence with the type and channels of another block."""
    return np.full((count, like.shape[1]), 128 if like.dtype.kind == "u" else 0, like.dtype)


def _with_channels(frame: av.AudioFrame, layout: av.AudioLayout) -> av.AudioFrame:
    """Missing channels are copies, and spare ones join each of the others without cancelling."""
    [floats] = av.AudioResampler("flt").resample(frame)
    source, count = _samples(floats), layout.nb_channels
    result = av.AudioFrame("flt", layout, frame.samples)
    result.sample_rate, target = frame.sample_rate, _samples(result)
    for channel in range(count):
        chosen = [channel % source.shape[1], *range(count, source.shape[1])]
        target[:, channel] = mixed(source[:, chosen])
    return result


def positioned_blocks(
    batches: Iterable[tuple[float, av.AudioFrame]],
    sample_format: str | None,
    layout: av.AudioLayout,
    rate: int,
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each batch as an array, with the number of its first sample.

    With no ``sample_format``, int16 stays as it is and all else becomes float32.
    """
    converter, setup, position = None, None, 0

    def placed(frames: Iterable[av.AudioFrame]) -> Iterator[tuple[int, NDArray[Any]]]:
        nonlocal position
        for frame in frames:
            block = _samples(frame)
            yield position, block if sample_format or block.dtype == np.int16 else _as_floats(block)
            position += len(block)

    for gap, batch in batches:
        # Joined files and broadcasts change their rate or channels part of the way through.
        if batch.layout.nb_channels != layout.nb_channels:
            batch = _with_channels(batch, layout)
        stored = batch.format.packed.name
        current = (batch.format.name, batch.layout, batch.sample_rate)
        if gap or current != setup:
            checked_rate(batch.sample_rate)
            if converter:
                yield from placed(converter.resample(None))
            # FFmpeg's converter starts a thread for each core, so it is used only where needed.
            # PyAV 18.0 crashes when asked for the planes of a frame that has eight or more.
            many_planes = batch.format.is_planar and layout.nb_channels >= 8
            ready = (
                batch.sample_rate == rate and sample_format in (None, stored) and not many_planes
            )
            converter = None if ready else av.AudioResampler(sample_format or "flt", rate=rate)
            setup = current
        position += round(gap * rate)
        yield from placed(converter.resample(batch) if converter else [batch])
    if converter:
        yield from placed(converter.resample(None))
