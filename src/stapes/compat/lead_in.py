"""Scoring for hosts that want an answer about each chunk as they hand it over."""

import math
from typing import Any

from numpy.typing import NDArray

from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

_LEAD_IN_SECONDS = 0.004
"""The most that the resampler holds back."""


def lead_in(first: NDArray[Any], rate: int) -> NDArray[Any]:
    """What to score before audio that begins with ``first``.

    The resampler would keep each chunk's last step waiting for the next chunk. A short lead-in
    makes the steps end that much sooner, so that a call tells of its own chunk.
    """
    return first[:1].repeat(0 if rate == SAMPLE_RATE else math.ceil(_LEAD_IN_SECONDS * rate))


def live_scorer(model: Model, rate: int, first: NDArray[Any], db: float | None = None) -> Scorer:
    """A scorer that has had its lead-in. ``db`` is its ``ignore_below_db``."""
    scorer = Scorer(model, sample_rate=rate, channels=1, ignore_below_db=db)
    scorer.push_codes(lead_in(first, scorer.sample_rate))
    return scorer


def checked_margin(model: Model, db: float | None, default: float) -> float | None:
    """A host's ``ignore_below_db``. A window model has no such setting, so its default is off."""
    if model.family == "window" and db == default:
        return None
    Scorer(model, sample_rate=SAMPLE_RATE, ignore_below_db=db)
    return db
