"""The 10 ms grid on which labels lie, in training and in evaluation."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stapes.model_file.layers import SAMPLE_RATE

FRAME_SAMPLES = 160
FRAMES_PER_SECOND = SAMPLE_RATE // FRAME_SAMPLES


def runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The (first frame, frame after the last) of each stretch of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def frames_in(start: float, end: float, frame_samples: int = FRAME_SAMPLES) -> slice:
    """The frames whose centres lie in [start, end) seconds, taken to the nearest sample."""
    before_centres = (frame_samples // 2 - round(time * SAMPLE_RATE) for time in (start, end))
    return slice(*(max(0, -(samples // frame_samples)) for samples in before_centres))


def on_grid(
    spans: Iterable[tuple[float, float]], frames: int, frame_samples: int = FRAME_SAMPLES
) -> NDArray[np.bool_]:
    """Whether each frame's centre lies in one of the spans."""
    covered = np.zeros(frames, bool)
    for span in spans:
        covered[frames_in(*span, frame_samples)] = True
    return covered
