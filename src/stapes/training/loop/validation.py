"""Scoring a network on held-out rows, and refusing one that has collapsed."""

from typing import SupportsFloat

import numpy as np
import torch
from torch import Tensor

from stapes.errors import StapesError
from stapes.evaluation.measures.metrics import Curve
from stapes.training.loop.rows import Array, Rows
from stapes.training.network.modules import LIVE, SETTLED, Network, Scoring
from stapes.training.network.simulation import SimulatedModel


class CollapseError(StapesError):
    """A layer passes no information."""


def measure(network: Scoring, rows: Rows, device: torch.device) -> dict[str, float]:
    """Figures against the model labels. Those that need a missing class are left out.

    ``false_alarms`` is the share of decisions at or above 0.5 in scenes with no speech.
    """
    return score(rows.logits(network, device), rows)


def score(outputs: Array, rows: Rows) -> dict[str, float]:
    """The figures of :func:`measure`, from outputs that are already at hand."""
    figures = _score(outputs[..., LIVE], rows)
    if outputs.shape[-1] > 1:
        figures |= {f"settled_{k}": v for k, v in _score(outputs[..., SETTLED], rows).items()}
    return figures


def _score(logits: Array, rows: Rows) -> dict[str, float]:
    speech, negative = rows.labels > 0, rows.negative[:, 0]
    losses = np.logaddexp(0, logits) - logits * rows.targets
    scores: dict[str, SupportsFloat] = {"loss": np.mean(losses, dtype=np.float64)}
    if speech.any() and not speech.all():
        curve = Curve.from_scores(speech.ravel(), logits.ravel())
        scores["auc"] = curve.auc()
        scores["fpr_at_95_recall"] = curve.fpr_at_recall(0.95)
        scores["recall"] = np.mean(logits[speech] >= 0)
    if not speech.all():
        scores["false_positives"] = np.mean(logits[~speech] >= 0)
    if negative.any():
        scores["false_alarms"] = np.mean(logits[negative] >= 0)
    return {name: round(float(value), 6) for name, value in scores.items()}


@torch.no_grad()
def check_alive(network: Network | SimulatedModel, features: Tensor) -> None:
    """Raise :class:`CollapseError` if some layer gives every row of ``features`` one output."""
    for index, values in enumerate(network.cpu().eval().tensors(features)[1:]):
        if not (values.amax(0) - values.amin(0)).max() > 1e-6:
            raise CollapseError(
                f"layer {index} has collapsed: its output no longer depends on the audio;"
                " try a larger budget, a lower learning rate or another seed"
            )
