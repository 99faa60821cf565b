"""Shifting the output bias, which moves the operating point and keeps the ranking."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stapes.model_file.layers import LOGIT_SCALE, IntegerModel, real_factor
from stapes.model_file.weights import FloatModel
from stapes.training.segmenting import Rule
from stapes.training.settings import Calibrate
from stapes.training.trained import Trained


def threshold_logit(settings: Calibrate) -> float:
    """The logit whose probability is the threshold."""
    return math.log(settings.threshold / (1 - settings.threshold))


def find_shift(negatives: NDArray[np.float32], settings: Calibrate, resolution: float) -> float:
    """The largest multiple of ``resolution`` that flags no more than the allowed share."""
    rank = negatives.size - 1 - math.floor(negatives.size * settings.false_alarms)
    highest_unflagged = float(np.partition(negatives, rank, axis=None)[rank])
    room = math.ceil((threshold_logit(settings) - highest_unflagged) / resolution) - 1
    return min(room, math.floor(settings.max_raise / resolution)) * resolution


def shift_float(model: FloatModel, shifts: Sequence[float]) -> FloatModel:
    """Add each output's shift to its logits."""
    name = f"layers.{len(model.layers) - 1}.conv.bias"
    bias = model.state[name].copy()
    bias[-len(shifts) :] += np.array(shifts, np.float32)
    return replace(model, state={**model.state, name: bias})


def shift_integer(model: IntegerModel, shifts: Sequence[float]) -> IntegerModel:
    """Add each output's shift to its logits, or a hair less. They still saturate at -8 and 8."""
    *backbone, last = model.layers
    change = np.floor(np.array(shifts) / LOGIT_SCALE / real_factor(last.multiplier, last.shift))
    return replace(model, layers=(*backbone, replace(last, bias=(last.bias + change).astype("i4"))))


def with_rule(model: Trained, rule: Rule) -> Trained:
    """The model with this rule as its default."""
    weights, integer = model.weights, model.integer
    if weights.second_look_steps:
        shifts = 0, 0, rule.second_look_shift
        weights, integer = shift_float(weights, shifts), integer and shift_integer(integer, shifts)
    evidence, weight = rule.min_evidence, rule.second_look_weight
    return Trained(
        replace(weights, min_evidence=evidence, second_look_weight=weight),
        integer and replace(integer, min_evidence=evidence, second_look_weight=weight),
    )
