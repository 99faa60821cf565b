"""Measures of how well scores separate speech from the rest.

>>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
0.75

A frame is flagged when its score is at or above the threshold. Equal scores move together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stapes.errors import StapesError

TARGET_RECALL = 0.95


@dataclass(frozen=True)
class Curve:
    """The speech and other frames flagged at each threshold, from the highest one down."""

    thresholds: NDArray[np.float64]
    hits: NDArray[np.float64]
    false_alarms: NDArray[np.float64]

    @classmethod
    def from_scores(cls, labels: ArrayLike, scores: ArrayLike) -> Self:
        """Make the curve of binary labels, which must hold both classes."""
        speech, values = np.asarray(labels, dtype=bool), np.asarray(scores)
        if speech.shape != values.shape:
            raise StapesError(f"{speech.shape} labels do not match {values.shape} scores")
        if not np.isfinite(values).all():
            raise StapesError("scores must be finite")
        if speech.all() or not speech.any():
            raise StapesError("a ROC curve needs both speech and non-speech")
        thresholds = np.unique(values)[::-1]

        def flagged(group: NDArray[np.float64]) -> NDArray[np.float64]:
            return len(group) - np.searchsorted(np.sort(group), thresholds).astype(np.float64)

        return cls(thresholds.astype(np.float64), flagged(values[speech]), flagged(values[~speech]))

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits / float(self.hits[-1])

    @property
    def false_positive_rate(self) -> NDArray[np.float64]:
        return self.false_alarms / float(self.false_alarms[-1])

    @property
    def f1(self) -> NDArray[np.float64]:
        return 2 * self.hits / (self.hits + self.false_alarms + float(self.hits[-1]))

    def auc(self) -> float:
        return float(np.trapezoid(np.r_[0, self.recall], np.r_[0, self.false_positive_rate]))

    def best_f1(self) -> float:
        return float(self.f1.max())

    def fpr_at_recall(self, recall: float = TARGET_RECALL) -> float:
        """The false-positive rate at the highest threshold that reaches ``recall``."""
        return float(self.false_positive_rate[np.searchsorted(self.recall, recall)])

    def threshold_at_recall(self, recall: float) -> float:
        """The highest threshold that reaches ``recall``."""
        return float(self.thresholds[np.searchsorted(self.recall, recall)])


def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a speech frame outscores another frame, a tie counting as half."""
    return Curve.from_scores(labels, scores).auc()
