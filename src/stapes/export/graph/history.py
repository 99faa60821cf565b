"""The earlier inputs of a causal network's depthwise layers, kept and read all together."""

from collections.abc import Sequence
from math import gcd

import numpy as np

from stapes.export.graph.tensors import Array, Operations, Tensor
from stapes.export.graph.wiring import Convolution


class History:
    """Lays out a state of (batch, chunks, values in a chunk), so that a call copies it only twice.

    A chunk's length divides every layer's width. The head, which others use, comes first. Then
    comes layer after layer, oldest step first.
    """

    def __init__(self, layers: Sequence[Convolution], steps: int, head_size: int) -> None:
        self._layers, self._steps = layers, steps
        self._widths = [layer.channels for layer in layers]
        chunk = gcd(*self._widths) or head_size
        self._head = -(-head_size // chunk)
        self._lengths = [layer.history * layer.channels // chunk for layer in layers]
        self._count, self._chunk = self._head + sum(self._lengths), chunk
        self.shape = (self._count, chunk)
        self.head_size = self._head * chunk
        """At least the size asked for."""

    def head(self, ops: Operations, state: Tensor) -> Tensor:
        return ops.reshape(ops.take(state, np.arange(self._head)), self.head_size)

    def totals(self, ops: Operations, state: Tensor, taps: Sequence[Array]) -> list[Tensor]:
        """For each layer, its bias plus those of its ``taps`` that fall before this call."""
        if not self._layers:
            return []
        most, width = max(map(len, taps)) - 1, sum(self._widths)
        picks, weights = [], []
        for layer, own, timeline in zip(self._layers, taps, self._timelines(), strict=True):
            times = np.arange(most)[:, None] * layer.dilation + np.arange(self._steps)
            picks.append(timeline[times.clip(max=layer.history - 1)])
            is_past = (times < layer.history)[..., None]
            weights.append(np.resize(own, (most, 1, layer.channels)) * is_past)
        past = ops.reshape(ops.take(state, np.dstack(picks).ravel()), most, self._steps * width)
        products = past * ops.constant(np.dstack(weights).reshape(most, -1))
        sums = ops.reshape(ops.constant(np.ones((1, most))) @ products, width)
        biases = np.concatenate([step.layer.bias * step.factor for step in self._layers])
        return ops.split(sums + ops.constant(biases), self._widths)

    def following(
        self, ops: Operations, state: Tensor, head: Sequence[Tensor], inputs: Sequence[Tensor]
    ) -> Tensor:
        """The next state, from the parts of its head and this call's input of each layer."""
        added = self._steps * sum(self._widths)
        new = ops.join([*head, ops.reshape(ops.join(inputs), added)] if inputs else head)
        new = ops.reshape(new, self._head + added // self._chunk, self._chunk)
        if not inputs:
            return new
        kept = [timeline[self._steps :].ravel() for timeline in self._timelines()]
        order = np.concatenate([self._count + np.arange(self._head), *kept])
        return ops.take(ops.join([state, new], 1), order)

    def _timelines(self) -> list[Array]:
        """The numbers of each layer's chunks, with a row for each step.

        The last rows are this call's steps, which are numbered after the state and the new head.
        """
        ends = np.cumsum(self._widths) // self._chunk
        old = np.split(np.arange(self._head, self._count), np.cumsum(self._lengths)[:-1])
        new = self._count + self._head + np.arange(self._steps * ends[-1]).reshape(self._steps, -1)
        return [
            np.vstack([before.reshape(-1, now.shape[1]), now])
            for before, now in zip(old, np.split(new, ends[:-1], axis=1), strict=True)
        ]
