"""What every graph export needs to know about a table of layers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.model_file.layers import IntegerModel, Layer, real_factor


@dataclass(frozen=True)
class Convolution:
    """A layer as one convolution over time, which every runtime has.

    A skip becomes extra input channels after the layer's own, and a mean becomes a depthwise
    filter of ones. ``weights`` is (channels, taps) if ``depthwise``, else (outputs, inputs).
    """

    layer: Layer
    weights: NDArray[np.int8]
    depthwise: bool
    input_zero_point: int
    skip_zero_point: int = 0
    history: int = 0
    """Earlier frames that a streaming layer keeps as state."""
    padding: tuple[int, int] = (0, 0)
    """Frames of zeros before and after a window layer's input."""

    @property
    def channels(self) -> int:
        """Output channels."""
        return len(self.weights)

    @property
    def groups(self) -> int:
        """Sets of channels that do not mix."""
        return self.channels if self.depthwise else 1

    @property
    def kernel(self) -> NDArray[np.int8]:
        """The weights as (outputs, inputs per group, taps)."""
        return np.expand_dims(self.weights, 1 if self.depthwise else 2)

    @property
    def dilation(self) -> int:
        """Frames between taps."""
        return self.layer.dilation if self.layer.kind == "depthwise" else 1

    @property
    def factor(self) -> NDArray[np.float64]:
        """Output codes per unit of the accumulator, for each channel."""
        return real_factor(self.layer.multiplier, self.layer.shift)

    @property
    def joined_bias(self) -> NDArray[np.int64]:
        """The bias for a runtime that takes the input's zero point off the skip's codes too."""
        skip_weights = self.weights[:, self.layer.weights.shape[1] :]
        offset = 0 if self.layer.skip is None else self.input_zero_point - self.skip_zero_point
        return np.asarray(self.layer.bias + offset * skip_weights.sum(axis=1, dtype=np.int64))


def convolutions(model: IntegerModel) -> list[Convolution]:
    """Restate each layer of ``model`` as a convolution."""
    frames = model.frontend.frames
    zero_points = [0, *(layer.zero_point for layer in model.layers)]
    result = []
    for layer, zero_point in zip(model.layers, zero_points, strict=False):
        if layer.kind == "mean":
            step = Convolution(layer, np.ones((len(layer.bias), frames), np.int8), True, zero_point)
            frames = 1
        elif layer.kind == "pointwise":
            skip_zero_point = 0 if layer.skip is None else zero_points[layer.skip]
            step = Convolution(layer, _with_skip(layer), False, zero_point, skip_zero_point)
        else:
            reach = (layer.weights.shape[1] - 1) * layer.dilation
            causal = model.frontend.family == "streaming"
            history, padding = (reach, (0, 0)) if causal else (0, (reach // 2, reach - reach // 2))
            step = Convolution(layer, layer.weights, True, zero_point, 0, history, padding)
        result.append(step)
    return result


def _with_skip(layer: Layer) -> NDArray[np.int8]:
    if layer.skip_weights is None:
        return layer.weights
    skip = np.diag(layer.skip_weights) if layer.skip_weights.ndim == 1 else layer.skip_weights
    return np.hstack([layer.weights, skip])
