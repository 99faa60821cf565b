"""An integer model as a torch module, to score it on stored features and to train it.

Values are codes less their zero point. The engine rounds twice where this rounds once, so a code
now and then differs by one. Gradients pass straight through every rounding.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stapes.model_file.layers import LOGIT_SCALE, IntegerModel, Layer, real_factor
from stapes.training.network.convolutions import depthwise, pointwise
from stapes.training.network.modules import Scoring

LARGEST_FACTOR = 255 / 256
SMALLEST_FACTOR = 2.0**-20
LARGEST_BIAS = 2**21
"""Leaves three quarters of the engine's 24-bit total to the products."""

# Trained values are held in these units, so that one learning rate suits them all.
_BIAS_UNIT = 32.0
_GAIN_UNIT = 0.25


def weight_limit(bits: int) -> int:
    """Weights are symmetric: the most negative code is unused."""
    return (1 << (bits - 1)) - 1


def split_factor(factor: NDArray[np.floating]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The smallest multiplier (128 to 255) and shift that together reach ``factor``."""
    mantissa, exponent = np.frexp(np.clip(factor, SMALLEST_FACTOR, LARGEST_FACTOR))
    multiplier = np.ceil(mantissa * 256)
    carry = multiplier == 256
    return np.where(carry, 128, multiplier).astype(np.uint8), (-exponent - carry).astype(np.uint8)


def _straight_through(values: Tensor, rounded: Tensor) -> Tensor:
    return values + (rounded - values).detach()


def _parameter(values: NDArray[np.generic], unit: float) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32) / unit)


class SimulatedLayer(nn.Module):
    """Trains a layer's weights, its bias, and a gain that becomes part of the multiplier."""

    factor: Tensor

    def __init__(self, layer: Layer, causal: bool) -> None:
        super().__init__()
        self.layer, self.causal, self.limit = layer, causal, weight_limit(layer.bits)
        factor = real_factor(layer.multiplier, layer.shift)
        self.register_buffer("factor", torch.tensor(factor, dtype=torch.float32))
        self.weights = _parameter(layer.weights, self.limit)
        self.bias = _parameter(layer.bias * factor, _BIAS_UNIT)
        self.log_gain = _parameter(np.zeros_like(factor), _GAIN_UNIT)
        if layer.skip_weights is not None:
            self.skip_weights = _parameter(layer.skip_weights, self.limit)
        self.requires_grad_(layer.kind != "mean")

    def _codes(self, weights: Tensor) -> Tensor:
        limit = self.limit if weights.ndim == 2 else weight_limit(8)
        scaled = weights * self.limit
        return _straight_through(scaled, scaled.detach().round().clamp(-limit, limit))

    def _factor(self) -> Tensor:
        return (self.factor * (self.log_gain * _GAIN_UNIT).exp()).clamp(max=LARGEST_FACTOR)

    def unrounded(self, tensors: Sequence[Tensor]) -> Tensor:
        """The output before it is rounded and clamped."""
        layer, values = self.layer, tensors[-1]
        if layer.kind == "mean":
            total = values.sum(1, keepdim=True)
        elif layer.kind == "depthwise":
            total = depthwise(values, self._codes(self.weights), layer.dilation, self.causal)
        else:
            total = pointwise(values, self._codes(self.weights))
        if layer.skip is not None:
            skip, weights = tensors[layer.skip], self._codes(self.skip_weights)
            total = total + (pointwise(skip, weights) if weights.ndim == 2 else skip * weights)
        return torch.addcmul(self.bias * _BIAS_UNIT, total, self._factor())

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        zero_point = self.layer.zero_point
        values = nn.functional.hardtanh(
            self.unrounded(tensors), -128 - zero_point, 127 - zero_point
        )
        return _straight_through(values, values.detach().round())

    @torch.no_grad()
    def to_layer(self) -> Layer:
        """The layer as trained so far."""

        def codes(weights: Tensor) -> NDArray[np.int8]:
            return self._codes(weights).round().cpu().numpy().astype(np.int8)

        multiplier, shift = split_factor(self._factor().cpu().numpy())
        bias = self.bias.detach().cpu().numpy() * _BIAS_UNIT / real_factor(multiplier, shift)
        return replace(
            self.layer,
            weights=codes(self.weights),
            bias=np.clip(bias.round(), -LARGEST_BIAS, LARGEST_BIAS).astype(np.int32),
            multiplier=multiplier,
            shift=shift,
            skip_weights=None if self.layer.skip is None else codes(self.skip_weights),
        )


class SimulatedModel(Scoring):
    """A whole integer model."""

    def __init__(self, model: IntegerModel) -> None:
        super().__init__()
        self.model, self.frontend, self.settled_steps = model, model.frontend, model.settled_steps
        self.second_look_steps = model.second_look_steps
        self.layers = nn.ModuleList(SimulatedLayer(layer, model.causal) for layer in model.layers)

    def tensors(self, features: Tensor) -> list[Tensor]:
        """The features, then the output of every layer."""
        tensors = [features.float()]
        for layer in self.layers:
            tensors.append(layer(tensors))
        return tensors

    def outputs(self, features: Tensor) -> Tensor:
        return self.tensors(features)[-1] * LOGIT_SCALE

    def to_model(self) -> IntegerModel:
        """The model as trained so far."""
        layers = (module for module in self.layers if isinstance(module, SimulatedLayer))
        return replace(self.model, layers=tuple(layer.to_layer() for layer in layers))
