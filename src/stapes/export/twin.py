"""One step of the whole detector, from raw audio to a probability, as tensor operations.

The network is the model file's own, so it is the one that was calibrated and scored. Its
activations are codes less their zero point, (batch, channels, frames), and a fresh state is zeros.
"""

from collections.abc import Callable, Sequence

import numpy as np

from stapes.export.tensors import Operations, State, Tensor
from stapes.export.twin_frontends import features
from stapes.export.wiring import Convolution, convolutions
from stapes.model_file.layers import LOGIT_SCALE, IntegerModel

LayerFunction = Callable[[Convolution, Sequence[Tensor]], Tensor]
"""Runs a layer on its input and, if it has one, its skip."""


def detect_step(
    ops: Operations, model: IntegerModel, audio: Tensor, state: State, layer: LayerFunction
) -> Tensor:
    """Return (batch, 1) probabilities for (batch, step) samples from -1 to 1."""
    samples = ops.apply("round", ops.clip(ops.without_nan(audio) * 32768, -32768, 32767))
    codes = features(ops, model.frontend, samples, state)
    tensors = [ops.transpose(codes)]
    for index, step in enumerate(convolutions(model)):
        source = tensors[-1]
        if step.history:
            past = state.read(f"layer {index}", step.channels * step.history)
            source = ops.join([ops.reshape(past, step.channels, step.history), source])
            state.write(f"layer {index}", ops.cut(source, 1, step.history + 1))
        skip = [] if step.layer.skip is None else [tensors[step.layer.skip]]
        tensors.append(layer(step, [source, *skip]))
    probability = ops.apply("sigmoid", ops.reshape(tensors[-1], 1) * LOGIT_SCALE)
    if model.frontend.family == "streaming":
        return probability
    flat = ops.reshape(codes, model.frontend.frames * model.frontend.features)
    return probability * ops.apply("sign", ops.largest(ops.apply("abs", flat)))


def float_layer(ops: Operations, step: Convolution, inputs: Sequence[Tensor]) -> Tensor:
    """Compute as the engine does, and saturate where it does, but round nothing."""
    weights = ops.constant(step.kernel * step.factor[:, None, None])
    bias = ops.constant(step.layer.bias * step.factor)
    source = ops.join(inputs, 1) if len(inputs) > 1 else inputs[0]
    total = ops.convolve(source, weights, bias, step.groups, step.dilation, step.padding)
    return ops.clip(total, -128 - step.layer.zero_point, 127 - step.layer.zero_point)


def interface(model: IntegerModel, state_size: int, weight_type: str) -> dict[str, object]:
    """Describe the graph's inputs, outputs and weights for the JSON file."""

    def port(name: str, size: int, **more: object) -> dict[str, object]:
        return {"name": name, "dtype": "float32", "shape": ["batch", size], **more}

    inputs = [port("audio", model.frontend.step_samples, range=[-1, 1])]
    outputs = [port("probability", 1, range=[0, 1])]
    if state_size:
        inputs.append(port("state", state_size, initial=0, fed_from="next_state"))
        outputs.append(port("next_state", state_size))
    width = np.dtype(weight_type).itemsize
    weight_bytes = sum(
        step.weights.size * width + 4 * step.channels for step in convolutions(model)
    )
    return {
        "inputs": inputs,
        "outputs": outputs,
        "weight_type": weight_type,
        "weight_bytes": weight_bytes,
    }
