"""What the engine's segmenter makes of a network's outputs on held-out scenes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stapes.corpus.labellers import close_pauses
from stapes.labels.grid import runs
from stapes.model_file.layers import SAMPLE_RATE
from stapes.model_file.weights import FloatModel
from stapes.segments import SecondLook, SegmenterSettings, announced_segments
from stapes.training.loop.rows import Array, Rows
from stapes.training.network.modules import SECOND_LOOK, SETTLED, output

_GAP_SAMPLES = SAMPLE_RATE
"""Silence between scenes, so that no segment runs from one into the next."""
_PAUSE_SAMPLES = SAMPLE_RATE * 3 // 10
"""A shorter pause does not part two words or turns."""


class Rule(NamedTuple):
    """What the segmenter asks of a sound before it calls it speech."""

    min_evidence: float = 0.0
    second_look_weight: int = 1
    second_look_shift: float = 0.0

    @classmethod
    def of(cls, model: FloatModel) -> "Rule":
        return cls(model.min_evidence, model.second_look_weight)


@dataclass(frozen=True)
class Outcome:
    """Figures at the segmenter's defaults, against the scenes' labels."""

    false_segments: int
    """Those that touch no speech."""
    found: NDArray[np.bool_]
    """For each word or turn, whether a segment touches it."""
    speech_kept: float
    start_delay: float
    """Median seconds from the start of a turn until the segmenter tells of it."""

    @property
    def turns_found(self) -> float:
        return float(self.found.mean()) if len(self.found) else 0.0


class Hearing:
    """One model's outputs on some scenes, which can be segmented by any rule."""

    def __init__(self, model: FloatModel, logits: Array, rows: Rows) -> None:
        self._model, self._step = model, model.frontend.step_samples

        def joined(values: Array, between: float) -> Array:
            gap = (0, 0), (0, _GAP_SAMPLES // self._step)
            scenes = values.reshape(-1, rows.scene_steps)
            return np.pad(scenes, gap, constant_values=between).ravel()

        self._settled = expit(joined(output(logits, SETTLED), -8))
        self._look = joined(output(logits, SECOND_LOOK), -8)
        self._speech = joined(rows.labels, 0) > 0
        self._turns = runs(close_pauses(self._speech, _PAUSE_SAMPLES // self._step))

    def _segments(self, rule: Rule) -> NDArray[np.int64]:
        """A row for each: its first step, the step after its last, and the one that told of it."""
        model, look = self._model, None
        if model.second_look_steps:
            lag = model.second_look_steps - model.settled_steps
            values = expit(self._look + np.float32(rule.second_look_shift))
            look = SecondLook(values, lag, rule.second_look_weight)
        settings = SegmenterSettings(min_evidence=rule.min_evidence)
        found = announced_segments(self._settled, self._step, settings, second_look=look)
        rate = SAMPLE_RATE / self._step
        rows = [(start * rate, end * rate, told) for (start, end), told in found]
        return np.asarray(np.rint(np.reshape(rows, (-1, 3))), np.int64)

    def outcome(self, rule: Rule) -> Outcome:
        starts, ends, told = self._segments(rule).T
        spoken = np.r_[0, np.cumsum(self._speech)]
        kept = spoken[ends] - spoken[starts]
        first, last = self._turns.T
        nearest = np.searchsorted(ends, first, "right")
        found = np.r_[starts, len(spoken)][nearest] < last
        waits = told[nearest[found]] + 1 + self._model.settled_steps - first[found]
        waits = waits[waits > 0]  # the other turns began inside a segment
        return Outcome(
            int(np.sum(kept == 0)),
            found,
            float(kept.sum() / max(1, spoken[-1])),
            float(np.median(waits)) * self._step / SAMPLE_RATE if len(waits) else 0.0,
        )
