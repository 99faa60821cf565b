"""A network as one convolution for each layer, which suits whole windows and integer kernels.

Activations are codes less their zero point, as (batch, channels, frames).
"""

from collections.abc import Callable, Sequence
from functools import partial

from stapes.export.graph.tensors import Operations, State, Tensor
from stapes.export.graph.wiring import Convolution
from stapes.model_file.layers import LOGIT_SCALE

LayerFunction = Callable[[Convolution, Sequence[Tensor]], Tensor]
"""Runs a layer on its input and, if it has one, its skip."""


def state_sizes(layers: Sequence[Convolution]) -> dict[str, int]:
    return {
        f"layer {n}": step.channels * step.history for n, step in enumerate(layers) if step.history
    }


def logit(
    ops: Operations,
    layers: Sequence[Convolution],
    features: Tensor,
    state: State,
    layer: LayerFunction | None,
) -> Tensor:
    """(batch, 1) real logits from (batch, frames, features), in float unless ``layer`` is given."""
    layer = layer or partial(_float_layer, ops)
    tensors = [ops.transpose(features)]
    for index, step in enumerate(layers):
        source, name = tensors[-1], f"layer {index}"
        if step.history:
            source = ops.join([ops.reshape(state.read(name), step.channels, step.history), source])
            kept = ops.cut(source, 1, step.history + 1)
            state.write(name, ops.reshape(kept, step.channels * step.history))
        skip = [] if step.layer.skip is None else [tensors[step.layer.skip]]
        tensors.append(layer(step, [source, *skip]))
    return ops.reshape(tensors[-1], 1) * LOGIT_SCALE


def _float_layer(ops: Operations, step: Convolution, inputs: Sequence[Tensor]) -> Tensor:
    """Compute as the engine does, and saturate where it does, but round nothing."""
    weights = ops.constant(step.kernel * step.factor[:, None, None])
    bias = ops.constant(step.layer.bias * step.factor)
    source = ops.join(inputs, 1)
    total = ops.convolve(source, weights, bias, step.groups, step.dilation, step.padding)
    return ops.clip(total, *step.limits)
