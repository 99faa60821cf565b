"""Segments and events, and the engine's segmenter on stored probabilities."""

import sys
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE
from stapes.settings import DEFAULT_SETTINGS as DEFAULT_SETTINGS
from stapes.settings import LONGEST_SETTING_SECONDS as LONGEST_SETTING_SECONDS
from stapes.settings import PAD_END_SECONDS as PAD_END_SECONDS
from stapes.settings import PAD_START_SECONDS as PAD_START_SECONDS
from stapes.settings import PROBABILITY_ONE as PROBABILITY_ONE
from stapes.settings import SegmenterSettings as SegmenterSettings
from stapes.settings import check_range as check_range
from stapes.settings import to_samples as to_samples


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


class SecondLook(NamedTuple):
    """A later opinion of each step, which comes ``lag_steps`` after the first."""

    values: ArrayLike
    """One probability for each step, at its own time. If they stop short of the end, the rest
    take their first, and a sound that is undecided at the end is kept."""
    lag_steps: int
    weight: int = 1
    """How many times its evidence counts."""


def to_events(pairs: list[tuple[int, int]]) -> list[Event]:
    """The binding's (kind, sample) pairs as events."""
    return [Event("end" if kind else "start", sample / SAMPLE_RATE) for kind, sample in pairs]


def to_segments(events: Iterable[Event]) -> list[Segment]:
    """Pair each start with its end."""
    times = [event.time for event in events]
    return [Segment(*pair) for pair in zip(times[::2], times[1::2], strict=True)]


def _codes(values: ArrayLike) -> NDArray[np.uint16]:
    scores = np.asarray(values, np.float64)
    if scores.ndim != 1 or not ((scores >= 0) & (scores <= 1)).all():
        raise StapesError("probabilities must be a flat sequence of numbers from 0 to 1")
    return np.minimum(scores * PROBABILITY_ONE, PROBABILITY_ONE - 1).astype(np.uint16)


def to_codes(values: ArrayLike) -> bytes:
    """Probabilities in the engine's units, rounded down so that none crosses a threshold."""
    return _codes(values).tobytes()


def to_code(value: float) -> bytes:
    """``to_codes`` of one value, without the cost of an array."""
    if not 0 <= value < 1:
        return to_codes([value])
    return int(value * PROBABILITY_ONE).to_bytes(2, sys.byteorder)


def _prepared(
    values: ArrayLike, step_samples: int, settings: SegmenterSettings, look: SecondLook | None
) -> tuple[_engine.Segmenter, bytes, bytes]:
    """A new segmenter, what to push into it, and its last looks."""
    if not 0 < step_samples <= 1 << 24:
        raise StapesError(f"step_samples must be from 1 to {1 << 24}, not {step_samples}")
    first, lag, weight = _codes(values), 0, 1
    pairs = np.zeros((len(first), 2), np.uint16)
    pairs[:, 0], last = first, b""
    if look is not None:
        second, lag, weight = _codes(look.values), look.lag_steps, look.weight
        if lag not in range(1, 256) or weight not in range(1, 256):
            raise StapesError("a second look's lag_steps and weight are whole numbers, 1 to 255")
        if len(second) > len(first):
            raise StapesError(f"{len(second)} second looks are too many for {len(first)} steps")
        as_they_come = np.concatenate([np.zeros(lag, np.uint16), second, first[len(second) :]])
        pairs[:, 1] = as_they_come[:-lag]
        if len(second) == len(first):
            last = as_they_come[-lag:].tobytes()
    packed = settings.packed(step_samples)
    return _engine.Segmenter(step_samples, packed, int(lag), int(weight)), pairs.tobytes(), last


def segment_scores(
    values: ArrayLike,
    step_samples: int,
    settings: SegmenterSettings = DEFAULT_SETTINGS,
    *,
    tail_samples: int = 0,
    second_look: SecondLook | None = None,
) -> list[Segment]:
    """Run any detector's probabilities through the engine's segmenter.

    Each stands for ``step_samples`` at 16 kHz, and ``tail_samples`` of audio follow the last.
    As there is no model, ``min_evidence`` is 0 by default, and ``ignore_below_db`` does nothing.
    """
    segmenter, codes, last_looks = _prepared(values, step_samples, settings, second_look)
    pairs = segmenter.push_looks(codes)
    segmenter.last_looks(last_looks)
    return to_segments(to_events(pairs + segmenter.flush(tail_samples)))


def announced_segments(
    values: ArrayLike,
    step_samples: int,
    settings: SegmenterSettings = DEFAULT_SETTINGS,
    *,
    tail_samples: int = 0,
    second_look: SecondLook | None = None,
) -> list[tuple[Segment, int]]:
    """As ``segment_scores``, each with the index of the step that announced its start.

    That is ``len(values)`` for a start that came only as the audio ended.
    """
    segmenter, codes, last_looks = _prepared(values, step_samples, settings, second_look)
    pairs, steps = segmenter.trace(codes)
    segmenter.last_looks(last_looks)
    last = segmenter.flush(tail_samples)
    steps += [len(codes) // 4] * len(last)
    return list(zip(to_segments(to_events(pairs + last)), steps[::2], strict=True))
