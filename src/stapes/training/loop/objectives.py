"""Losses. Each is a module that wraps the network it trains and maps a batch to one number."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stapes.model_file.layers import LOGIT_SCALE
from stapes.model_file.weights import FloatModel
from stapes.training.examples import TEACHER_ONLY
from stapes.training.loop.rows import Batch
from stapes.training.network.modules import LIVE, SECOND_LOOK, SETTLED, Scoring, output
from stapes.training.network.simulation import SimulatedModel
from stapes.training.settings import Angle, Training
from stapes.training.stages.quantise import Reals

_ONSET_SAMPLES = 1536
_SEGMENT_SAMPLES = 2048
"""About the shortest sound that gives a segment."""
_SPREAD_SAMPLES = 1536
"""The second look calls a step speech if there is any this near, so that a short word has time
to gather evidence."""
_EASY_WEIGHT = 0.25
_ALONE_SAMPLES = 14_336
"""A word stands alone if there is little speech this far before and after it."""


class Objective(nn.Module):
    """Cross-entropy against the targets, mixed with the KL divergence from a teacher."""

    def __init__(self, network: Scoring, settings: Training) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self._onset_steps = max(1, _ONSET_SAMPLES // network.frontend.step_samples)

    def forward(self, batch: Batch) -> Tensor:
        outputs = self.network.aligned(batch.features)
        loss = self._task_loss(outputs, LIVE, batch)
        if self.network.settled_steps:
            loss = loss + self.settings.settled_weight * self._task_loss(outputs, SETTLED, batch)
        if self.network.second_look_steps:
            loss = loss + self.settings.second_look_weight * self._second_look(outputs, batch)
        if weight := self.settings.false_segment_weight:
            for late in outputs.unbind(-1)[SETTLED:] or outputs.unbind(-1):
                loss = loss + weight * self._false_segments(late, batch)
        return loss

    def _second_look(self, outputs: Tensor, batch: Batch) -> Tensor:
        """It is only asked about what the settled output flags, so those steps count most."""
        reach = _SPREAD_SAMPLES // self.network.frontend.step_samples

        def spread(values: Tensor) -> Tensor:
            return functional.max_pool1d(values[:, None], 2 * reach + 1, 1, reach)[:, 0]

        losses = self._losses(outputs, SECOND_LOOK, spread(batch.targets), batch)
        losses = losses * self._for_words(spread(_speech(batch)))
        flagged = spread(outputs[..., SETTLED].detach()).sigmoid()
        weights = _EASY_WEIGHT + flagged
        return (losses * weights)[:, : -self.network.second_look_steps].mean()

    def _for_words(self, speech: Tensor) -> Tensor | float:
        """Weights that lift speech with little other speech near it, which has few steps."""
        if not self.settings.word_weight:
            return 1.0
        reach = _ALONE_SAMPLES // self.network.frontend.step_samples
        totals = functional.pad(speech, (reach + 1, reach)).cumsum(1)
        near = (totals[:, 2 * reach + 1 :] - totals[:, : -2 * reach - 1]) / (2 * reach + 1)
        return 1 + self.settings.word_weight * speech * (1 - 2 * near).relu()

    def _false_segments(self, logits: Tensor, batch: Batch) -> Tensor:
        """The loss of the most speech-like stretch in each scene that has no speech."""
        steps = max(1, _SEGMENT_SAMPLES // self.network.frontend.step_samples)
        stretches = functional.avg_pool1d(logits[:, None], min(steps, logits.shape[1]), 1)
        return (functional.softplus(stretches.amax(2)) * batch.negative).mean()

    def _losses(self, outputs: Tensor, which: int, targets: Tensor, batch: Batch) -> Tensor:
        settings, logits = self.settings, outputs[..., which]
        if smoothing := settings.label_smoothing:
            targets = targets * (1 - smoothing) + smoothing / 2
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        if batch.teacher is not None:
            lacking = which == SECOND_LOOK and batch.teacher.shape[-1] <= SECOND_LOOK
            gap = divergence(output(batch.teacher, which), logits, settings.temperature)
            mixed = torch.lerp(losses, gap, 0.0 if lacking else settings.teacher_weight)
            losses = torch.where(batch.targets == TEACHER_ONLY, gap, mixed)
        return losses

    def _task_loss(self, outputs: Tensor, which: int, batch: Batch) -> Tensor:
        settings, logits = self.settings, outputs[..., which]
        losses = self._losses(outputs, which, batch.targets, batch)
        if which == SETTLED:
            losses = losses * self._for_words(_speech(batch))
        # A lone window has no onset, and a settled output is never late for one.
        if settings.onset_weight and logits.shape[1] > 1 and which == LIVE:
            onsets = _onsets(batch.targets.relu(), self._onset_steps)
            losses = losses * (1 + settings.onset_weight * onsets)
        loss = self._weighted_mean(losses, batch)
        if settings.hard_negative_weight:
            alarms = (functional.softplus(logits) * batch.negative).flatten()
            worst = alarms.topk(max(1, round(len(alarms) * settings.hard_negative_share))).values
            loss = loss + settings.hard_negative_weight * worst.mean()
        return loss

    def _weighted_mean(self, losses: Tensor, batch: Batch) -> Tensor:
        extra = self.settings.negative_weight - 1
        return (losses * (1 + extra * batch.negative) if extra else losses).mean()


def _speech(batch: Batch) -> Tensor:
    """The targets, with the teacher's opinion where the truth is unknown."""
    if batch.teacher is None:
        return batch.targets
    opinion = output(batch.teacher, SETTLED).sigmoid()
    return torch.where(batch.targets == TEACHER_ONLY, opinion, batch.targets)


