"""What a host would announce under each of many mappings, from scores that are computed once."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from calls import CallSet
from numpy.typing import NDArray
from outcomes import CALL_SPACING, Announced
from pipecat.audio.vad.vad_analyzer import VADParams
from scipy.special import logit

from stapes.compat.confidence import (
    DOUBT_LAG,
    DOUBT_RATE,
    DOUBTFUL_LOG_ODDS,
    HEAD_START_LOG_ODDS,
    HINT_LOG_ODDS,
    LOWEST_LOG_ODDS,
    WINDOW_SECONDS,
    Host,
    WindowScorer,
)
from stapes.compat.pipecat import LONGEST_HEAD_START, StapesVADAnalyzer
from stapes.model import Model

Rows = NDArray[np.float32]
"""(calls, windows), with -inf after the end of each call."""


class Rules(NamedTuple):
    """A host's defaults: so many windows in a row above or below a score start or end a turn."""

    start_score: float
    start_windows: int
    end_score: float
    end_windows: int
    head_start: int = 0
    """The adapter's, at these defaults."""


RULES: dict[Host, Rules] = {
    "pipecat": Rules(0.7, 6, 0.7, 6, LONGEST_HEAD_START),
    "livekit": Rules(0.5, 2, 0.35, 8),
}


def _windows(audio: bytes, rate: int) -> Iterator[bytes]:
    size = 2 * round(rate * WINDOW_SECONDS)
    return (audio[at : at + size] for at in range(0, len(audio) - size + 1, size))


def _rows(values: list[list[float]]) -> Rows:
    room = max(rules.end_windows for rules in RULES.values())
    rows = np.full((len(values), max(map(len, values)) + room), -np.inf, np.float32)
    for row, own in zip(rows, values, strict=True):
        row[: len(own)] = own
    return rows


def log_odds(model: Model, calls: CallSet, rate: int) -> Rows:
    return _rows(
        [
            list(map(WindowScorer(model, rate).push, _windows(call.heard_at(rate), rate)))
            for call in calls.calls
        ]
    )


def loud_enough(calls: CallSet, rate: int) -> NDArray[np.bool_]:
    """Pipecat takes no window for speech unless it passes this test too."""

    def volumes(audio: bytes) -> Iterator[float]:
        analyzer = StapesVADAnalyzer()
        analyzer.set_sample_rate(rate)
        for window in _windows(audio, rate):
            analyzer._prev_volume = analyzer._get_smoothed_volume(window)
            yield analyzer._prev_volume

    rows = _rows([list(volumes(call.heard_at(rate))) for call in calls.calls])
    return rows >= VADParams().min_volume


def levels(host: Host, scores: Rows, fall: float, caution: float) -> Rows:
    """The log-odds that ``Confidence`` gives before its shift, for all calls at once."""
    low, high = DOUBTFUL_LOG_ODDS
    result = np.empty_like(scores.T, order="C")
    previous = held = np.full(len(scores), LOWEST_LOG_ODDS, np.float32)
    hints = np.zeros_like(held)
    doubts = deque([hints], DOUBT_LAG + 1)
    for at, column in enumerate(scores.T):
        held, previous = np.maximum(held - fall, np.minimum(column, previous)), column
        level = np.maximum(column, held)
        mapped = level - caution * doubts[0]
        hints = (hints + 1) * (mapped > HINT_LOG_ODDS)
        result[at] = mapped + HEAD_START_LOG_ODDS * (
            (hints > 0) & (hints <= RULES[host].head_start)
        )
        doubt = np.maximum(column - low, 0) * (level < high)
        doubts.append(doubts[-1] + DOUBT_RATE * (doubt - doubts[-1]))
    return np.where(np.isfinite(scores), result.T, -np.inf)


def rehearse(host: Host, level: Rows, shifts: Sequence[float]) -> Iterator[Announced]:
    """The turns for each shift."""
    rules, flat = RULES[host], level.ravel()
    lowest = reduce(np.minimum, (np.roll(flat, back) for back in range(rules.start_windows)))
    highest = reduce(np.maximum, (np.roll(flat, back) for back in range(rules.end_windows)))
    for shift in shifts:
        may_start = _rising(lowest >= np.float32(logit(rules.start_score) - shift))
        may_end = _rising(highest < np.float32(logit(rules.end_score) - shift))
        ends, first = np.unique(np.searchsorted(may_end, may_start), return_index=True)
        call, window = np.divmod(np.stack([may_start[first], may_end[ends]], 1), level.shape[1])
        yield call * CALL_SPACING + (window + 1) * WINDOW_SECONDS


def _rising(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(flags[1:] > flags[:-1]) + 1
