"""The loss of fine-tuning: keep the old answers, except where the labels contradict them.

A loss that follows the labels alone forgets all that a few minutes of audio do not show. And one
peak is enough to start a segment, so peaks count apart from the steps around them.
"""

import torch
from torch import Tensor
from torch.nn import functional

from stapes.training.examples import TEACHER_ONLY
from stapes.training.loop.objectives import Objective, divergence
from stapes.training.loop.rows import Batch
from stapes.training.network.modules import SETTLED

_STEP_SAMPLES = 512
"""Reaches are in steps of this length, whatever the model's own."""
_SOUND_REACH, _EDGE_REACH, _PEAK_REACH = 1, 4, 12
_HIGHEST_NOISE, _LOWEST_SPEECH = -2.0, 0.5
"""An old logit beyond these is corrected to them."""
_SURE = 2.0
"""A higher logit may fall to this one for free."""
_WORD_WEIGHT, _SPEECH_WEIGHT = 35.0, 4.0
_LAST_WEIGHT = 3.0
"""Of the latest output, which has the last word, beside 1 for a settled one before it."""


class Correction(Objective):
    """The teacher is the model as it was. Tensors here are (rows, outputs, steps)."""

    def forward(self, batch: Batch) -> Tensor:
        assert batch.teacher is not None
        new, old = self.network.aligned(batch.features).mT, batch.teacher.mT
        labels = batch.targets[:, None]
        speech, possible = labels > 0.5, ((labels > 0.2) | (labels == TEACHER_ONLY)).float()
        near, within_reach = (self._highest(possible, r) for r in (_EDGE_REACH, _PEAK_REACH))

        wanted = torch.where(speech, old.clamp(min=_LOWEST_SPEECH), old)
        wanted = torch.where(near > 0, wanted, old.clamp(max=_HIGHEST_NOISE))
        steps = divergence(wanted, new, self.settings.temperature)
        steps = steps + _SPEECH_WEIGHT * _shortfall(new, old) * (old > 0) * near

        new, old = self._sounds(new), self._sounds(old)
        false = functional.softplus(new + 0.5) * self._peaks(new) * (1 - within_reach)
        words = self._peaks(torch.where(speech, old, -torch.inf)) * speech
        lost = _shortfall(self._highest(new, _EDGE_REACH + _SOUND_REACH), old) * words
        peaks = (self.settings.false_segment_weight * false + _WORD_WEIGHT * lost).mean((0, 2))
        weighed = (peaks[0] + _LAST_WEIGHT * peaks[-1]) / (1 + _LAST_WEIGHT)
        return steps.mean() + weighed * _STEP_SAMPLES / self.network.frontend.step_samples

    def _window(self, reach: int) -> tuple[int, int, int]:
        """The size, stride and padding of a pool that reaches so far each way."""
        steps = reach * _STEP_SAMPLES // self.network.frontend.step_samples
        return 2 * steps + 1, 1, steps

    def _highest(self, values: Tensor, reach: int) -> Tensor:
        return functional.max_pool1d(values, *self._window(reach))

    def _peaks(self, values: Tensor) -> Tensor:
        return values.detach() >= self._highest(values.detach(), _PEAK_REACH)

    def _sounds(self, logits: Tensor) -> Tensor:
        """The outputs that make segments, smoothed over the shortest sound that gives one."""
        late = logits[:, min(SETTLED, logits.shape[1] - 1) :]
        return functional.avg_pool1d(late, *self._window(_SOUND_REACH))


def _shortfall(new: Tensor, old: Tensor) -> Tensor:
    """A smooth hinge on how far a logit has fallen."""
    return functional.softplus(old.clamp(max=_SURE) - new - 0.5, beta=2)
