"""Live detection: events from a stream of chunks, and utterances with their audio."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Self, cast, overload

import numpy as np
from numpy.typing import NDArray

from stapes import _engine
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import Chunk, ChunkReader, Encoding, as_samples, is_pcm_bytes, to_float32
from stapes.errors import StapesError
from stapes.model import ModelChoice
from stapes.model_file.layers import EVIDENCE_ONE, SAMPLE_RATE
from stapes.scoring import Scorer
from stapes.segments import Event, Segment, to_events
from stapes.settings import DEFAULT_SETTINGS, check_range, to_samples


class Stream:
    """Takes chunks of any length, and returns the same times as ``detect`` does for the whole.

    >>> stream = Stream(sample_rate=16_000)
    >>> for chunk in microphone:
    ...     for event in stream.push(chunk):
    ...         print(event.kind, event.time)
    >>> stream.flush()

    ``sample_rate`` is required. Speech in any of the ``channels`` counts, unless one ``channel``
    is chosen. Without ``channels``, the first chunk decides: bytes and flat arrays are mono.
    ``encoding`` says what bytes hold. ``settings`` are the fields of ``SegmenterSettings``.

    A stream belongs to one thread at a time. ``copy.copy`` gives one that goes on by itself.
    """

    def __init__(
        self,
        model: ModelChoice = None,
        sample_rate: int | None = None,
        *,
        channels: int | None = None,
        channel: int | None = None,
        encoding: Encoding = "pcm16",
        **settings: Any,
    ) -> None:
        self.sample_rate = checked_rate(sample_rate)
        self.settings = DEFAULT_SETTINGS.changed(settings)
        self.encoding = encoding
        self._scorer = Scorer(
            model,
            sample_rate=self.sample_rate,
            channels=channels,
            channel=channel,
            encoding=encoding,
            ignore_below_db=self.settings.ignore_below_db,
        )
        self.model = loaded = self._scorer.model
        self._segmenter = _engine.Segmenter(
            loaded.step_samples,
            self.settings.packed(loaded.step_samples),
            loaded.lag_steps,
            loaded.second_look_weight,
            round(loaded.min_evidence * EVIDENCE_ONE),
        )
        self._speaking = False

    def __copy__(self) -> Self:
        return deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        memo.update({id(self): twin, id(self.model): self.model})
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def push(self, chunk: Chunk) -> list[Event]:
        """Take int16, floats from -1 to 1, or bytes. A refused chunk changes nothing."""
        pairs = self._segmenter.push_looks(self._scorer.look_codes(chunk))
        return self._report(pairs) if pairs else []

    def _report(self, pairs: list[tuple[int, int]]) -> list[Event]:
        events = to_events(pairs)
        if events:
            self._speaking = events[-1].kind == "start"
        return events

    @property
    def channels(self) -> int:
        """As given, or as found in the first chunk; 1 until then."""
        return self._scorer.channels

    @property
    def speaking(self) -> bool:
        """Whether a segment is open: the last event was a start."""
        return self._speaking

    @property
    def probability(self) -> float:
        """The live probability of speech in the newest step; 0.0 before the first."""
        return self._scorer.probability

    @property
    def horizon(self) -> float:
        """No later event will have an earlier time, so audio before it may be let go."""
        return self._segmenter.horizon() / SAMPLE_RATE

    def flush(self) -> list[Event]:
        """End any open segment and forget the audio. The clock runs on if more is pushed."""
        codes, tail = self._scorer.finish()
        return self._report(self._segmenter.push_looks(codes) + self._segmenter.flush(tail))

    def drop(self, seconds: float) -> list[Event]:
        """Tell of audio that was lost, so that later times stay true."""
        check_range("seconds", seconds, 1 << 32)
        lost = to_samples(seconds)
        if not lost:
            return []
        codes, tail = self._scorer.finish(lost)
        return self._report(self._segmenter.push_looks(codes) + self._segmenter.drop(tail + lost))

    def configure(self, **settings: Any) -> None:
        """Change some of the settings, from the next step on."""
        changed = self.settings.changed(settings)
        packed = changed.packed(self.model.step_samples)
        self._scorer.ignore_below(changed.ignore_below_db)
        self._segmenter.configure(packed)
        self.settings = changed

    def reset(self) -> None:
        """Start again at time 0, with no event for an open segment."""
        self._scorer.reset()
        self._segmenter.reset(0)
        self._speaking = False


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
        self._kept: deque[NDArray[Any]] = deque()
        self._first_kept = 0
        self._last_end = 0
        self._open_since: float | None = None

    def push(self, chunk: Chunk) -> tuple[list[Event], list[Utterance]]:
        """The events of ``Stream.push``, and the utterances that they complete."""
        # Audio drivers reuse their buffers, so all but bytes are copied.
        if is_pcm_bytes(chunk):
            events = self._stream.push(chunk)
            kept: Any = bytes(cast(bytes, chunk))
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

    def _join_loose(self) -> None:
        reader = self._reader
        reader.channels = self._stream.channels  # which the first chunk may have decided
        for kind, run in groupby(self._loose, _kind):
            parts = list(run)
            if kind is None:
                joined: Any = b"".join(parts)
            else:
                joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
            samples, reader.leftover = reader.shaped(joined)
            self._kept.append(samples)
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
