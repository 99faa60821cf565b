"""The ONNX export: one graph from raw audio to a probability, with float or INT8 layers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stapes.export.description import describe
from stapes.export.graph.onnx_operations import OPSET, OnnxOperations, Value, port
from stapes.export.graph.twin import Twin
from stapes.export.graph.wiring import Convolution
from stapes.model import Model
from stapes.model_file import decode


def export_files(model: Model, *, int8: bool) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    ops = OnnxOperations()
    twin = Twin(decode(model.data), layer=partial(_int8_layer, ops) if int8 else None)
    probability, next_state = twin.run(ops, Value(ops, "audio"), Value(ops, "state"))
    inputs = [port("audio", "batch", model.step_samples)]
    outputs = [(port("probability", "batch", 1), probability)]
    if twin.state_size:
        inputs.append(port("state", "batch", twin.state_size))
        outputs.append((port("next_state", "batch", twin.state_size), next_state))
    data = ops.serialise(inputs, outputs)
    file = f"{model.name}.int8.onnx" if int8 else f"{model.name}.onnx"
    details = {
        "file": file,
        "opset": OPSET,
        **twin.interface("int8" if int8 else "float32"),
        "file_bytes": len(data),
    }
    return {file: data, f"{file}.json": describe(model, "onnx", details)}


def _int8_layer(ops: OnnxOperations, step: Convolution, inputs: Sequence[Value]) -> Value:
    """Run the engine's integer layer, on codes moved up by 128.

    On x86 without VNNI, onnxruntime's kernels for signed weights saturate, and the unsigned do not.
    """

    def unsigned(codes: np.ndarray | int) -> Value:
        return ops.constant(np.asarray(codes, int) + 128, np.uint8)

    one = ops.constant(1)
    zero_points = [unsigned(step.input_zero_point)]
    if len(inputs) > 1:
        zero_points.append(unsigned(step.skip_zero_point))
    codes = [
        ops.node("QuantizeLinear", x, one, z) for x, z in zip(inputs, zero_points, strict=True)
    ]
    source = ops.join(codes, 1) if len(codes) > 1 else codes[0]
    output_zero_point = unsigned(step.layer.zero_point)
    output = ops.node(
        "QLinearConv",
        *(source, one, zero_points[0]),
        *(unsigned(step.kernel), ops.constant(step.factor), unsigned(0)),
        *(one, output_zero_point),
        ops.constant(step.joined_bias, np.int32),
        group=step.groups,
        dilations=[step.dilation],
        pads=step.padding,
    )
    return ops.node("DequantizeLinear", output, one, output_zero_point)
