"""Utterances: a stream's segments, each with its audio."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from inspect import iscoroutinefunction
from itertools import groupby
from typing import Any, cast, overload

import numpy as np
from numpy.typing import NDArray

from stapes.audio.samples import Chunk, ChunkReader, as_samples, is_pcm_bytes, to_float32
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Event, Segment
from stapes.settings import check_range, to_samples
from stapes.stream import Stream

PRE_ROLL_SECONDS = 0.2
MAX_UTTERANCE_SECONDS = 30.0
"""What Whisper and its kin take at once."""
_LOOSE_BYTES = 1 << 16
"""Small chunks are joined when there is this much of them, as NumPy's cost is by the call."""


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


@dataclass(frozen=True)
class Gap:
    """Stands among the chunks of ``utterances`` for audio that was lost."""

    seconds: float


def _kind(chunk: Any) -> tuple[object] | None:
    """Equal for chunks that can be joined. A bare dtype would take None for float64."""
    return None if type(chunk) is bytes else (chunk.dtype,)


class UtteranceCutter:
    """Feeds a new ``Stream``, and keeps only the audio that an utterance may still need."""

    def __init__(self, stream: Stream, pre_roll_seconds: float = PRE_ROLL_SECONDS) -> None:
        check_range("pre_roll_seconds", pre_roll_seconds)
        self._stream = stream
        self._reader = ChunkReader(stream.channels, stream.encoding)
        self._pre_roll = to_samples(pre_roll_seconds, stream.sample_rate)
        self._loose: list[Any] = []
        """The newest chunks: bytes, and flat arrays."""
        self._loose_bytes = 0
        self._kept: deque[tuple[int, NDArray[Any]]] = deque()
        """Blocks of audio, each after its place. The newest always stays."""
        self._heard = 0
        self._lost_at_16khz = 0
        self._last_end = 0
        self._open_since: float | None = None

    def push(self, chunk: Chunk) -> tuple[list[Event], list[Utterance]]:
        """The events of ``Stream.push``, and the utterances that they complete."""
        # Audio drivers reuse their buffers, so all but bytes are copied.
        if type(chunk) is bytes or is_pcm_bytes(chunk):
            events = self._stream.push(chunk)
            kept: Any = chunk if type(chunk) is bytes else bytes(cast(bytes, chunk))
            size = len(kept)
        else:
            samples = np.asarray(chunk) if isinstance(chunk, np.ndarray) else as_samples(chunk)
            events = self._stream.push(samples)
            kept, size = samples.flatten(), samples.nbytes
        if size:
            self._loose.append(kept)
            self._loose_bytes += size
        return events, self._cut(events) if events or self._loose_bytes >= _LOOSE_BYTES else []

    def flush(self) -> tuple[list[Event], list[Utterance]]:
        """The same for ``Stream.flush``."""
        events = self._stream.flush()
        finished = self._cut(events)
        self._reader.leftover = b""
        return events, finished

    def drop(self, seconds: float) -> tuple[list[Event], list[Utterance]]:
        """The same for ``Stream.drop``. An utterance has silence where audio was lost."""
        events = self._stream.drop(seconds)
        finished = self._cut(events)
        if lost := to_samples(seconds):
            self._lost_at_16khz += lost
            self._reader.leftover = b""
        return events, finished

    def _join_loose(self) -> None:
        reader = self._reader
        lost = to_samples(self._lost_at_16khz / SAMPLE_RATE, self._stream.sample_rate)
        reader.channels = self._stream.channels  # which the first chunk may have decided
        for kind, run in groupby(self._loose, _kind):
            parts = list(run)
            if kind is None:
                joined: Any = b"".join(parts)
            else:
                joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
            samples, reader.leftover = reader.shaped(joined)
            self._kept.append((self._heard + lost, samples))
            self._heard += len(samples)
        self._loose, self._loose_bytes = [], 0

    def _cut(self, events: list[Event]) -> list[Utterance]:
        self._join_loose()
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
        while len(self._kept) > 1 and self._kept[0][0] + len(self._kept[0][1]) <= before:
            self._kept.popleft()

    def _utterance(self, segment: Segment) -> Utterance:
        rate, longest = self._stream.sample_rate, self._stream.settings.max_segment_seconds
        span = segment.to_slice(rate)
        # The pre-roll never repeats the last utterance, nor passes the maximum length.
        start = max(span.start - self._pre_roll, self._last_end)
        if longest is not None:
            start = min(span.start, max(start, span.stop - to_samples(longest, rate)))
        self._last_end = span.stop
        self._release(start)

        parts = [
            (max(at - start, 0), block[max(start - at, 0) : max(span.stop - at, 0)])
            for at, block in self._kept
        ]
        if len({part.dtype for _, part in parts}) > 1:
            parts = [(at, to_float32(part)) for at, part in parts]
        audio = np.zeros((span.stop - start, self._stream.channels), parts[0][1].dtype)
        for at, part in parts:
            audio[at : at + len(part)] = part
        audio = audio[:, 0] if self._stream.channels == 1 else audio
        return Utterance(start / rate, span.stop / rate, audio, rate, segment)


