"""The integer network as TFLite operators that compute the engine's exact codes.

Only ratios of scales reach TFLite's kernels. So every hidden tensor takes the features' scale, a
power of two, and each weight scale is chosen to give the layer's multiplier exactly. Activations
are laid out as (1, frames, 1, channels).
"""

from dataclasses import replace

import numpy as np
import tflite

from stapes.export.graph.tflite_file import Graph, Operator, Tensor
from stapes.export.graph.wiring import Convolution, convolutions
from stapes.model_file.layers import FEATURE_SCALE, LOGIT_SCALE, IntegerModel

_TIME, _CHANNELS = 1, 3


def build_graph(model: IntegerModel) -> Graph:
    """Return a graph from (features, *states) to (logit, *next states)."""
    frontend = model.frontend
    tensors = [Tensor("features", (1, frontend.frames, 1, frontend.features), (FEATURE_SCALE,))]
    graph = Graph(inputs=tensors[:])
    steps = convolutions(model)
    for index, step in enumerate(steps):
        source = tensors[-1]
        if step.history:
            source = _prepend_state(graph, source, step.history)
        if step.layer.skip is not None:
            skip = _relabel(graph, tensors[step.layer.skip], source)
            source = _join(graph, source, skip, _CHANNELS)
        name, scale = ("logit", LOGIT_SCALE) if step is steps[-1] else (f"l{index}", FEATURE_SCALE)
        frames = source.shape[_TIME]
        if step.depthwise:
            frames += sum(step.padding) - (step.weights.shape[1] - 1) * step.dilation
        tensors.append(Tensor(name, (1, frames, 1, step.channels), (scale,), step.layer.zero_point))
        graph.operators.append(_convolve(step, source, tensors[-1]))
    graph.outputs.insert(0, tensors[-1])
    return graph


def _convolve(step: Convolution, source: Tensor, output: Tensor) -> Operator:
    # A scale must be positive, so a channel whose multiplier is zero loses its weights instead.
    live = step.factor > 0
    weights = (step.weights * live[:, None]).astype(np.int8)
    bias = (step.joined_bias * live).astype(np.int32)
    bias_scales = np.where(live, step.factor, 0.5) * output.scales[0]
    options = {
        "Padding": tflite.Padding.SAME if any(step.padding) else tflite.Padding.VALID,
        "StrideH": 1,
        "StrideW": 1,
        "DilationHFactor": step.dilation,
    }
    if step.depthwise:
        name, axis, weights = "DEPTHWISE_CONV_2D", _CHANNELS, weights.T[None, :, None, :]
        options["DepthMultiplier"] = 1
    else:
        name, axis, weights = "CONV_2D", 0, weights[:, None, None, :]
    scales = tuple(bias_scales / source.scales[0])
    inputs = (
        source,
        Tensor(f"{output.name}/w", weights.shape, scales, data=weights, axis=axis),
        Tensor(f"{output.name}/b", bias.shape, tuple(bias_scales), data=bias),
    )
    return Operator(name, inputs, output, options)


def _prepend_state(graph: Graph, source: Tensor, history: int) -> Tensor:
    name = f"state_{len(graph.outputs)}"
    state = replace(source, name=name, shape=(1, history, 1, source.shape[_CHANNELS]))
    next_state = replace(state, name=f"next_{name}")
    joined = _join(graph, state, source, _TIME)
    bounds = [
        Tensor(f"{name}/{role}", (4,), data=np.array(values, np.int32))
        for role, values in [("begin", (0, 1, 0, 0)), ("end", joined.shape), ("by", (1, 1, 1, 1))]
    ]
    graph.operators.append(Operator("STRIDED_SLICE", (joined, *bounds), next_state))
    graph.inputs.append(state)
    graph.outputs.append(next_state)
    return joined


def _join(graph: Graph, first: Tensor, second: Tensor, axis: int) -> Tensor:
    shape = list(first.shape)
    shape[axis] += second.shape[axis]
    joined = replace(first, name=f"{first.name}/joined", shape=tuple(shape))
    graph.operators.append(Operator("CONCATENATION", (first, second), joined, {"Axis": axis}))
    return joined


def _relabel(graph: Graph, source: Tensor, partner: Tensor) -> Tensor:
    """Give the codes of ``source``, unchanged, the zero point that a concatenation demands."""
    if source.zero_point == partner.zero_point:
        return source
    code = np.array([source.zero_point], np.int8)
    offset = Tensor(f"{partner.name}/offset", (1,), source.scales, partner.zero_point, code)
    output = replace(source, name=f"{partner.name}/skip", zero_point=partner.zero_point)
    graph.operators.append(Operator("ADD", (source, offset), output))
    return output
