"""Losses. Each is a module that wraps the network it trains and maps a batch to one number."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stapes.model_file.layers import LOGIT_SCALE
from stapes.model_file.weights import FloatModel
from stapes.training.examples import TEACHER_ONLY
from stapes.training.loop.rows import Batch
from stapes.training.network.modules import LIVE, SETTLED, Scoring
from stapes.training.network.simulation import SimulatedModel
from stapes.training.settings import Angle, Training
from stapes.training.stages.quantise import Reals

_ONSET_SAMPLES = 1536
_SEGMENT_SAMPLES = 2048
"""About the shortest sound that gives a segment."""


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
        if weight := self.settings.false_segment_weight:
            loss = loss + weight * self._false_segments(outputs[..., SETTLED], batch)
        return loss

    def _false_segments(self, logits: Tensor, batch: Batch) -> Tensor:
        """The loss of the most speech-like stretch in each scene that has no speech."""
        steps = max(1, _SEGMENT_SAMPLES // self.network.frontend.step_samples)
        stretches = functional.avg_pool1d(logits[:, None], min(steps, logits.shape[1]), 1)
        return (functional.softplus(stretches.amax(2)) * batch.negative).mean()

    def _task_loss(self, outputs: Tensor, output: int, batch: Batch) -> Tensor:
        settings, logits = self.settings, outputs[..., output]
        smoothing = settings.label_smoothing
        targets = batch.targets * (1 - smoothing) + smoothing / 2 if smoothing else batch.targets
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        if batch.teacher is not None:
            divergence = _divergence(batch.teacher[..., output], logits, settings.temperature)
            mixed = torch.lerp(losses, divergence, settings.teacher_weight)
            losses = torch.where(batch.targets == TEACHER_ONLY, divergence, mixed)
        # A lone window has no onset, and a settled output is never late for one.
        if settings.onset_weight and logits.shape[1] > 1 and output == LIVE:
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


def _onsets(targets: Tensor, steps: int) -> Tensor:
    """Near 1 where the target is high now and was low a few steps ago."""
    earlier = functional.pad(targets, (steps, 0))[:, :-steps]
    return targets * (targets - earlier).relu()


def _divergence(teacher: Tensor, student: Tensor, temperature: float) -> Tensor:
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
        *_, features, output = self._tensors(batch.features)
        directions = functional.normalize(features * self.scale, dim=-1, eps=1e-3)
        other, speech = (directions @ self.prototypes.T).unbind(-1)
        losses = torch.lerp(self._pull(other, speech), self._pull(speech, other), batch.targets)
        loss = self._weighted_mean(losses, batch)
        if self.angle.task_weight:
            loss = loss + self.angle.task_weight * self._task_loss(
                output * LOGIT_SCALE, LIVE, batch
            )
        return loss

    def _pull(self, own: Tensor, other: Tensor) -> Tensor:
        return 1 - own + self.angle.repel_weight * (self.angle.margin + other - own).relu()