OnStart = Callable[[float], object]


@overload
def utterances(chunks: AsyncIterable[Chunk | Gap], **options: Any) -> AsyncIterator[Utterance]: ...
@overload
def utterances(chunks: Iterable[Chunk | Gap], **options: Any) -> Iterator[Utterance]: ...
def utterances(
    chunks: Iterable[Chunk | Gap] | AsyncIterable[Chunk | Gap],
    *,
    on_start: OnStart | None = None,
    pre_roll_seconds: float = PRE_ROLL_SECONDS,
    max_segment_seconds: float | None = MAX_UTTERANCE_SECONDS,
    **options: Any,
) -> Iterator[Utterance] | AsyncIterator[Utterance]:
    """Turn chunks into utterances as they end. Async chunks give an async iterator.

    >>> for utterance in utterances(microphone, sample_rate=16_000):
    ...     recognise(utterance.audio)

    ``on_start`` is called with the time of a start as soon as it is known, but not for a split at
    the maximum length. With async chunks it may be async too. A ``Gap`` tells of lost audio.
    ``options`` are those of ``Stream``. Memory is bounded by the maximum length.
    """
    if isinstance(chunks, str) or is_pcm_bytes(chunks) or getattr(chunks, "ndim", 0) == 1:
        raise StapesError(
            "utterances() takes an iterable of chunks: pass [samples] for one array, "
            "or stapes.audio.read_blocks(path) for a file"
        )
    if not (on_start is None or callable(on_start)):
        raise StapesError(f"on_start must be a function, not {on_start!r}")
    stream = Stream(max_segment_seconds=max_segment_seconds, **options)
    cutter = UtteranceCutter(stream, pre_roll_seconds)
    if isinstance(chunks, AsyncIterable):
        return _from_async(chunks, cutter, on_start)
    if iscoroutinefunction(on_start):
        raise StapesError("on_start can be async only if the chunks are")
    return _from_plain(chunks, cutter, on_start)


def _in_order(events: list[Event], finished: list[Utterance]) -> Iterator[Utterance | float]:
    """Each utterance, and the time of each start that is not a split."""
    waiting, last_time = iter(finished), None
    for kind, time in events:
        if kind == "end":
            yield next(waiting)
        elif time != last_time:
            yield time
        last_time = time


def _from_plain(
    chunks: Iterable[Chunk | Gap], cutter: UtteranceCutter, on_start: OnStart | None
) -> Iterator[Utterance]:
    def news() -> Iterator[Utterance | float]:
        for chunk in chunks:
            taken = cutter.drop(chunk.seconds) if isinstance(chunk, Gap) else cutter.push(chunk)
            if taken[0]:
                yield from _in_order(*taken)
        yield from _in_order(*cutter.flush())

    for item in news():
        if isinstance(item, Utterance):
            yield item
        elif on_start:
            on_start(item)


async def _from_async(
    chunks: AsyncIterable[Chunk | Gap], cutter: UtteranceCutter, on_start: OnStart | None
) -> AsyncIterator[Utterance]:
    async def news() -> AsyncIterator[Utterance | float]:
        async for chunk in chunks:
            taken = cutter.drop(chunk.seconds) if isinstance(chunk, Gap) else cutter.push(chunk)
            for item in _in_order(*taken) if taken[0] else ():
                yield item
        for item in _in_order(*cutter.flush()):
            yield item

    async for item in news():
        if isinstance(item, Utterance):
            yield item
        elif on_start and isinstance(result := on_start(item), Awaitable):
            await result
