"""Cutting a live stream into utterances with their audio."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.samples import Chunk, ChunkReader, is_pcm_bytes, to_float32
from stapes.segments import Event, Segment, check_range, to_samples
from stapes.stream import Stream

PRE_ROLL_SECONDS = 0.2
MAX_UTTERANCE_SECONDS = 30.0
"""What Whisper and its kin take at once."""


@dataclass(frozen=True, eq=False)
class Utterance:
    """``audio`` is the input from ``start`` to ``end`` seconds, in the input's own sample type."""

    start: float
    end: float
    audio: NDArray[Any] = field(repr=False)
    """(samples,) for one channel, else (samples, channels)."""
    sample_rate: int
    segment: Segment
    """What ``detect`` gives: the same span without the pre-roll."""


class UtteranceCutter:
    """Feeds a new ``Stream``, and keeps only the audio that an utterance may still need."""

    def __init__(self, stream: Stream, pre_roll_seconds: float = PRE_ROLL_SECONDS) -> None:
        check_range("pre_roll_seconds", pre_roll_seconds)
        self._stream = stream
        self._reader = ChunkReader(stream.channels)
        self._pre_roll = to_samples(pre_roll_seconds, stream.sample_rate)
        self._kept: deque[NDArray[Any]] = deque()
        self._first_kept = 0
        self._last_end = 0
        self._open_since: float | None = None

    def push(self, chunk: Chunk) -> tuple[list[Event], list[Utterance]]:
        """The events of ``Stream.push``, and the utterances that they complete."""
        samples = self._reader.read(chunk)
        events = self._stream.push(samples)
        if len(samples):
            self._kept.append(samples.copy())  # audio drivers reuse their buffers
        return events, self._cut(events)

    def flush(self) -> tuple[list[Event], list[Utterance]]:
        """The same for ``Stream.flush``."""
        events = self._stream.flush()
        return events, self._cut(events)

    def _cut(self, events: list[Event]) -> list[Utterance]:
        finished = []
        for event in events:
            if self._open_since is None:
                self._open_since = event.time
            else:
                finished.append(self._utterance(Segment(self._open_since, event.time)))
                self._open_since = None
        earliest = self._stream.horizon if self._open_since is None else self._open_since
        self._release(to_samples(earliest, self._stream.sample_rate) - self._pre_roll)
        return finished

    def _release(self, before: int) -> None:
        while self._kept and self._first_kept + len(self._kept[0]) <= before:
            self._first_kept += len(self._kept.popleft())

    def _utterance(self, segment: Segment) -> Utterance:
        rate, longest = self._stream.sample_rate, self._stream.settings.max_segment_seconds
        span = segment.to_slice(rate)
        # The pre-roll never repeats the last utterance, nor passes the maximum length.
        start = max(span.start - self._pre_roll, self._last_end)
        if longest is not None:
            start = min(span.start, max(start, span.stop - to_samples(longest, rate)))
        self._last_end = span.stop
        self._release(start)

        parts, at = [], self._first_kept
        for block in self._kept:
            parts.append(block[max(start - at, 0) : max(span.stop - at, 0)])
            at += len(block)
        if len({part.dtype for part in parts}) > 1:
            parts = [to_float32(part) for part in parts]
        audio = np.concatenate(parts)
        audio = audio[:, 0] if self._stream.channels == 1 else audio
        return Utterance(start / rate, span.stop / rate, audio, rate, segment)


@overload
def utterances(chunks: AsyncIterable[Chunk], **options: Any) -> AsyncIterator[Utterance]: ...
@overload
def utterances(chunks: Iterable[Chunk], **options: Any) -> Iterator[Utterance]: ...
def utterances(
    chunks: Iterable[Chunk] | AsyncIterable[Chunk],
    *,
    pre_roll_seconds: float = PRE_ROLL_SECONDS,
    max_segment_seconds: float | None = MAX_UTTERANCE_SECONDS,
    **options: Any,
) -> Iterator[Utterance] | AsyncIterator[Utterance]:
    """Turn chunks into utterances as they end. Async chunks give an async iterator.

    >>> for utterance in utterances(microphone, sample_rate=16_000):
    ...     recognise(utterance.audio)

    ``options`` are those of ``Stream``. Memory is bounded by the maximum length.
    """
    if isinstance(chunks, str) or is_pcm_bytes(chunks) or getattr(chunks, "ndim", 0) == 1:
        raise StapesError(
            "utterances() takes an iterable of chunks: pass [samples] for one array, "
            "or stapes.audio.read_blocks(path) for a file"
        )
    stream = Stream(max_segment_seconds=max_segment_seconds, **options)
    cutter = UtteranceCutter(stream, pre_roll_seconds)
    if isinstance(chunks, AsyncIterable):
        return _from_async(chunks, cutter)
    return _from_plain(chunks, cutter)


def _from_plain(chunks: Iterable[Chunk], cutter: UtteranceCutter) -> Iterator[Utterance]:
    for chunk in chunks:
        yield from cutter.push(chunk)[1]
    yield from cutter.flush()[1]


async def _from_async(
    chunks: AsyncIterable[Chunk], cutter: UtteranceCutter
) -> AsyncIterator[Utterance]:
    async for chunk in chunks:
        for utterance in cutter.push(chunk)[1]:
            yield utterance
    for utterance in cutter.flush()[1]:
        yield utterance
