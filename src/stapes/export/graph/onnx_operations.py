"""``Operations`` that record ONNX nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

import stapes
from stapes.export.graph.tensors import Array, Function, is_sparse

OPSET = 17
IR_VERSION = 8
_LARGE = 512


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


def port(name: str, *shape: int | str) -> ValueInfoProto:
    """A float input or output. A length given as a word may change from call to call."""
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


class OnnxOperations:
    """Collects nodes and constants for one file. Equal constants are stored once."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: dict[bytes, TensorProto] = {}
        self._numbers = count()

    def serialise(
        self, inputs: Sequence[ValueInfoProto], outputs: Sequence[tuple[ValueInfoProto, Value]]
    ) -> bytes:
        """The contents of an ONNX file."""
        for output, value in outputs:
            self._nodes.append(helper.make_node("Identity", [value.name], [output.name]))
        model = helper.make_model(
            self._graph(inputs, [output for output, _ in outputs]),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="stapes",
            producer_version=stapes.__version__,
        )
        return bytes(model.SerializeToString())

    def node(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        return self._add(operator, inputs, 1, **attributes)[0]

    def _add(
        self, operator: str, inputs: Sequence[Value], outputs: int, **attributes: Any
    ) -> list[Value]:
        names = [f"t{next(self._numbers)}" for _ in range(outputs)]
        self._nodes.append(
            helper.make_node(operator, [x.name for x in inputs], names, **attributes)
        )
        return [Value(self, name) for name in names]

    def explain_failure(self, message: str) -> None:
        """Name the newest node, so that a runtime shows ``message`` if that node fails."""
        self._nodes[-1].name = f"Stapes: {message}"

    def branch(
        self,
        condition: Value,
        if_true: Callable[[], Sequence[Value]],
        if_false: Callable[[], Sequence[Value]],
    ) -> list[Value]:
        """The float results of one function or the other. Only that one's nodes run."""
        first, second = self._subgraph(if_true), self._subgraph(if_false)
        return self._add(
            "If", [condition], len(first.output), then_branch=first, else_branch=second
        )

    def _subgraph(self, build: Callable[[], Sequence[Value]]) -> GraphProto:
        """It has constants of its own: onnxruntime passes in outer ones anew at every call."""
        outer = self._nodes, self._constants
        self._nodes, self._constants = [], {}
        results = build()
        own = {name for node in self._nodes for name in node.output}
        results = [x if x.name in own else self.node("Identity", x) for x in results]
        ports = [helper.make_tensor_value_info(x.name, TensorProto.FLOAT, None) for x in results]
        graph = self._graph([], ports)
        self._nodes, self._constants = outer
        return graph

    def _graph(
        self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]
    ) -> GraphProto:
        constants = list(self._constants.values())
        return helper.make_graph(self._nodes, "stapes", inputs, outputs, constants)

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Value:
        """A large table is stored in a short form, which a runtime fills out as it loads."""
        array = np.asarray(values, dtype)
        if array.dtype == np.float32 and array.size >= _LARGE:
            distinct, choices = np.unique(array, return_inverse=True)
            if is_sparse(array):
                return self._scattered(array)
            if len(distinct) <= 256:
                stored = self._stored(choices.reshape(array.shape).astype(np.uint8))
                indices = self.node("Cast", stored, to=TensorProto.INT32)
                return self.node("Gather", self._stored(distinct), indices)
        return self._stored(array)

    def _scattered(self, array: Array) -> Value:
        places = np.flatnonzero(array).astype(np.int32)
        zeros = self.node("ConstantOfShape", self.integers(array.size))
        entries = self._stored(places), self._stored(array.ravel()[places])
        flat = self.node("ScatterElements", zeros, *entries)
        return self.node("Reshape", flat, self.integers(*array.shape))

    def _stored(self, array: Array) -> Value:
        tensor = numpy_helper.from_array(array)
        key = tensor.SerializeToString()
        tensor.name = f"c{next(self._numbers)}"
        return Value(self, self._constants.setdefault(key, tensor).name)

    def integers(self, *values: int) -> Value:
        return self.constant(values, np.int64)

    def apply(self, function: Function, x: Value) -> Value:
        return self.node(function.capitalize(), x)

    def without_nan(self, x: Value) -> Value:
        # This keeps what is greater than alpha, which NaN is not.
        return self.node("ThresholdedRelu", x, alpha=float(np.finfo(np.float32).min))

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self.node("Clip", x, self.constant(low), self.constant(high))

    def ramp(self, x: Value, low: float, high: float) -> Value:
        return self.node("HardSigmoid", x, alpha=1 / (high - low), beta=-low / (high - low))

    def scale_negatives(self, x: Value, factors: ArrayLike) -> Value:
        return self.node("PRelu", x, self.constant(factors))

    def multiply_add(self, left: Value, right: Value, added: Value) -> Value:
        return self.node("Gemm", left, right, added)

    def mean(self, x: Value, axis: int = -1) -> Value:
        return self.node("ReduceMean", x, axes=[axis])

    def largest(self, x: Value, axis: int = -1) -> Value:
        return self.node("ReduceMax", x, axes=[axis])

    def join(self, parts: Sequence[Value], axis: int = -1) -> Value:
        return self.node("Concat", *parts, axis=axis) if len(parts) > 1 else parts[0]

    def split(self, x: Value, sizes: Sequence[int], axis: int = -1) -> list[Value]:
        if len(sizes) == 1:
            return [x]
        return self._add("Split", [x, self.integers(*sizes)], len(sizes), axis=axis)

    def cut(self, x: Value, start: int, stop: int) -> Value:
        return self.node("Slice", x, *map(self.integers, (start, stop, -1)))

    def take(self, x: Value, indices: ArrayLike) -> Value:
        return self.node("Gather", x, self.constant(indices, np.int32), axis=1)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.node("Reshape", x, self.integers(-1, *shape))

    def transpose(self, x: Value) -> Value:
        return self.node("Transpose", x, perm=[0, 2, 1])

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
