"""Filling a recogniser's chunks with speech alone, and mapping its times back."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stapes.audio.samples import MAX_CHANNELS, as_samples, is_pcm_bytes
from stapes.errors import StapesError
from stapes.merging import check_maximum, without_overlaps
from stapes.segments import Segment, to_samples

OVERRUN_SECONDS = 1.0
"""A segment that reaches further than this outside the audio is of other audio, or another rate."""


@dataclass(frozen=True, eq=False)
class SpeechChunk:
    """``audio`` is the samples of ``segments``, end to end. Their times are the recording's."""

    audio: NDArray[Any]
    sample_rate: int
    segments: list[Segment]

    @property
    def duration(self) -> float:
        """Seconds of ``audio``."""
        return len(self.audio) / self.sample_rate

    def source_time(self, seconds: float, *, is_end: bool = False) -> float:
        """A time in the chunk, as a time in the recording.

        A time on a join is the later segment's start, or with ``is_end`` the earlier one's end.
        Times outside the chunk, which recognisers do give, become its first or last moment.
        """
        return self._within(self._index(seconds, is_end), seconds)

    def source_span(self, start: float, end: float) -> Segment:
        """A word's times in the recording. It is kept inside the segment that holds its middle.

        A recogniser's times are rough, so a word beside a join may seem to cross it.
        ``source_time`` would then stretch the word over the whole pause that was left out.
        """
        index = self._index((start + end) / 2, is_end=False)
        return Segment(self._within(index, start), self._within(index, end))

    @cached_property
    def _offsets(self) -> list[float]:
        """Where each segment starts in the chunk, in seconds."""
        slices = (segment.to_slice(self.sample_rate) for segment in self.segments[:-1])
        samples = accumulate((part.stop - part.start for part in slices), initial=0)
        return [count / self.sample_rate for count in samples]

    def _index(self, seconds: float, is_end: bool) -> int:
        if not isinstance(seconds, Real) or math.isnan(seconds):
            raise StapesError(f"a time in a chunk must be a number of seconds, not {seconds!r}")
        nearest = round(seconds * self.sample_rate, 0) / self.sample_rate
        return max((bisect_left if is_end else bisect_right)(self._offsets, nearest) - 1, 0)

    def _within(self, index: int, seconds: float) -> float:
        start, end = self.segments[index]
        return min(start + max(float(seconds) - self._offsets[index], 0), end)


def pack_speech(
    samples: ArrayLike,
    sample_rate: int,
    segments: Iterable[tuple[float, float]],
    max_seconds: float = 30,
) -> list[SpeechChunk]:
    """Join the segments' samples into as few chunks as fit ``max_seconds``, in order.

    >>> for chunk in pack_speech(samples, 16_000, detect(samples, 16_000)):
    ...     for start, end, word in recognise(chunk.audio):
    ...         print(chunk.source_span(start, end), word)

    ``samples`` is (samples,) or (samples, channels), and chunks keep its type. A chunk ends only
    where a segment ends. The exception is a segment longer than the maximum, which is cut into
    equal parts. To have that cut in a pause instead, pass ``max_segment_seconds`` to ``detect``.
    """
    check_maximum(max_seconds)
    if not (isinstance(sample_rate, Real) and sample_rate >= 100 and sample_rate % 1 == 0):
        raise StapesError(f"sample_rate must be a whole number of hertz, not {sample_rate!r}")
    audio, rate = _frames(samples), int(sample_rate)
    room = int(min(max_seconds * rate + 1e-6, len(audio) + 1))
    groups: list[list[tuple[int, int]]] = []
    free = 0
    for start, end in _pieces(segments, rate, len(audio), room):
        if end - start > free:
            groups.append([])
            free = room
        groups[-1].append((start, end))
        free -= end - start
    return [
        SpeechChunk(
            np.concatenate([audio[start:end] for start, end in group]),
            rate,
            [Segment(start / rate, end / rate) for start, end in group],
        )
        for group in groups
    ]


def _frames(samples: ArrayLike) -> NDArray[Any]:
    if is_pcm_bytes(samples):
        raise StapesError("pack_speech takes an array: for PCM, use np.frombuffer(data, np.int16)")
    audio = as_samples(samples)
    if audio.ndim == 2 and len(audio) == 1:
        return audio.reshape(-1)
    if audio.ndim == 2 and audio.shape[1] > MAX_CHANNELS:
        raise StapesError(f"audio must be (samples, channels), not {audio.shape}; transpose it")
    return audio


def _pieces(
    segments: Iterable[tuple[float, float]], rate: int, length: int, room: int
) -> Iterator[tuple[int, int]]:
    """Ranges of samples, of which none is empty or longer than ``room``."""
    for segment in without_overlaps(segments):
        if segment.start < -OVERRUN_SECONDS or segment.end > length / rate + OVERRUN_SECONDS:
            raise StapesError(
                f"a segment runs from {segment.start:g} s to {segment.end:g} s, but at {rate} Hz "
                f"the audio lasts {length / rate:g} s"
            )
        start, end = (min(max(to_samples(time, rate), 0), length) for time in segment)
        if count := math.ceil((end - start) / room):
            yield from pairwise(start + (end - start) * part // count for part in range(count + 1))
