"""Taking back part of a fine-tuning, where the whole of it would cost single words."""

from dataclasses import replace

import numpy as np
import torch

from stapes.model_file.weights import FloatModel
from stapes.training.network.modules import Network
from stapes.training.segmenting import Hearing, Rule
from stapes.training.word_test import word_test

_SHARES = (1.0, 0.85, 0.7, 0.55, 0.45, 0.35, 0.25, 0.15, 0.0)


def temper(
    start: FloatModel, tuned: FloatModel, words_lost: float, device: torch.device
) -> tuple[FloatModel, float]:
    """The blend nearest to ``tuned`` that loses at most that share of words, and how near it is."""
    rows = word_test(start.frontend)

    def found(model: FloatModel) -> float:
        logits = rows.logits(Network.from_model(model), device)
        return Hearing(model, logits, rows).outcome(Rule.of(model)).turns_found

    least = found(start) - words_lost
    for share in _SHARES:
        state = {
            name: old + np.float32(share) * (tuned.state[name] - old)
            for name, old in start.state.items()
        }
        if found(blend := replace(tuned, state=state)) >= least:
            break
    return blend, share
