"""Streaming networks on a CPU, through the fused blocks of ``fused.c``.

They compute what torch's operators do, in less time. The C is compiled for this very
processor when it is first needed, by GCC or Clang.
"""

import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from stapes.errors import StapesError
from stapes.model_file.layers import FEATURE_SCALE
from stapes.model_file.weights import NORM_EPSILON, LayerSpec
from stapes.training.network.convolutions import present_tap

_TILE = 64
_SIZES = ("batch", "inputs", "outputs", "frames", "padded", "taps", "dilation", "now")
_ARRAYS = ("valid", "kernel", "mix", "gain", "offset", "x", "mean", "variance", "mixed", "y")


class _Block(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_long) for name in _SIZES),
        ("epsilon", ctypes.c_float),
        *((name, ctypes.c_void_p) for name in (*_ARRAYS, "scratch")),
    )


@cache
def _library() -> ctypes.CDLL:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fno-math-errno", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        built, source = str(Path(folder, "fused.so")), str(Path(__file__).with_suffix(".c"))
        command = [*compiler, *flags, "-o", built, source, "-lm"]
        try:
            subprocess.run(command, check=True, capture_output=True, text=True)
            library = ctypes.CDLL(built)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = getattr(error, "stderr", None) or error
            raise StapesError(
                f"fused training needs GCC or Clang as cc, or --set fused=false: {cause}"
            ) from error
    library.scratch_floats.restype = ctypes.c_long
    return library


def _call(name: str, sizes: Sequence[int], arrays: Sequence[Tensor], argument: Any) -> None:
    block = _Block(*sizes, NORM_EPSILON, *(array.data_ptr() for array in arrays))
    scratch = torch.zeros(_library().scratch_floats(ctypes.byref(block)))
    block.scratch = scratch.data_ptr()
    getattr(_library(), name)(ctypes.byref(block), argument)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, sizes: tuple[int, ...], norm: nn.BatchNorm1d, valid: Tensor, *inputs: Tensor
    ) -> Tensor:
        """``inputs`` are the kernel, the mix, the gain, the offset and x."""
        batch, _, outputs, frames, padded, *_ = sizes
        assert norm.running_mean is not None and norm.running_var is not None and norm.momentum
        mean, variance = norm.running_mean.clone(), norm.running_var.clone()
        mixed, y = torch.empty(batch, outputs, padded), torch.empty(batch, outputs, padded)
        arrays = valid, *(values.contiguous() for values in inputs), mean, variance, mixed, y
        _call("forward", sizes, arrays, int(norm.training))
        if norm.training:
            norm.running_mean.lerp_(mean, norm.momentum)
            norm.running_var.lerp_(variance / (1 - 1 / (batch * frames)), norm.momentum)
        ctx.sizes = sizes
        ctx.save_for_backward(*arrays)
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        arrays = ctx.saved_tensors
        *weights, x = (torch.empty_like(values) for values in arrays[1:6])
        order = gradient.contiguous(), x, *weights
        pointers = (ctypes.c_void_p * len(order))(*(values.data_ptr() for values in order))
        _call("backward", ctx.sizes, arrays, pointers)
        return None, None, None, *weights, x if ctx.needs_input_grad[-1] else None


def fits(specs: Sequence[LayerSpec]) -> bool:
    """Whether these layers are an adapter, plain residual blocks, and a plain output layer."""
    adapter, *body, head = specs
    mix = LayerSpec("pointwise", adapter.channels, norm=True, relu=True)
    blocks = [
        spec
        for at, old in enumerate(body[::2])
        for spec in (
            LayerSpec("depthwise", mix.channels, old.taps, old.dilation, old.causal),
            LayerSpec("pointwise", mix.channels, norm=True, relu=True, skip=2 * at + 1),
        )
    ]
    return [adapter, *body, head] == [
        mix,
        *blocks,
        LayerSpec("pointwise", head.channels, bias=True),
    ]


def outputs(layers: Sequence[Any], features: Tensor) -> Tensor:
    """What a network of these layers gives for ``features``, where :func:`fits` is true of them."""
    adapter, *body, head = layers
    batch, frames, width = features.shape
    padded = frames + -frames % _TILE
    valid = (torch.arange(padded) < frames).float()
    values = torch.zeros(batch, width, padded)
    values[..., :frames] = features.transpose(1, 2)
    values *= FEATURE_SCALE
    for spread, mix in [(None, adapter), *zip(body[::2], body[1::2], strict=True)]:
        kernel, shape = torch.empty(0), (0, 0, 0)
        if spread:
            spec, kernel = spread.spec, spread.conv.weight
            shape = spec.taps, spec.dilation, present_tap(spec.taps, spec.causal)
        sizes = batch, values.shape[1], mix.spec.channels, frames, padded, *shape
        weights = kernel, mix.conv.weight, mix.norm.weight, mix.norm.bias
        values = _Fused.apply(sizes, mix.norm, valid, *weights, values)  # type: ignore[no-untyped-call]
    rows = head.conv.weight.flatten(1).expand(batch, -1, -1)
    return torch.bmm(rows, values)[..., :frames].mT + head.conv.bias  # type: ignore[no-any-return]
