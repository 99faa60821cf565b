"""A model's settled output, moved back to the audio that it describes. It is not causal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.protocol import LATER_AUDIO, Scores
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

SETTLED_SUFFIX = "-settled"


@dataclass(frozen=True)
class SettledOutput:
    name: str
    model: Model
    ours = True

    @property
    def protocol(self) -> str:
        late = self.model.settled_steps * self.model.step_samples
        return f"{LATER_AUDIO}, {late * 1000 / SAMPLE_RATE:g} ms"


class SettledRun:
    """The settled output over one recording, as ``detect`` segments it."""

    def __init__(self, model: Model) -> None:
        self._scorer = Scorer(model)
        self._scores: list[NDArray[np.float32]] = []
        self._samples = 0

    def push(self, block: NDArray[np.int16]) -> None:
        self._scores.append(self._scorer.push_settled(block))
        self._samples += len(block)

    def finish(self) -> Scores:
        """Every score. The last is held over any audio after the last whole step."""
        step = self._scorer.model.step_samples
        steps = np.concatenate([*self._scores, self._scorer.flush_settled()])
        if self._samples % step:
            steps = np.append(steps, steps[-1] if len(steps) else np.float32(0))
        return Scores(steps, step, step)
