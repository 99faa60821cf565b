"""How large an arena TFLite Micro needs for a graph, worked out without the interpreter."""

from stapes.export.graph.tflite_file import Graph, Tensor

_ALIGNMENT = 16
# The interpreter's bookkeeping with 64-bit pointers, which is more than with 32-bit ones.
_FIXED_BYTES = 1536
_TENSOR_BYTES = 32
_PORT_BYTES = 96
_OPERATOR_BYTES = 168
_CHANNEL_BYTES = 8
# Held for each tensor only while the interpreter plans, in the place where activations go later.
_PLANNING_BYTES = 80


def arena_bytes(graph: Graph) -> int:
    """An arena size that is enough for the reference kernels, in whole KiB."""
    tensors = len(graph.tensors)
    channels = sum(op.output.shape[-1] for op in graph.operators if "CONV" in op.name)
    total = (
        _FIXED_BYTES
        + _TENSOR_BYTES * tensors
        + _PORT_BYTES * (len(graph.inputs) + len(graph.outputs))
        + _OPERATOR_BYTES * len(graph.operators)
        + _CHANNEL_BYTES * channels
        + max(_activation_bytes(graph), _PLANNING_BYTES * tensors)
    )
    return _round_up(total, 1024)


def _activation_bytes(graph: Graph) -> int:
    """Place the largest tensor first, each in the lowest gap that is free for its whole life."""
    born = dict.fromkeys(graph.inputs, 0)
    last_used: dict[Tensor, int] = {}
    for time, op in enumerate(graph.operators, 1):
        born[op.output] = time
        last_used |= dict.fromkeys((*op.inputs, op.output), time)
    last_used |= dict.fromkeys(graph.outputs, len(graph.operators))
    placed: dict[Tensor, tuple[int, int]] = {}
    for tensor in sorted(reversed(born), key=lambda t: -_round_up(t.size, _ALIGNMENT)):
        offset, size = 0, _round_up(tensor.size, _ALIGNMENT)
        for start, end in sorted(
            extent
            for other, extent in placed.items()
            if born[other] <= last_used[tensor] and born[tensor] <= last_used[other]
        ):
            if start - offset >= size:
                break
            offset = max(offset, end)
        placed[tensor] = (offset, offset + size)
    return max(end for _, end in placed.values())


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
