"""Live detection."""

from dataclasses import replace
from typing import Any

from stapes import _engine
from stapes.layers import SAMPLE_RATE
from stapes.model import ModelChoice
from stapes.resampling import checked_rate
from stapes.samples import Chunk
from stapes.scoring import Scorer
from stapes.segments import Event, SegmenterSettings, check_range, to_events, to_samples


class Stream:
    """Takes chunks of any length, and returns the same times as ``detect`` does for the whole.

    >>> stream = Stream(sample_rate=16_000)
    >>> for chunk in microphone:
    ...     for event in stream.push(chunk):
    ...         print(event.kind, event.time)
    >>> stream.flush()

    ``sample_rate`` is required. Speech in any of the ``channels`` counts, unless one ``channel``
    is chosen. ``settings`` are the fields of ``SegmenterSettings``. A stream belongs to one
    thread at a time.
    """

    def __init__(
        self,
        model: ModelChoice = None,
        sample_rate: int | None = None,
        *,
        channels: int = 1,
        channel: int | None = None,
        **settings: Any,
    ) -> None:
        self.sample_rate = checked_rate(sample_rate)
        self.settings = SegmenterSettings(**settings)
        self._scorer = Scorer(
            model, sample_rate=self.sample_rate, channels=channels, channel=channel
        )
        self.model = self._scorer.model
        self.channels = self._scorer.channels
        step = self.model.step_samples
        self._segmenter = _engine.Segmenter(step, self.settings.packed(step))

    def push(self, chunk: Chunk) -> list[Event]:
        """Take int16, floats from -1 to 1, or PCM bytes. A refused chunk changes nothing."""
        pairs = self._segmenter.push(self._scorer.push_codes(chunk))
        return to_events(pairs) if pairs else []

    @property
    def probability(self) -> float:
        """The newest probability of speech; 0.0 before the first."""
        return self._segmenter.probability()

    @property
    def horizon(self) -> float:
        """No later event will have an earlier time, so audio before it may be let go."""
        return self._segmenter.horizon() / SAMPLE_RATE

    def flush(self) -> list[Event]:
        """End any open segment and forget the audio. The clock runs on if more is pushed."""
        codes, tail = self._scorer.finish()
        return to_events(self._segmenter.push(codes) + self._segmenter.flush(tail))

    def drop(self, seconds: float) -> list[Event]:
        """Tell of audio that was lost, so that later times stay true."""
        check_range("seconds", seconds, 1 << 32)
        lost = to_samples(seconds)
        if not lost:
            return []
        codes, tail = self._scorer.finish(lost)
        return to_events(self._segmenter.push(codes) + self._segmenter.drop(tail + lost))

    def configure(self, **settings: Any) -> None:
        """Change some of the segmenter's settings, from the next step on."""
        changed = replace(self.settings, **settings)
        self._segmenter.configure(changed.packed(self.model.step_samples))
        self.settings = changed

    def reset(self) -> None:
        """Start again at time 0, with no event for an open segment."""
        self._scorer.finish()
        self._segmenter.reset(0)
