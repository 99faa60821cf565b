"""What every graph export needs to know about a table of layers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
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
    """Earlier frames that a causal layer keeps as state."""
    padding: tuple[int, int] = (0, 0)
    """Frames of zeros before and after a centred layer's input."""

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
    def limits(self) -> tuple[int, int]:
        """Where the output saturates, in codes less the zero point."""
        return -128 - self.layer.zero_point, 127 - self.layer.zero_point

    @property
    def joined_bias(self) -> NDArray[np.int64]:
        """The bias for a runtime that takes the input's zero point off the skip's codes too."""
        skip_weights = self.weights[:, self.layer.weights.shape[1] :]
        offset = 0 if self.layer.skip is None else self.input_zero_point - self.skip_zero_point
        return np.asarray(self.layer.bias + offset * skip_weights.sum(axis=1, dtype=np.int64))


def convolutions(model: IntegerModel) -> list[Convolution]:
    """Restate each layer of ``model`` as a convolution. The last gives the live logit alone."""
    frames, layers = model.frontend.frames, _live_layers(model)
    zero_points = [0, *(layer.zero_point for layer in layers)]
    result = []
    for layer, zero_point in zip(layers, zero_points, strict=False):
        if layer.kind == "mean":
            step = Convolution(layer, np.ones((len(layer.bias), frames), np.int8), True, zero_point)
            frames = 1
        elif layer.kind == "pointwise":
            skip_zero_point = 0 if layer.skip is None else zero_points[layer.skip]
            step = Convolution(layer, _with_skip(layer), False, zero_point, skip_zero_point)
        elif layer.kind == "depthwise":
            reach = (layer.weights.shape[1] - 1) * layer.dilation
            centred = (reach // 2, reach - reach // 2)
            history, padding = (reach, (0, 0)) if model.causal else (0, centred)
            step = Convolution(layer, layer.weights, True, zero_point, 0, history, padding)
        else:
            raise StapesError(f"no graph export has '{layer.kind}' layers")
        result.append(step)
    return result


def _live_layers(model: IntegerModel) -> tuple[Layer, ...]:
    *body, last = model.layers
    if not model.settled_steps:
        return model.layers
    if last.kind != "pointwise":
        # Twice the first channel, times 128 / 256.
        scale = np.array([128], np.uint8), np.zeros(1, np.uint8)
        weights = 2 * np.eye(1, len(last.bias), dtype=np.int8)
        first = Layer("pointwise", weights, np.zeros(1, np.int32), *scale)
        return (*model.layers, first)
    live = replace(
        last,
        weights=last.weights[:1],
        bias=last.bias[:1],
        multiplier=last.multiplier[:1],
        shift=last.shift[:1],
        skip_weights=None if last.skip is None else _with_skip(last)[:1, last.weights.shape[1] :],
    )
    return (*body, live)


def _with_skip(layer: Layer) -> NDArray[np.int8]:
    if layer.skip_weights is None:
        return layer.weights
    skip = np.diag(layer.skip_weights) if layer.skip_weights.ndim == 1 else layer.skip_weights
    return np.hstack([layer.weights, skip])
