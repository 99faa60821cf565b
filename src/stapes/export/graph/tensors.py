"""The few tensor operations from which ONNX and TorchScript graphs are both built.

The detector is written once against ``Operations``. A tensor is whatever the backend makes, and
takes ``+ - * /`` and ``@`` with other tensors and with numbers. Its first axis has a row for each
stream of a batch, or for each of several steps of one stream.

At these sizes a runtime spends more on starting an operation than on its arithmetic. So the graphs
are written for few operations: whatever is linear becomes one product with a matrix.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Tensor: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Function = Literal["abs", "log", "round", "sigmoid", "sign", "sqrt"]


class Operations(Protocol):
    """All in float32."""

    def constant(self, values: ArrayLike) -> Tensor: ...

    def apply(self, function: Function, x: Tensor) -> Tensor:
        """Apply a function to each value."""

    def without_nan(self, x: Tensor) -> Tensor:
        """NaN becomes 0. No value may be infinite."""

    def clip(self, x: Tensor, low: float, high: float) -> Tensor: ...

    def ramp(self, x: Tensor, low: float, high: float) -> Tensor:
        """0 up to ``low``, 1 from ``high``, and a straight line between."""

    def scale_negatives(self, x: Tensor, factors: ArrayLike) -> Tensor:
        """Multiply the values below 0 by their column's factor."""

    def multiply_add(self, left: Tensor, right: Tensor, added: Tensor) -> Tensor:
        """``left @ right + added`` for two matrices."""

    def mean(self, x: Tensor, axis: int = -1) -> Tensor:
        """The axis stays, with length 1."""

    def largest(self, x: Tensor, axis: int = -1) -> Tensor:
        """The axis stays, with length 1."""

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor: ...

    def split(self, x: Tensor, sizes: Sequence[int], axis: int = -1) -> list[Tensor]: ...

    def cut(self, x: Tensor, start: int, stop: int) -> Tensor:
        """Slice the last axis."""

    def take(self, x: Tensor, indices: ArrayLike) -> Tensor:
        """Index the second axis."""

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """``shape`` leaves out the first axis, which takes whatever length is left."""

    def transpose(self, x: Tensor) -> Tensor:
        """Swap the last two of three axes."""

    def convolve(
        self,
        x: Tensor,
        weights: Tensor,
        bias: Tensor,
        groups: int,
        dilation: int,
        padding: tuple[int, int],
    ) -> Tensor:
        """Convolve (batch, channels, frames) along its frames."""


def is_sparse(array: Array) -> bool:
    """Whether a file is much smaller with only the places and values of the non-zero entries."""
    return bool(array.size > 256 and np.count_nonzero(array) < array.size / 8)


def linear(ops: Operations, formula: Callable[..., Array], *inputs: tuple[Tensor, int]) -> Tensor:
    """Apply a NumPy formula that is linear, apart from a constant, as a matrix product.

    Each input is a tensor and its number of columns. The formula takes one array for each.

    >>> linear(ops, lambda a, b: a - b.mean(1, keepdims=True) + 1, (first, 8), (second, 3))
    """
    tensors, widths = zip(*inputs, strict=True)
    unit_rows_then_zeros = np.eye(sum(widths) + 1, sum(widths))
    results = formula(*np.split(unit_rows_then_zeros, np.cumsum(widths)[:-1], axis=1))
    matrix, bias = (results[:-1] - results[-1]).round(10), results[-1]  # Zeros stay zeros.
    total = ops.constant(bias)
    if len(tensors) == 2:  # A second product costs less than a join.
        total = ops.multiply_add(tensors[1], ops.constant(matrix[widths[0] :]), total)
        tensors, matrix = tensors[:1], matrix[: widths[0]]
    return ops.multiply_add(ops.join(tensors), ops.constant(matrix), total)


class State:
    """The named parts of a flat state, and their next values. A part not written stays as it is.

    A fresh state is zeros. If some part must start from other values, the first part is "started",
    which is 1 from the first call on. A caller who knows that it is may say ``running``.
    """

    def __init__(
        self, ops: Operations, flat: Tensor, sizes: Mapping[str, int], running: bool = False
    ) -> None:
        parts = ops.split(flat, list(sizes.values())) if sizes else []
        self._parts = dict(zip(sizes, parts, strict=True))
        self._next = dict(self._parts)
        self._fresh = None
        if "started" in sizes and not running:
            self._fresh = ops.constant(1) - self._parts["started"]
            self._next["started"] = self._parts["started"] + self._fresh

    def read(self, name: str, initial: Callable[[], Tensor] | None = None) -> Tensor:
        """(batch, size). In the first call it is ``initial()``, or zeros."""
        if initial is None or self._fresh is None:
            return self._parts[name]
        return self._parts[name] + initial() * self._fresh

    def write(self, name: str, value: Tensor) -> None:
        self._next[name] = value

    def following(self) -> list[Tensor]:
        """The parts for the next call, in order."""
        return list(self._next.values())
