"""A model's settled output, moved back to the audio that it describes. It is not causal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.detection import probabilities
from stapes.evaluation.protocol import LATER_AUDIO, Scores
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE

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
        self._model = model
        self._blocks = [np.empty(0, np.int16)]

    def push(self, block: NDArray[np.int16]) -> None:
        self._blocks.append(block)

    def finish(self) -> Scores:
        """Every score. The last is held over any audio after the last whole step."""
        step = self._model.step_samples
        audio = np.concatenate(self._blocks)
        steps = probabilities(audio, SAMPLE_RATE, model=self._model).values
        if len(audio) % step:
            steps = np.append(steps, steps[-1] if len(steps) else np.float32(0))
        return Scores(steps, step, step)
