"""Round a float network to the engine's integers.

The engine has one zero point for each tensor, and one multiplier for each output channel. So each
channel can be stretched to fill its 8 bits, while the next layer's weights undo the stretch. The
result is an ordinary per-tensor model of a network whose channels have equal ranges.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stapes.errors import StapesError
from stapes.model_file.layers import FEATURE_SCALE, LOGIT_SCALE, IntegerModel, Layer, real_factor
from stapes.model_file.weights import FloatLayer, FloatModel
from stapes.training.network.modules import Network
from stapes.training.network.simulation import (
    LARGEST_BIAS,
    LARGEST_FACTOR,
    SimulatedLayer,
    split_factor,
    weight_limit,
)
from stapes.training.settings import CLIPPED_SHARE

Reals = NDArray[np.float64]

_NARROWEST_CHANNEL = 1e-3


@torch.no_grad()
def quantise(
    model: FloatModel, features: Tensor, bits: int = 8, clipped_share: float = CLIPPED_SHARE
) -> tuple[IntegerModel, Reals]:
    """Round to nearest, with ranges and bias corrections measured on ``features``.

    The classifier always keeps 8 bits. Also returns the real value of one code of its input.
    """
    causal = model.frontend.family == "streaming"
    if any(spec.kind == "depthwise" and spec.causal != causal for spec in model.layers):
        raise StapesError("this network hears the future, so the engine cannot run it")
    reals = Network.from_model(model).tensors(features)
    codes = [features.float()]
    scales = [np.full(model.frontend.features, FEATURE_SCALE)]
    layers: list[Layer] = []
    for index, folded in enumerate(model.folded()):
        last = index == len(model.layers) - 1
        unsigned = folded.relu or (folded.kind == "mean" and layers[-1].zero_point == -128)
        if last:
            scale = np.full(len(folded.bias), LOGIT_SCALE)
        else:
            scale = _channel_scales(reals[index + 1], unsigned, clipped_share)
        if folded.kind == "mean":
            layer, scale = _round_mean(scales[-1], scale, model.frontend.frames)
        else:
            layer, scale = _round_layer(folded, scales, scale, 8 if last else bits, last)
            layer = _correct_bias(layer, folded, reals[: index + 1], codes, scale, causal)
        layer = replace(layer, zero_point=-128 if unsigned else 0)
        layers.append(layer)
        scales.append(scale)
        codes.append(SimulatedLayer(layer, causal)(codes))
    integer = IntegerModel(
        model.frontend,
        tuple(layers),
        model.parameters,
        model.settled_steps,
        second_look_steps=model.second_look_steps,
        second_look_weight=model.second_look_weight,
        min_evidence=model.min_evidence,
    )
    return integer, scales[-2]


def _channel_scales(values: Tensor, unsigned: bool, clipped_share: float) -> Reals:
    rows = values.flatten(0, 1).abs()
    peaks = rows.topk(1 + int(len(rows) * clipped_share), dim=0).values[-1].double().numpy()
    floor = max(peaks.max(), 1e-6) * _NARROWEST_CHANNEL
    return np.maximum(peaks, floor) / (255 if unsigned else 127)  # type: ignore[no-any-return]


def _round_mean(input_scale: Reals, wanted: Reals, frames: int) -> tuple[Layer, Reals]:
    """One factor serves every channel, as other runtimes' mean operators need."""
    factor = np.full(len(wanted), (input_scale / wanted).min() / frames)
    multiplier, shift = split_factor(factor)
    weights, bias = np.zeros((len(wanted), 0), np.int8), np.zeros(len(wanted), np.int32)
    scale = input_scale / frames / real_factor(multiplier, shift)
    return Layer("mean", weights, bias, multiplier, shift), scale


def _round_layer(
    folded: FloatLayer, scales: list[Reals], scale: Reals, bits: int, fixed_scale: bool
) -> tuple[Layer, Reals]:
    """``step`` is the real value of one unit of the total, for each output channel."""
    limit, inputs = weight_limit(bits), folded.weights.shape[1]
    weights = folded.weights * (scales[-1] if folded.kind == "pointwise" else scales[-1][:, None])
    least_step = np.abs(folded.bias).astype(np.float64) / (LARGEST_BIAS // 2)
    identity = None
    if folded.skip is not None and folded.skip_weights is not None:
        skip = folded.skip_weights * scales[folded.skip]
        if skip.ndim == 2:
            weights = np.hstack([weights, skip])
        else:
            identity, least_step = skip, np.maximum(least_step, skip / weight_limit(8))
    step = np.maximum(_best_step(weights, limit), least_step)
    if not fixed_scale:
        scale = np.maximum(scale, step / LARGEST_FACTOR)
    multiplier, shift = split_factor(step / scale)
    step = real_factor(multiplier, shift) * scale  # so that the multiplier is exact

    codes = np.clip(np.round(weights / step[:, None]), -limit, limit).astype(np.int8)
    skip_codes = None if folded.skip is None else codes[:, inputs:]
    if identity is not None:
        skip_codes = np.round(identity / step).astype(np.int8)
    layer = Layer(
        folded.kind,
        codes[:, :inputs],
        np.round(folded.bias / step).astype(np.int32),
        multiplier,
        shift,
        dilation=folded.dilation,
        skip=folded.skip,
        skip_weights=skip_codes,
        bits=4 if bits == 4 else 8,
    )
    return layer, scale


def _best_step(weights: Reals, limit: int) -> Reals:
    """Each row's step of least squared error. With few levels it pays to clip the largest."""
    full = np.maximum(np.abs(weights).max(1), 1e-30) / limit
    steps = np.linspace(1.0, 0.5, 26)[:, None, None] * full[:, None]
    errors = np.square(np.clip(np.round(weights / steps), -limit, limit) * steps - weights).sum(2)
    return steps[errors.argmin(0), np.arange(len(weights)), 0]  # type: ignore[no-any-return]


def _correct_bias(
    layer: Layer,
    folded: FloatLayer,
    reals: list[Tensor],
    codes: list[Tensor],
    scale: Reals,
    causal: bool,
) -> Layer:
    """Remove the mean error that rounding has caused so far.

    A depthwise layer is left alone: the pointwise layer after it corrects both.
    """
    if layer.kind != "pointwise":
        return layer

    def mean(values: Tensor) -> Reals:
        return values.mean((0, 1)).double().numpy()

    wanted = folded.weights @ mean(reals[-1]) + folded.bias
    if folded.skip is not None and folded.skip_weights is not None:
        weights, skip = folded.skip_weights, mean(reals[folded.skip])
        wanted += weights @ skip if weights.ndim == 2 else weights * skip
    error = mean(SimulatedLayer(layer, causal).unrounded(codes)) - wanted / scale
    bias = layer.bias - np.round(error / real_factor(layer.multiplier, layer.shift))
    return replace(layer, bias=np.clip(bias, -LARGEST_BIAS, LARGEST_BIAS).astype(np.int32))
