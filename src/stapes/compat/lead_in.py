"""Scoring for hosts that want an answer about each chunk as they hand it over."""

import math
from typing import Any

from numpy.typing import NDArray

from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

_LEAD_IN_SECONDS = 0.004
"""The most that the resampler holds back."""


def live_scorer(model: Model, rate: int, first: NDArray[Any]) -> Scorer:
    """A scorer for audio that begins with ``first``.

    The resampler would keep each chunk's last step waiting for the next chunk. A short lead-in
    makes the steps end that much sooner, so that a call tells of its own chunk.
    """
    scorer = Scorer(model, sample_rate=rate, channels=1)
    if scorer.sample_rate != SAMPLE_RATE:
        scorer.push_codes(first[:1].repeat(math.ceil(_LEAD_IN_SECONDS * rate)))
    return scorer
