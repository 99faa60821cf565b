"""Segments, events, and the settings of the engine's segmenter."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

PROBABILITY_ONE = 1 << 16
"""The engine's probabilities are uint16, in units of one over this."""
LONGEST_SETTING_SECONDS = 36_000

_START, _END, _SPEECH, _SILENCE, _PAD, _ = _engine.default_settings()
_THRESHOLD_GAP = (_START - _END) / PROBABILITY_ONE


class Segment(NamedTuple):
    """Speech from ``start`` up to ``end``, in seconds."""

    start: float
    end: float

    @property
    def duration(self) -> float:
        """Seconds."""
        return self.end - self.start

    def to_slice(self, sample_rate: int) -> slice:
        """``samples[segment.to_slice(48_000)]`` is the segment's audio."""
        return slice(to_samples(self.start, sample_rate), to_samples(self.end, sample_rate))


class Event(NamedTuple):
    """One end of a segment. ``time`` is seconds from the start of the stream."""

    kind: Literal["start", "end"]
    time: float


def to_samples(seconds: float, sample_rate: int = SAMPLE_RATE) -> int:
    """The nearest sample."""
    return round(seconds * sample_rate)


def check_range(name: str, value: Any, highest: float = LONGEST_SETTING_SECONDS) -> None:
    """Refuse a setting that is not a number from 0 to ``highest``."""
    if not (isinstance(value, Real) and 0 <= float(value) <= highest):
        raise StapesError(f"{name} must be a number from 0 to {highest}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class SegmenterSettings:
    """How probabilities become segments. The defaults are the C engine's."""

    start_threshold: float = _START / PROBABILITY_ONE
    """Speech starts at a probability of at least this."""
    end_threshold: float | None = None
    """It pauses below this. None is 0.15 below the start threshold, but at least half of it."""
    min_speech_seconds: float = _SPEECH / SAMPLE_RATE
    """A segment with less speech in all is dropped."""
    min_silence_seconds: float = _SILENCE / SAMPLE_RATE
    """Shorter pauses end no segment."""
    pad_seconds: float = _PAD / SAMPLE_RATE
    """Added at both ends, where there is room."""
    max_segment_seconds: float | None = None
    """Longer segments are split at the least speech-like point. None is no limit."""

    def __post_init__(self) -> None:
        check_range("start_threshold", self.start_threshold, 1)
        if self.end_threshold is not None:
            check_range("end_threshold", self.end_threshold, self.start_threshold)
        for name in ("min_speech_seconds", "min_silence_seconds", "pad_seconds"):
            check_range(name, getattr(self, name))
        if self.max_segment_seconds is not None:
            check_range("max_segment_seconds", self.max_segment_seconds)

    def packed(self, step_samples: int) -> tuple[int, ...]:
        """The fields of the engine's ``stapes_settings``, for steps of this length."""
        start, end = self.start_threshold, self.end_threshold
        if end is None:
            end = max(start - _THRESHOLD_GAP, start / 2)
        speech, pad = to_samples(self.min_speech_seconds), to_samples(self.pad_seconds)
        longest = 0
        if self.max_segment_seconds is not None:
            longest = to_samples(self.max_segment_seconds)
            least = speech + pad + 2 * step_samples
            if longest < least:
                raise StapesError(
                    f"max_segment_seconds must be at least {least / SAMPLE_RATE:g} with this "
                    f"model, padding and minimum speech, not {self.max_segment_seconds:g}"
                )
        codes = (min(round(value * PROBABILITY_ONE), PROBABILITY_ONE - 1) for value in (start, end))
        return (*codes, speech, to_samples(self.min_silence_seconds), pad, longest)


DEFAULT_SETTINGS = SegmenterSettings()


def to_events(pairs: list[tuple[int, int]]) -> list[Event]:
    """The binding's (kind, sample) pairs as events."""
    return [Event("end" if kind else "start", sample / SAMPLE_RATE) for kind, sample in pairs]


def to_segments(events: Iterable[Event]) -> list[Segment]:
    """Pair each start with its end."""
    times = [event.time for event in events]
    return [Segment(*pair) for pair in zip(times[::2], times[1::2], strict=True)]


def to_codes(values: ArrayLike) -> bytes:
    """Probabilities in the engine's units, rounded down so that none crosses a threshold."""
    scores = np.asarray(values, np.float64)
    if scores.ndim != 1 or not ((scores >= 0) & (scores <= 1)).all():
        raise StapesError("probabilities must be a flat sequence of numbers from 0 to 1")
    return np.minimum(scores * PROBABILITY_ONE, PROBABILITY_ONE - 1).astype(np.uint16).tobytes()


def to_code(value: float) -> bytes:
    """``to_codes`` of one value, without the cost of an array."""
    if not 0 <= value < 1:
        return to_codes([value])
    return int(value * PROBABILITY_ONE).to_bytes(2, sys.byteorder)


def segment_scores(
    values: ArrayLike,
    step_samples: int,
    settings: SegmenterSettings = DEFAULT_SETTINGS,
    *,
    tail_samples: int = 0,
) -> list[Segment]:
    """Run any detector's probabilities through the engine's segmenter.

    Each stands for ``step_samples`` at 16 kHz, and ``tail_samples`` of audio follow the last.
    """
    if not 0 < step_samples <= 1 << 24:
        raise StapesError(f"step_samples must be from 1 to {1 << 24}, not {step_samples}")
    segmenter = _engine.Segmenter(step_samples, settings.packed(step_samples))
    return to_segments(to_events(segmenter.push(to_codes(values)) + segmenter.flush(tail_samples)))
