"""How well segments match the labels: in time, and at their boundaries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.protocol import Label, Truth
from stapes.labels.grid import FRAMES_PER_SECOND, on_grid, runs

SHORTEST_PAUSE_FRAMES = 40
"""Segmenters bridge short pauses on purpose, so only those of 0.4 s or more have boundaries."""
LARGEST_BOUNDARY_ERROR_MS = 1000
"""A labelled boundary with none of its kind this near counts as this far off."""


@dataclass(frozen=True)
class SegmentMatch:
    """One recording's frames: speech inside and outside the segments, and the rest likewise."""

    found: int
    missed: int
    false: int
    rejected: int
    start_errors_ms: NDArray[np.float64]
    """For each labelled start, how far off the nearest segment's start is."""
    end_errors_ms: NDArray[np.float64]

    @classmethod
    def of(cls, truth: Truth, segments: Iterable[tuple[float, float]]) -> Self:
        inside = on_grid(segments, len(truth))
        speech, others = truth > Label.NO_SPEECH, truth == Label.NO_SPEECH
        starts, ends = runs(inside).T
        pauses = runs(others)
        first, beyond = pauses[np.diff(pauses).ravel() >= SHORTEST_PAUSE_FRAMES].T
        speech_or_edge = np.r_[speech, False]  # either edge of the recording indexes the last
        return cls(
            found=int((speech & inside).sum()),
            missed=int((speech & ~inside).sum()),
            false=int((others & inside).sum()),
            rejected=int((others & ~inside).sum()),
            start_errors_ms=_errors_ms(beyond[speech_or_edge[beyond]], starts),
            end_errors_ms=_errors_ms(first[speech_or_edge[first - 1]], ends),
        )


def _errors_ms(labelled: NDArray[np.intp], found: NDArray[np.intp]) -> NDArray[np.float64]:
    candidates = np.r_[-np.inf, found, np.inf]
    following = np.searchsorted(candidates, labelled)
    frames = np.minimum(candidates[following] - labelled, labelled - candidates[following - 1])
    errors: NDArray[np.float64] = frames * 1000 / FRAMES_PER_SECOND
    return np.minimum(errors, LARGEST_BOUNDARY_ERROR_MS)
