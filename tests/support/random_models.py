"""Seeded models with random weights, scaled so that their activations neither die nor saturate."""

import numpy as np

from stapes.model_file.layers import Frontend, IntegerModel, Layer

RELU = -128


class _Builder:
    def __init__(self, seed, frontend, bits):
        self.rng = np.random.default_rng(seed)
        self.frontend, self.bits = frontend, bits
        self.layers = []
        self.channels = [frontend.features]

    def weights(self, *shape):
        """Rows that sum to about zero, so that the sign of the output depends on the input."""
        top = 7 if self.bits == 4 else 127
        values = self.rng.uniform(-top, top, shape)
        if shape[-1] > 1:
            values -= values.mean(axis=-1, keepdims=True)
        return np.rint(values).clip(-top, top).astype(np.int8)

    def add(self, kind, weights, zero_point, factor=None, **rest):
        outputs = len(weights)
        if factor is None:
            norm = np.linalg.norm(weights.astype(float), axis=1).clip(2)
            factor = self.rng.uniform(0.8, 1.5, outputs) / norm
        mantissa, exponent = np.frexp(np.broadcast_to(factor, outputs))
        bias = (self.rng.normal(0, 6, outputs) / factor).astype(np.int32)
        multiplier, shift = (mantissa * 256).astype(np.uint8), (-exponent).clip(0).astype(np.uint8)
        self.layers.append(
            Layer(kind, weights, bias, multiplier, shift, zero_point, bits=self.bits, **rest)
        )
        self.channels.append(outputs)

    def pointwise(self, outputs, zero_point=RELU, **skip):
        self.add("pointwise", self.weights(outputs, self.channels[-1]), zero_point, **skip)

    def depthwise(self, taps, dilation=1):
        zero_point = int(self.rng.integers(-20, 20))
        self.add("depthwise", self.weights(self.channels[-1], taps), zero_point, dilation=dilation)

    def finish(self, settled_steps=0, **looks):
        self.pointwise(1 + bool(settled_steps) + bool(looks.get("second_look_steps")), zero_point=0)
        parameters = sum(layer.weights.size + layer.bias.size for layer in self.layers)
        return IntegerModel(self.frontend, tuple(self.layers), parameters, settled_steps, **looks)


def random_streaming_model(
    seed,
    channels=12,
    dilations=(1, 2, 4, 8, 16, 32),
    taps=4,
    bits=8,
    bands=19,
    settled_steps=0,
    frontend="streaming",
    **looks,
):
    """A causal model on the streaming or the frugal frontend. `looks` go to `IntegerModel`."""
    step_samples = 512 if frontend == "frugal" else 256
    net = _Builder(seed, Frontend(frontend, bands, step_samples), bits)
    net.pointwise(channels)
    for dilation in dilations:
        skip = len(net.layers)
        net.depthwise(taps, dilation)
        added = net.rng.integers(1, 7 if bits == 4 else 127, channels).astype(np.int8)
        net.pointwise(channels, skip=skip, skip_weights=added)
    return net.finish(settled_steps, **looks)


def random_frugal_model(seed, settled_steps=3, **changes):
    """By default, the shape of `tiny`."""
    shape = {"dilations": (1, 1, 1, 2, 4, 8, 12), "taps": 5, "bands": 18, **changes}
    return random_streaming_model(seed, settled_steps=settled_steps, frontend="frugal", **shape)


def random_window_model(seed, wide=10, narrow=7, bits=8, context_samples=3200, step_samples=3200):
    """By default, about the size of `kilo-2k`. wide=128 and narrow=64 give `kilo-81k`'s shape."""
    net = _Builder(seed, Frontend("window", 64, step_samples, context_samples), bits)
    net.pointwise(wide)
    net.depthwise(11)
    for channels in (wide, narrow, narrow):
        net.pointwise(channels)
    skip = len(net.layers)
    net.depthwise(17)
    net.pointwise(narrow)
    net.depthwise(17)
    net.pointwise(narrow, skip=skip, skip_weights=net.weights(narrow, narrow))
    net.depthwise(29, dilation=2)
    net.pointwise(wide)
    net.pointwise(wide)
    net.add("mean", np.zeros((wide, 0), np.int8), RELU, factor=2 / net.frontend.frames)
    return net.finish()
