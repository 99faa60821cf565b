"""Live detection: events from a stream of chunks."""

from copy import deepcopy
from typing import Any, Self

from stapes import _engine
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import Chunk, Encoding
from stapes.model import ModelChoice
from stapes.model_file.layers import EVIDENCE_ONE, SAMPLE_RATE
from stapes.scoring import Scorer
from stapes.segments import Event, to_events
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
            sleep=self.settings.sleep,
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
    def asleep(self) -> bool:
        """With ``sleep=True``, whether only the level check is running."""
        return self._scorer.engine.asleep()

    @property
    def horizon(self) -> float:
        """No later event will have an earlier time, so audio before it may be let go."""
        return self._segmenter.horizon() / SAMPLE_RATE

    def flush(self) -> list[Event]:
        """End any open segment and forget the audio. The clock runs on if more is pushed."""
        codes, tail = self._scorer.pause()
        pairs = self._segmenter.push_looks(codes)
        self._segmenter.last_looks(self._scorer.end(look=self._segmenter.waits()))
        return self._report(pairs + self._segmenter.flush(tail))

    def drop(self, seconds: float) -> list[Event]:
        """Tell of audio that was lost, so that later times stay true."""
        check_range("seconds", seconds, 1 << 32)
        lost = to_samples(seconds)
        if not lost:
            return []
        codes, tail = self._scorer.pause(lost)
        return self._report(self._segmenter.push_looks(codes) + self._segmenter.drop(tail + lost))

    def configure(self, **settings: Any) -> None:
        """Change some of the settings, from the next step on."""
        changed = self.settings.changed(settings)
        packed = changed.packed(self.model.step_samples)
        self._scorer.configure(changed.ignore_below_db, changed.sleep)
        self._segmenter.configure(packed)
        self.settings = changed

    def reset(self) -> None:
        """Start again at time 0, with no event for an open segment."""
        self._scorer.reset()
        self._segmenter.reset(0)
        self._speaking = False
