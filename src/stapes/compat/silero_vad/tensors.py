"""Taking and giving tensors without ever importing torch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_array(value: Any) -> NDArray[Any]:
    """A tensor on any device, an array or a list, as an array."""
    array: NDArray[Any] = value.numpy(force=True) if hasattr(value, "detach") else np.asarray(value)
    return array


def to_result(array: NDArray[Any]) -> Any:
    """A tensor if the program has imported torch, and otherwise the array."""
    torch = sys.modules.get("torch")
    return array if torch is None else torch.from_numpy(array)
