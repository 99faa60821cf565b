"""95% intervals from resampling whole files, since frames of one file are far from independent.

Every detector meets the same resamples, so a difference between two is paired. So do two sets
whose files have the same names, such as a set and its noisy copy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stapes.evaluation.measures.metrics import TARGET_RECALL

RESAMPLES = 1000
FEWEST_FILES = 3
SCORE_BINS = 1024
"""Resamples are measured on scores in this many bins of equal count. Values never are."""
_BATCH = 100

Pair = tuple[NDArray[np.bool_], NDArray[np.float32]]
"""One file's labels and scores."""


@dataclass(frozen=True)
class Estimate:
    """A value, and what it was in each resample: NaN where a resample lacked a class."""

    value: float
    resamples: NDArray[np.float64] | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.resamples is None or np.isnan(self.resamples).all():
            return None
        low, high = np.nanpercentile(self.resamples, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: Self) -> "Estimate":
        if self.resamples is None or other.resamples is None:
            return Estimate(self.value - other.value)
        return Estimate(self.value - other.value, self.resamples - other.resamples)

    @classmethod
    def mean(cls, estimates: Sequence[Self]) -> Self:
        value = float(np.mean([estimate.value for estimate in estimates]))
        resamples = [each.resamples for each in estimates if each.resamples is not None]
        return cls(value, np.mean(resamples, axis=0) if len(resamples) == len(estimates) else None)


class Bootstrap:
    """The resamples of one group of files."""

    def __init__(self, names: Sequence[str], seed: int) -> None:
        self._files = len(names)
        self._seed = (seed, crc32("/".join(names).encode(errors="replace")))

    def ratio(self, counts: Sequence[float], totals: Sequence[float]) -> Estimate:
        """The sum of each file's count over the sum of each file's total."""
        value = float(sum(counts) / sum(totals))
        if self._files < FEWEST_FILES:
            return Estimate(value)
        files = np.column_stack([counts, totals])
        count_sums, total_sums = np.vstack([weights @ files for weights in self._draws()]).T
        with np.errstate(invalid="ignore"):
            return Estimate(value, count_sums / total_sums)

    def curves(self, files: Sequence[Pair]) -> Sequence[NDArray[np.float64] | None]:
        """The AUC, the best F1 and the false-positive rate at the target recall, per resample."""
        if self._files < FEWEST_FILES:
            return None, None, None
        counts = _histograms(files)
        return list(np.hstack([_measures(weights @ counts) for weights in self._draws()]))

    def _draws(self) -> Iterator[NDArray[np.float64]]:
        """How often each file is drawn, for a batch of resamples at a time."""
        random = np.random.default_rng(self._seed)
        chances = np.full(self._files, 1 / self._files)
        for _ in range(RESAMPLES // _BATCH):
            yield random.multinomial(self._files, chances, _BATCH).astype(np.float64)


def _histograms(files: Sequence[Pair]) -> Any:
    """Sparse (files, 2 * bins): non-speech counts from the top score down, then speech counts."""
    ordered = np.sort(np.concatenate([scores for _, scores in files]))
    edges = np.unique(ordered[np.linspace(0, len(ordered) - 1, SCORE_BINS).astype(int)])
    columns, counts = [], []
    for speech, scores in files:
        places = len(edges) - np.searchsorted(edges, scores, side="right") + len(edges) * speech
        histogram = np.bincount(places)
        columns.append(np.flatnonzero(histogram))
        counts.append(histogram[columns[-1]])
    starts = np.cumsum([0, *map(len, columns)])
    contents = (np.concatenate(counts, dtype=np.float64), np.concatenate(columns), starts)
    return sparse.csr_array(contents, shape=(len(files), 2 * len(edges)))


def _measures(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    others, speech = np.hsplit(np.ascontiguousarray(counts), 2)
    false_alarms, hits = others.cumsum(axis=1), speech.cumsum(axis=1)
    negatives, positives = false_alarms[:, -1], hits[:, -1]
    with np.errstate(invalid="ignore"):
        auc = (others * (hits - speech / 2)).sum(axis=1) / (positives * negatives)
        f1 = (2 * hits / (hits + false_alarms + positives[:, None])).max(axis=1)
        reached = (hits / positives[:, None] >= TARGET_RECALL).argmax(axis=1)
        rate = false_alarms[np.arange(len(counts)), reached] / negatives
    return np.where(np.isnan(auc), np.nan, [auc, f1, rate])
