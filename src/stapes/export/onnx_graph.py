"""The ONNX export: one graph from raw audio to a probability, with float or INT8 layers."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from stapes.export.description import describe
from stapes.export.onnx_operations import IR_VERSION, OPSET, OnnxOperations, Value
from stapes.export.tensors import State
from stapes.export.twin import detect_step, float_layer, interface
from stapes.export.wiring import Convolution
from stapes.model import Model
from stapes.model_file import decode


def export_files(model: Model, *, int8: bool) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    network = decode(model.data)
    ops = OnnxOperations()
    state = State(ops, Value(ops, "state"))
    layer = partial(_int8_layer, ops) if int8 else partial(float_layer, ops)
    probability = detect_step(ops, network, Value(ops, "audio"), state, layer)
    ops.node("Identity", probability, name="probability")
    inputs, outputs = [_port("audio", model.step_samples)], [_port("probability", 1)]
    if state.size:
        ops.node("Identity", state.following(), name="next_state")
        inputs.append(_port("state", state.size))
        outputs.append(_port("next_state", state.size))
    data = helper.make_model(
        helper.make_graph(ops.nodes, "stapes", inputs, outputs, list(ops.constants.values())),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="stapes",
        producer_version=version("stapes"),
    ).SerializeToString()
    file = f"{model.name}.int8.onnx" if int8 else f"{model.name}.onnx"
    details = {
        "file": file,
        "opset": OPSET,
        **interface(network, state.size, "int8" if int8 else "float32"),
        "file_bytes": len(data),
    }
    return {file: data, f"{file}.json": describe(model, "onnx", details)}


def _port(name: str, size: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])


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
