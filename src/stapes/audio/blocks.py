"""A timeline's frames as arrays: at one rate, with one set of channels, and with gaps filled."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio.frames import frame_of, samples_of
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import BLOCK_SAMPLES, mixed

Frames: TypeAlias = Iterable[tuple[float, av.AudioFrame]]
"""With each comes the gap before it in seconds, which is negative for an overlap."""


def batched(frames: Frames) -> Frames:
    """Frames that follow on are joined, since a few large ones are far cheaper to convert."""
    waiting, gap, setup = av.AudioFifo(), 0.0, None
    for step, frame in frames:
        before, setup = setup, (frame.format.name, frame.layout, frame.sample_rate, frame.time_base)
        if step or setup != before or waiting.samples >= BLOCK_SAMPLES:
            if batch := waiting.read():
                yield gap, batch
                gap = 0.0
            waiting, gap = av.AudioFifo(), gap + step
        frame.pts = None
        waiting.write(frame)
    if batch := waiting.read():
        yield gap, batch


def _with_channels(frame: av.AudioFrame, layout: av.AudioLayout) -> av.AudioFrame:
    """Missing channels are copies, and spare ones join each of the others without cancelling."""
    [floats] = av.AudioResampler("flt").resample(frame)
    source, count = samples_of(floats), layout.nb_channels
    spare = range(count, source.shape[1])
    channels = [mixed(source[:, [each % source.shape[1], *spare]]) for each in range(count)]
    return frame_of(np.stack(channels, axis=1), layout, frame.sample_rate)


def converted(
    frames: Frames, sample_format: str | None, layout: av.AudioLayout, rate: int
) -> Frames:
    """With no ``sample_format``, int16 stays as it is and all else becomes float32."""
    converter: av.AudioResampler | None = None
    setup: tuple[str, av.AudioLayout, int] | None = None
    for gap, frame in frames:
        # Joined files and broadcasts change their rate or channels part of the way through.
        if frame.layout.nb_channels != layout.nb_channels:
            frame = _with_channels(frame, layout)
        before, setup = setup, (frame.format.name, frame.layout, frame.sample_rate)
        if gap or setup != before:
            yield from ((0.0, rest) for rest in (converter.resample(None) if converter else ()))
            stored = frame.format.packed.name, checked_rate(frame.sample_rate)
            wanted = sample_format or ("s16" if stored == ("s16", rate) else "flt")
            # FFmpeg's converter starts a thread for each core, so it is used only where needed.
            # PyAV 18.0 crashes when asked for the planes of a frame that has eight or more.
            many_planes = frame.format.is_planar and layout.nb_channels >= 8
            is_ready = stored == (wanted, rate) and not many_planes
            converter = None if is_ready else av.AudioResampler(wanted, rate=rate)
            owed = gap
        for result in converter.resample(frame) if converter else [frame]:
            yield owed, result
            owed = 0.0
    yield from ((0.0, rest) for rest in (converter.resample(None) if converter else ()))


def filled(frames: Frames, rate: int, first: int, stop: int | None) -> Iterator[NDArray[Any]]:
    """The samples from ``first`` to ``stop``, with silence in the gaps and overlaps cut."""
    position, done = 0, first
    for gap, frame in frames:
        block = samples_of(frame)
        position += round(gap * rate)
        gap_end = position if stop is None else min(position, stop)
        for at in range(done, gap_end, BLOCK_SAMPLES):
            yield np.zeros((min(gap_end - at, BLOCK_SAMPLES), block.shape[1]), block.dtype)
        done = max(done, gap_end)
        kept = block[max(done - position, 0) : None if stop is None else max(stop - position, 0)]
        position, done = position + len(block), done + len(kept)
        if len(kept):
            yield kept
