"""The outputs that ``detect`` segments. They have heard later audio, so they are not causal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.detection import Probabilities, finish_recording
from stapes.evaluation.protocol import LATER_AUDIO, Scores
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer
from stapes.segments import to_samples

SETTLED_SUFFIX = "-settled"


@dataclass(frozen=True)
class SettledOutput:
    """A model whose frames are judged by its settled output, and not by its live one."""

    name: str
    model: Model
    ours = True

    @property
    def protocol(self) -> str:
        late = self.model.settled_steps * self.model.step_samples
        return f"{LATER_AUDIO}, {late * 1000 / SAMPLE_RATE:g} ms"


class SettledRun:
    """What ``stapes.probabilities`` gives, for a recording that arrives in blocks."""

    def __init__(self, model: Model) -> None:
        self._scorer = Scorer(model, sample_rate=SAMPLE_RATE)
        self._codes = bytearray()

    def push(self, block: NDArray[np.int16]) -> None:
        self._codes += self._scorer.look_codes(block)

    def finish(self) -> Probabilities:
        return finish_recording(self._scorer, bytes(self._codes))


def settled_scores(found: Probabilities) -> Scores:
    """The last score is held over any audio after the last whole step."""
    steps, step = found.values, to_samples(found.step_seconds)
    if found.tail_samples:
        steps = np.append(steps, steps[-1] if len(steps) else np.float32(0))
    return Scores(steps, step, step)
