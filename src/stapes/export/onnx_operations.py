"""``Operations`` that record ONNX nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from stapes.export.tensors import Function

OPSET = 17  # the first with DFT
IR_VERSION = 8


@dataclass(frozen=True)
class Value:
    """A named tensor in a graph."""

    graph: "OnnxOperations"
    name: str

    def _combine(self, operator: str, other: "Value | float") -> "Value":
        operand = other if isinstance(other, Value) else self.graph.constant(other)
        return self.graph.node(operator, self, operand)

    __add__ = partialmethod(_combine, "Add")
    __sub__ = partialmethod(_combine, "Sub")
    __mul__ = partialmethod(_combine, "Mul")
    __truediv__ = partialmethod(_combine, "Div")
    __matmul__ = partialmethod(_combine, "MatMul")


class OnnxOperations:
    """Collects ``nodes`` and ``constants``. Equal constants are stored once."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[bytes, TensorProto] = {}

    def node(self, operator: str, *inputs: Value, name: str = "", **attributes: Any) -> Value:
        output = Value(self, name or f"t{len(self.nodes)}")
        names = [value.name for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output.name], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Value:
        tensor = numpy_helper.from_array(np.asarray(values, dtype))
        key = tensor.SerializeToString()
        tensor.name = f"c{len(self.constants)}"
        return Value(self, self.constants.setdefault(key, tensor).name)

    def _integers(self, *values: int) -> Value:
        return self.constant(values, np.int64)

    def apply(self, function: Function, x: Value) -> Value:
        return self.node(function.capitalize(), x)

    def without_nan(self, x: Value) -> Value:
        return self.node("Where", self.node("IsNaN", x), self.constant(0), x)

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self.node("Clip", x, self.constant(low), self.constant(high))

    def mean(self, x: Value, axis: int = -1) -> Value:
        return self.node("ReduceMean", x, axes=[axis])

    def largest(self, x: Value, axis: int = -1) -> Value:
        return self.node("ReduceMax", x, axes=[axis])

    def join(self, parts: Sequence[Value], axis: int = -1) -> Value:
        return self.node("Concat", *parts, axis=axis)

    def cut(self, x: Value, start: int, stop: int) -> Value:
        return self.node("Slice", x, *map(self._integers, (start, stop, -1)))

    def take(self, x: Value, indices: ArrayLike) -> Value:
        return self.node("Gather", x, self.constant(indices, np.int32), axis=-1)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.node("Reshape", x, self._integers(0, *shape))

    def transpose(self, x: Value) -> Value:
        return self.node("Transpose", x, perm=[0, 2, 1])

    def power_spectrum(self, x: Value) -> Value:
        real = self.node("Unsqueeze", x, self._integers(3))
        spectrum = self.node("DFT", real, axis=2, onesided=1)
        return self.node("ReduceSumSquare", spectrum, axes=[3], keepdims=0)

    def convolve(
        self,
        x: Value,
        weights: Value,
        bias: Value,
        groups: int,
        dilation: int,
        padding: tuple[int, int],
    ) -> Value:
        return self.node("Conv", x, weights, bias, group=groups, dilations=[dilation], pads=padding)
