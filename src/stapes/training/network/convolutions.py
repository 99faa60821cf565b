"""Convolutions of (batch, time, channels) tensors.

Torch's own are several times slower to train on a CPU at these sizes. These use only matrix
products and elementwise work, so they are also deterministic on a GPU. Short rows, which are
windows, come back with each channel contiguous in memory: the next layer then needs no copy.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_LONGEST_WINDOW = 64


def pointwise(inputs: Tensor, weights: Tensor, norm: nn.BatchNorm1d | None = None) -> Tensor:
    """A 1x1 convolution, then perhaps batch norm. ``weights`` is (outputs, inputs)."""
    batch, frames, _ = inputs.shape
    if frames > _LONGEST_WINDOW:
        rows = inputs.flatten(0, 1) @ weights.T
        return (norm(rows) if norm else rows).view(batch, frames, -1)
    rows = (weights @ inputs.permute(2, 0, 1).flatten(1))[None]
    return (norm(rows) if norm else rows).view(-1, batch, frames).permute(1, 2, 0)


def present_tap(taps: int, causal: bool) -> int:
    """The tap that meets the present step: the last, or the middle one."""
    return taps - 1 if causal else taps // 2


def depthwise(inputs: Tensor, weights: Tensor, dilation: int, causal: bool) -> Tensor:
    """Keep the length, and pad with zeros. ``weights`` is (channels, taps), oldest tap first."""
    _, frames, channels = inputs.shape
    taps = weights.shape[1]
    now = present_tap(taps, causal)
    delays = tuple((now - tap) * dilation for tap in range(taps))
    if frames > _LONGEST_WINDOW:
        return _DelayedSum.apply(inputs, weights, delays)  # type: ignore[no-any-return,no-untyped-call]
    banded = (weights @ _bands(frames, delays, inputs.device)).view(channels, frames, frames)
    return torch.bmm(inputs.permute(2, 0, 1).contiguous(), banded).permute(1, 2, 0)


@cache
def _bands(frames: int, delays: tuple[int, ...], device: torch.device) -> Tensor:
    """For each tap, a flattened (input frame, output frame) matrix that is 1 on its diagonal."""
    time = torch.arange(frames)
    lag = (time[None, :] - time[:, None]).flatten()
    return (lag == torch.tensor(delays)[:, None]).float().to(device)


def _overlaps(
    delays: tuple[int, ...], frames: int, channels: int
) -> list[tuple[int, slice, slice]]:
    """Each tap that reaches anything, with the flattened stretches that it reads and writes."""
    overlaps = []
    for tap, delay in enumerate(delays):
        if abs(delay) < frames:
            early = slice(0, (frames - abs(delay)) * channels)
            late = slice(abs(delay) * channels, frames * channels)
            overlaps.append((tap, early, late) if delay >= 0 else (tap, late, early))
    return overlaps


class _DelayedSum(torch.autograd.Function):
    """Time and channels are flattened together, so that a few channels still fill SIMD lanes."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, delays: tuple[int, ...]) -> Tensor:
        _, frames, channels = inputs.shape
        flat, tiled = inputs.flatten(1), weights.T.repeat(1, frames)
        ctx.save_for_backward(flat, tiled)
        ctx.overlaps = _overlaps(delays, frames, channels)
        outputs = inputs.new_zeros(inputs.shape)
        total = outputs.flatten(1)
        for tap, read, write in ctx.overlaps:
            total[:, write].addcmul_(flat[:, read], tiled[tap, read])
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        flat, tiled = ctx.saved_tensors
        upstream = gradient.flatten(1)
        to_inputs, to_tiled = flat.new_zeros(flat.shape), tiled.new_zeros(tiled.shape)
        for tap, read, write in ctx.overlaps:
            to_inputs[:, read].addcmul_(upstream[:, write], tiled[tap, read])
            to_tiled[tap, read] = (upstream[:, write] * flat[:, read]).sum(0)
        to_weights = to_tiled.view(-1, *gradient.shape[1:]).sum(1).T
        return to_inputs.view(gradient.shape), to_weights, None
