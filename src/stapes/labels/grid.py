"""The 10 ms grid on which labels lie, in training and in evaluation."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

FRAME_SAMPLES = 160


def runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The (first frame, frame after the last) of each stretch of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def on_grid(spans: Iterable[tuple[float, float]], frames: int) -> NDArray[np.bool_]:
    """Whether each frame's centre lies in one of the [start, end) spans, in seconds."""
    centres = (np.arange(frames) + 0.5) / 100
    covered = np.zeros(frames, bool)
    for span in spans:
        covered[slice(*np.searchsorted(centres, span))] = True
    return covered
