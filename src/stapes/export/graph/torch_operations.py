"""``Operations`` that run in PyTorch, for tracing."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stapes.export.graph.tensors import Function, is_sparse


class TorchOperations:
    def constant(self, values: ArrayLike) -> Tensor:
        array = np.array(values, np.float32)
        if not is_sparse(array):
            return torch.from_numpy(array)
        places = np.flatnonzero(array)
        entries = torch.from_numpy(places), torch.from_numpy(array.ravel()[places])
        return torch.zeros(array.size, dtype=torch.float32).scatter(0, *entries).view(array.shape)

    def apply(self, function: Function, x: Tensor) -> Tensor:
        result: Tensor = getattr(torch, function)(x)
        return result

    def without_nan(self, x: Tensor) -> Tensor:
        return x.nan_to_num()

    def clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return x.clamp(low, high)

    def ramp(self, x: Tensor, low: float, high: float) -> Tensor:
        return ((x - low) / (high - low)).clamp(0, 1)

    def scale_negatives(self, x: Tensor, factors: ArrayLike) -> Tensor:
        return torch.prelu(x, self.constant(factors))

    def multiply_add(self, left: Tensor, right: Tensor, added: Tensor) -> Tensor:
        return torch.addmm(added, left, right)

    def mean(self, x: Tensor, axis: int = -1) -> Tensor:
        return x.mean(axis, keepdim=True)

    def largest(self, x: Tensor, axis: int = -1) -> Tensor:
        return x.amax(axis, keepdim=True)

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        return torch.cat(list(parts), axis) if len(parts) > 1 else parts[0]

    def split(self, x: Tensor, sizes: Sequence[int], axis: int = -1) -> list[Tensor]:
        return list(x.split_with_sizes(list(sizes), axis)) if len(sizes) > 1 else [x]

    def cut(self, x: Tensor, start: int, stop: int) -> Tensor:
        return x[..., start:stop]

    def take(self, x: Tensor, indices: ArrayLike) -> Tensor:
        return x.index_select(1, torch.from_numpy(np.array(indices, np.int32)))

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(-1, *shape)

    def transpose(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)

    def convolve(
        self,
        x: Tensor,
        weights: Tensor,
        bias: Tensor,
        groups: int,
        dilation: int,
        padding: tuple[int, int],
    ) -> Tensor:
        padded = torch.nn.functional.pad(x, padding) if any(padding) else x
        return torch.conv1d(padded, weights, bias, dilation=dilation, groups=groups)