def _onsets(targets: Tensor, steps: int) -> Tensor:
    """Near 1 where the target is high now and was low a few steps ago."""
    earlier = functional.pad(targets, (steps, 0))[:, :-steps]
    return targets * (targets - earlier).relu()


def divergence(teacher: Tensor, student: Tensor, temperature: float) -> Tensor:
    """KL(teacher, student) of the softened scores, scaled to keep the size of its gradient."""
    teacher, student = teacher / temperature, student / temperature
    gap = functional.softplus(student) - functional.softplus(teacher)
    return (gap - teacher.sigmoid() * (student - teacher)) * temperature**2


class AngleObjective(Objective):
    """Turn the quantised backbone's features toward their class's row of the float classifier.

    For features f of class y, with ``own = cos(f, w[y])`` and ``other = cos(f, w[1 - y])``::

        loss = 1 - own + repel_weight * max(0, margin + other - own) + task_weight * cross-entropy

    A soft target mixes the two classes' losses. A one-row classifier ``w`` has prototypes -w and w.
    """

    prototypes: Tensor
    scale: Tensor

    def __init__(
        self,
        network: SimulatedModel,
        settings: Training,
        angle: Angle,
        source: FloatModel,
        scale: Reals,
    ) -> None:
        """``scale`` is the real value of one code of each feature."""
        super().__init__(network, settings)
        self.angle, self._tensors = angle, network.tensors
        network.layers[-1].requires_grad_(False)
        rows = torch.tensor(source.state[f"layers.{len(source.layers) - 1}.conv.weight"]).flatten(1)
        rows = rows[:1] if source.settled_steps else rows
        rows = rows if len(rows) == 2 else torch.cat([-rows, rows])
        self.register_buffer("prototypes", functional.normalize(rows, dim=1))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, batch: Batch) -> Tensor:
        *_, features, codes = self._tensors(batch.features)
        directions = functional.normalize(features * self.scale, dim=-1, eps=1e-3)
        other, speech = (directions @ self.prototypes.T).unbind(-1)
        losses = torch.lerp(self._pull(other, speech), self._pull(speech, other), batch.targets)
        loss = self._weighted_mean(losses, batch)
        if self.angle.task_weight:
            loss = loss + self.angle.task_weight * self._task_loss(codes * LOGIT_SCALE, LIVE, batch)
        return loss

    def _pull(self, own: Tensor, other: Tensor) -> Tensor:
        return 1 - own + self.angle.repel_weight * (self.angle.margin + other - own).relu()
