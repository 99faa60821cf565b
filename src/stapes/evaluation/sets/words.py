"""Ways to present a clip of one short word, each of which should give a segment."""

import numpy as np

from stapes.degradations import Samples, Transform
from stapes.model_file.layers import SAMPLE_RATE

QUIET_RMS = 3
"""In 16-bit steps: about -80 dBFS, below the background of any recorded word."""
BETWEEN_HISS = "between hiss"
"""The placement of Single words found. From sample 0, words are much easier."""


def _placed(before_seconds: float, after_seconds: float, rms: float) -> Transform:
    quiet = np.rint(np.random.default_rng(0).normal(0, rms, SAMPLE_RATE)).astype(np.int16)
    before, after = (quiet[: round(span * SAMPLE_RATE)] for span in (before_seconds, after_seconds))

    def place(word: Samples) -> Samples:
        return np.concatenate([before, word, after])

    return place


PLACEMENTS: dict[str, Transform] = {
    BETWEEN_HISS: _placed(1, 1, QUIET_RMS),
    "after quiet": _placed(1, 0.5, QUIET_RMS),
    "after silence": _placed(1, 0.5, 0),
    "from sample 0": _placed(0, 0.5, QUIET_RMS),
    "clip alone": _placed(0, 0, 0),
}
