"""Write tensors and built-in operators as a ``.tflite`` flatbuffer, without TensorFlow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
# Each operator's options table, and the first version of it that takes int8 tensors.
_OPERATORS = {
    "ADD": ("AddOptions", 2),
    "CONCATENATION": ("ConcatenationOptions", 2),
    "CONV_2D": ("Conv2DOptions", 3),
    "DEPTHWISE_CONV_2D": ("DepthwiseConv2DOptions", 3),
    "STRIDED_SLICE": ("StridedSliceOptions", 2),
}


@dataclass(frozen=True, eq=False)
class Tensor:
    """An int8 activation, or a constant if it has ``data``. Several scales run along ``axis``."""

    name: str
    shape: tuple[int, ...]
    scales: tuple[float, ...] = ()
    zero_point: int = 0
    data: NDArray[np.int8] | NDArray[np.int32] | None = None
    axis: int = 0

    @property
    def size(self) -> int:
        """Number of values."""
        return prod(self.shape)


@dataclass(frozen=True)
class Operator:
    """A built-in operator, named as in the schema, as are the fields in ``options``."""

    name: str
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: Mapping[str, int] = field(default_factory=dict)


@dataclass
class Graph:
    """Operators in the order in which they run."""

    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)

    @property
    def tensors(self) -> list[Tensor]:
        """Every tensor, once."""
        used = [tensor for op in self.operators for tensor in (*op.inputs, op.output)]
        return list(dict.fromkeys(self.inputs + used))

    @property
    def operator_names(self) -> list[str]:
        """What an op resolver must register."""
        return sorted({op.name for op in self.operators})


def serialise(graph: Graph) -> bytes:
    """Return the bytes of a ``.tflite`` file that holds ``graph``."""
    writer = _Writer(graph)
    tensors = [writer.tensor(tensor) for tensor in graph.tensors]
    subgraph = writer.table(
        "SubGraph",
        Tensors=writer.tables(tensors),
        Inputs=writer.indices(graph.inputs),
        Outputs=writer.indices(graph.outputs),
        Operators=writer.tables([writer.operator(op) for op in graph.operators]),
    )
    model = writer.table(
        "Model",
        Version=_SCHEMA_VERSION,
        OperatorCodes=writer.tables([writer.code(name) for name in graph.operator_names]),
        Subgraphs=writer.tables([subgraph]),
        Buffers=writer.tables(writer.buffers),
    )
    writer.builder.Finish(model, file_identifier=b"TFL3")
    return bytes(writer.builder.Output())


class _Writer:
    """Methods return flatbuffer offsets."""

    def __init__(self, graph: Graph) -> None:
        self.builder = flatbuffers.Builder()
        self.buffers = [self.table("Buffer")]  # Buffer 0 is empty, and stands for "no data".
        self._index = {tensor: index for index, tensor in enumerate(graph.tensors)}
        self._operator_names = graph.operator_names
        self._vectors: dict[tuple[str, bytes], int] = {}

    def table(self, kind: str, **fields: int) -> int:
        getattr(tflite, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(self.builder, value)
        return int(getattr(tflite, f"{kind}End")(self.builder))

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def vector(self, values: Sequence[Any], dtype: str) -> int:
        """Store equal vectors once: per-channel zero points would outweigh a small model."""
        array = np.array(values, dtype)
        key = (dtype, array.tobytes())
        if key not in self._vectors:
            self._vectors[key] = self.builder.CreateNumpyVector(array)
        return self._vectors[key]

    def indices(self, tensors: Sequence[Tensor]) -> int:
        return self.vector([self._index[tensor] for tensor in tensors], "int32")

    def tensor(self, tensor: Tensor) -> int:
        fields = {"Type": tflite.TensorType.INT8}
        if tensor.data is not None:
            data = tensor.data.astype(tensor.data.dtype.newbyteorder("<")).tobytes()
            self.builder.Prep(_BUFFER_ALIGNMENT, len(data))
            self.buffers.append(self.table("Buffer", Data=self.builder.CreateByteVector(data)))
            fields["Buffer"] = len(self.buffers) - 1
            fields["Type"] = getattr(tflite.TensorType, tensor.data.dtype.name.upper())
        if tensor.scales:
            fields["Quantization"] = self.table(
                "QuantizationParameters",
                Scale=self.vector(tensor.scales, "float32"),
                ZeroPoint=self.vector([tensor.zero_point] * len(tensor.scales), "int64"),
                QuantizedDimension=tensor.axis,
            )
        name = self.builder.CreateString(tensor.name)
        return self.table("Tensor", Name=name, Shape=self.vector(tensor.shape, "int32"), **fields)

    def operator(self, op: Operator) -> int:
        options, _ = _OPERATORS[op.name]
        return self.table(
            "Operator",
            OpcodeIndex=self._operator_names.index(op.name),
            Inputs=self.indices(op.inputs),
            Outputs=self.indices([op.output]),
            BuiltinOptionsType=getattr(tflite.BuiltinOptions, options),
            BuiltinOptions=self.table(options, **op.options),
        )

    def code(self, name: str) -> int:
        code = getattr(tflite.BuiltinOperator, name)
        _, version = _OPERATORS[name]
        return self.table(
            "OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code, Version=version
        )
