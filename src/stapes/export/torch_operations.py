"""``Operations`` that run in PyTorch, for tracing."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stapes.export.tensors import Function


class TorchOperations:
    def constant(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32))

    def apply(self, function: Function, x: Tensor) -> Tensor:
        result: Tensor = getattr(torch, function)(x)
        return result

    def without_nan(self, x: Tensor) -> Tensor:
        return x.nan_to_num()

    def clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return x.clamp(low, high)

    def mean(self, x: Tensor, axis: int = -1) -> Tensor:
        return x.mean(axis, keepdim=True)

    def largest(self, x: Tensor, axis: int = -1) -> Tensor:
        return x.amax(axis, keepdim=True)

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        return torch.cat(list(parts), axis)

    def cut(self, x: Tensor, start: int, stop: int) -> Tensor:
        return x[..., start:stop]

    def take(self, x: Tensor, indices: ArrayLike) -> Tensor:
        return x[..., torch.from_numpy(np.array(indices, np.int64))]

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(-1, *shape)

    def transpose(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)

    def power_spectrum(self, x: Tensor) -> Tensor:
        return torch.view_as_real(torch.fft.rfft(x)).square().sum(-1)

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
