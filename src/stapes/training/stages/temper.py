"""Holding a fine-tuned model to the single words that it found before."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from stapes.model_file.weights import FloatModel
from stapes.training.network.modules import Network
from stapes.training.segmenting import Hearing, Rule
from stapes.training.stages.calibrate import shift_float
from stapes.training.word_test import word_test

_SHARES = [tenths / 10 for tenths in range(10, -1, -1)]
_SHIFTS = [eighths / 8 for eighths in range(-8, 0)]


class Tempered(NamedTuple):
    """The model, how much of the change it keeps, and what was added to its second look."""

    model: FloatModel
    share_kept: float
    second_look_shift: float


def temper(
    start: FloatModel, tuned: FloatModel, words_lost: float, device: torch.device
) -> Tempered:
    """Take back as much of the change as costs over ``words_lost`` of the words.

    Words newly found do not make up for those lost, as another language may gain none. A model
    that finds more words than before also fires more, so its second look is made stricter.
    """
    rows = word_test(start.frontend)

    def hear(model: FloatModel) -> Hearing:
        return Hearing(model, rows.logits(Network.from_model(model), device), rows)

    def found(hearing: Hearing, shift: float = 0) -> NDArray[np.bool_]:
        return hearing.outcome(Rule.of(start)._replace(second_look_shift=shift)).found

    def keeps(words: NDArray[np.bool_]) -> bool:
        return bool(np.mean(before & ~words) <= words_lost)

    before = found(hear(start))
    for share in _SHARES:
        state = {
            name: old + np.float32(share) * (tuned.state[name] - old)
            for name, old in start.state.items()
        }
        if keeps(found(hearing := hear(blend := replace(tuned, state=state)))):
            break
    if blend.second_look_steps and found(hearing).sum() > before.sum():
        for shift in _SHIFTS:
            if keeps(words := found(hearing, shift)) and words.sum() >= before.sum():
                return Tempered(shift_float(blend, (0, 0, shift)), share, shift)
    return Tempered(blend, share, 0.0)
