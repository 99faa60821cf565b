"""Compare the turns that a host announced with the labelled ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.voice_agents.calls import TAIL_SECONDS, CallSet
from stapes.model_file.layers import SAMPLE_RATE

Announced = NDArray[np.float64]
"""(turns, 2): when each start and end was announced. Call n begins at n * CALL_SPACING seconds."""
CALL_SPACING = 10_000
GRACE_SECONDS = 0.3
"""A start that is announced this soon after a short turn still belongs to it."""


def on_one_clock(times: list[list[float]], calls: CallSet) -> Announced:
    """From each call's alternate starts and ends. A turn that is left open ends with its call."""
    joined: list[float] = []
    for number, (own, call) in enumerate(zip(times, calls.calls, strict=True)):
        closing = [len(call.samples) / SAMPLE_RATE] * (len(own) % 2)
        joined += [number * CALL_SPACING + time for time in own + closing]
    return np.reshape(joined, (-1, 2))


class Outcome(NamedTuple):
    """Counts, and delays in seconds. Those that a kind of set cannot show are 0 or empty."""

    words: int = 0
    missed: int = 0
    split: int = 0
    stray: int = 0
    """Starts between the turns of a labelled recording."""
    false: int = 0
    """Starts in a recording with no speech."""
    start_delays: NDArray[np.float64] = np.empty(0)
    """One for each labelled turn: NaN if it was missed, or announced before it began."""
    end_delays: NDArray[np.float64] = np.empty(0)

    @property
    def start_ms(self) -> float:
        return _median_ms(self.start_delays)

    @property
    def end_ms(self) -> float:
        return _median_ms(self.end_delays)


def _median_ms(delays: NDArray[np.float64]) -> float:
    known = delays[np.isfinite(delays)]
    return 1000 * float(np.median(known)) if len(known) else np.inf


def later_ms(ours: Outcome, theirs: Outcome) -> NDArray[np.float64]:
    """How much later we announce each turn that both find."""
    later = 1000 * (ours.start_delays - theirs.start_delays)
    return later[np.isfinite(later)]


def pooled(outcomes: Iterable[Outcome]) -> Outcome:
    *counts, starts, ends = zip(*outcomes, strict=True)
    return Outcome._make([*map(sum, counts), np.concatenate(starts), np.concatenate(ends)])


class Judge:
    """Scores any number of detectors on one set."""

    def __init__(self, calls: CallSet) -> None:
        self._kind = calls.kind
        rows = [
            np.add((*turn, len(call.samples) / SAMPLE_RATE - TAIL_SECONDS), number * CALL_SPACING)
            for number, call in enumerate(calls.calls)
            for turn in call.turns
        ]
        self._starts, self._ends, last = np.reshape(rows, (-1, 3)).T
        self._ends_in_recording = last - self._ends > GRACE_SECONDS

    def __call__(self, announced: Announced) -> Outcome:
        starts, ends = announced.T
        if self._kind == "words":
            return Outcome(words=len(np.unique(starts // CALL_SPACING)))
        if self._kind == "sounds":
            return Outcome(false=len(starts))

        # Each labelled turn is met by the announced ones from `first` up to, but without, `after`.
        first = np.searchsorted(ends, self._starts, "right")
        after = np.searchsorted(starts, self._ends + GRACE_SECONDS)
        found = after > first
        start_delays = np.append(starts, np.nan)[first] - self._starts
        closed = found & self._ends_in_recording
        end_delays = ends[after[closed] - 1] - self._ends[closed]
        places = np.arange(len(starts))
        met = np.searchsorted(first, places, "right") > np.searchsorted(after, places, "right")
        return Outcome(
            missed=int((~found).sum()),
            split=int((after - first > 1).sum()),
            stray=int((~met).sum()),
            start_delays=np.where(found & (start_delays >= 0), start_delays, np.nan),
            end_delays=end_delays,
        )
