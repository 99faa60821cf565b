"""A causal network as matrix products.

It saturates as the engine does, and rounds nothing. Activations run from 0 to 1 over the range of
their codes, because onnxruntime fuses a product with a clip to that range and no other.

A depthwise layer's earlier taps read only the state, so they are summed for all layers at once,
before the first layer runs. What is left of the layer is a product with a diagonal matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stapes.export.graph.tensors import Array, Operations, Tensor
from stapes.export.graph.wiring import Convolution
from stapes.model_file.layers import LOGIT_SCALE

_CODE_RANGE = 255


@dataclass(frozen=True)
class _Activation:
    """Its codes, less their zero point, are ``tensor * scale + offset``."""

    tensor: Tensor
    channels: int
    scale: int = 1
    offset: int = 0


def logit(
    ops: Operations,
    layers: Sequence[Convolution],
    codes: Tensor,
    steps: int,
    earlier_taps: Callable[[Sequence[Array]], Sequence[Tensor]],
) -> tuple[Tensor, list[Tensor]]:
    """Each stream's newest real logit, and the input of each layer that has a history.

    The rows of ``codes`` are streams, or the ``steps`` of one stream.
    ``earlier_taps`` is ``History.totals`` for the state.
    """
    taps = {
        index: step.weights.T * step.factor * (_CODE_RANGE if index else 1)
        for index, step in enumerate(layers)
        if step.history
    }
    totals = dict(zip(taps, earlier_taps(list(taps.values())), strict=True))
    features = layers[0].channels if layers[0].depthwise else layers[0].layer.weights.shape[1]
    activations, to_remember = [_Activation(codes, features)], []
    for index, step in enumerate(layers):
        source = activations[-1]
        if step.history:
            x = source.tensor + source.offset / source.scale if source.offset else source.tensor
            to_remember.append(x)
            total = _depthwise(ops, x, taps[index], step.dilation, steps, totals[index])
        else:
            skip = [] if step.layer.skip is None else [activations[step.layer.skip]]
            total = _pointwise(ops, step, [source, *skip])
        tensor = ops.ramp(total, *step.limits)
        activations.append(_Activation(tensor, step.channels, _CODE_RANGE, step.limits[0]))
    last = activations[-1]
    newest = ops.constant(np.eye(steps)[-1:] * last.scale * LOGIT_SCALE)
    left, right = (newest, last.tensor) if steps > 1 else (last.tensor, newest)
    return ops.multiply_add(left, right, ops.constant([last.offset * LOGIT_SCALE])), to_remember


def _depthwise(
    ops: Operations, x: Tensor, taps: Array, dilation: int, steps: int, total: Tensor
) -> Tensor:
    """Add to ``total`` the taps that fall on the steps of this call."""
    newest, *older = taps[::-1]
    for lag, weights in zip(range(dilation, steps, dilation), older, strict=False):
        delay = ops.constant(np.eye(steps, k=-lag))
        total = ops.multiply_add(delay, x * ops.constant(np.tile(weights, (steps, 1))), total)
    return ops.multiply_add(x, ops.constant(np.diag(newest)), total)


def _pointwise(ops: Operations, step: Convolution, inputs: list[_Activation]) -> Tensor:
    weights = step.weights.T * step.factor
    if step.depthwise:  # It has one tap.
        weights = np.diag(weights[0])
    blocks = np.split(weights, np.cumsum([x.channels for x in inputs])[:-1])
    pairs = list(zip(blocks, inputs, strict=True))
    offsets = sum(block.sum(0) * x.offset for block, x in pairs)
    total = ops.constant(step.layer.bias * step.factor + offsets)
    for block, x in reversed(pairs):
        total = ops.multiply_add(x.tensor, ops.constant(block * x.scale), total)
    return total
