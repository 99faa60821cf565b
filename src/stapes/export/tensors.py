"""The few tensor operations from which ONNX and TorchScript graphs are both built.

The detector is written once against ``Operations``. A tensor is whatever the backend makes, has the
batch as its first axis, and takes ``+ - * /`` and ``@`` with other tensors and with numbers.
"""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import ArrayLike

Tensor: TypeAlias = Any
Function = Literal["abs", "log", "round", "sigmoid", "sign", "sqrt"]


class Operations(Protocol):
    """All in float32."""

    def constant(self, values: ArrayLike) -> Tensor: ...

    def apply(self, function: Function, x: Tensor) -> Tensor:
        """Apply a function to each value."""

    def without_nan(self, x: Tensor) -> Tensor:
        """NaN becomes 0."""

    def clip(self, x: Tensor, low: float, high: float) -> Tensor: ...

    def mean(self, x: Tensor, axis: int = -1) -> Tensor:
        """The axis stays, with length 1."""

    def largest(self, x: Tensor, axis: int = -1) -> Tensor:
        """The axis stays, with length 1."""

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor: ...

    def cut(self, x: Tensor, start: int, stop: int) -> Tensor:
        """Slice the last axis."""

    def take(self, x: Tensor, indices: ArrayLike) -> Tensor:
        """Index the last axis, which takes the shape of ``indices``."""

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """``shape`` leaves out the batch."""

    def transpose(self, x: Tensor) -> Tensor:
        """Swap the last two of three axes."""

    def power_spectrum(self, x: Tensor) -> Tensor:
        """(batch, frames, n) to (batch, frames, n / 2 + 1)."""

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


class State:
    """Hands out successive parts of a flat state, and collects their next values."""

    def __init__(self, operations: Operations, flat: Tensor) -> None:
        self._operations = operations
        self._flat = flat
        self._sizes: dict[str, int] = {}
        self._next: dict[str, Tensor] = {}

    @property
    def size(self) -> int:
        """Values handed out so far."""
        return sum(self._sizes.values())

    def read(self, name: str, size: int) -> Tensor:
        """A new part, (batch, size), which is zeros at the start."""
        start = self.size
        self._sizes[name] = size
        return self._operations.cut(self._flat, start, start + size)

    def write(self, name: str, value: Tensor) -> None:
        self._next[name] = self._operations.reshape(value, self._sizes[name])

    def following(self) -> Tensor:
        """The flat state for the next step."""
        return self._operations.join([self._next[name] for name in self._sizes])
