"""The integer network in NumPy, with 64-bit sums and none of the engine's layout."""

import numpy as np


def requantize(total, layer):
    high = (total * layer.multiplier.astype(np.int64) + 128) >> 8
    rounded = np.sign(high) * np.floor(np.abs(high) / 2.0**layer.shift + 0.5).astype(np.int64)
    return np.clip(rounded + layer.zero_point, -128, 127)


def depthwise(values, layer, causal):
    reach = (layer.weights.shape[1] - 1) * layer.dilation
    before = reach if causal else reach // 2
    padded = np.pad(values, [(0, 0), (before, reach - before), (0, 0)])
    return sum(
        padded[:, tap * layer.dilation :][:, : values.shape[1]] * weights
        for tap, weights in enumerate(layer.weights.T)
    )


def outputs(model, features):
    """The last layer's codes as (steps, outputs), from int8 (steps, frames, features)."""
    causal = model.causal
    tensors = [(features.swapaxes(0, 1) if causal else features).astype(np.int64)]
    for layer in model.layers:
        if layer.kind == "pointwise":
            total = tensors[-1] @ layer.weights.T
        elif layer.kind == "depthwise":
            total = depthwise(tensors[-1], layer, causal)
        else:
            assert layer.kind == "mean"
            total = tensors[-1].sum(axis=1, keepdims=True)
        if layer.skip is not None:
            weights = layer.skip_weights
            total += tensors[layer.skip] @ (np.diag(weights) if weights.ndim == 1 else weights.T)
        tensors.append(requantize(total + layer.bias, layer) - layer.zero_point)
    return tensors[-1].reshape(len(features), model.outputs)


def logits(model, features):
    """The live code of each step."""
    return outputs(model, features)[:, 0]


def both_probabilities(model, features):
    """The engine's live and settled uint16 probabilities, each at its own step."""
    values = np.rint(65536 / (1 + np.exp(-outputs(model, features) / 16))).astype(np.uint16)
    if model.frontend.family == "window":
        values[~features.any(axis=(1, 2))] = 0
    live, settled = values[:, 0], values[model.settled_steps :, int(model.outputs > 1)]
    return live, np.concatenate([settled, live[len(settled) :]])


def second_looks(model, features):
    """The second look at each step that gets one, at its own step."""
    logits = outputs(model, features)[model.second_look_steps :, 2]
    return np.rint(65536 / (1 + np.exp(-logits / 16))).astype(np.uint16)


def probabilities(model, features):
    """The live probabilities."""
    return both_probabilities(model, features)[0]


def settled_probabilities(model, features):
    """The settled probabilities. The last steps, which have none, take their live ones."""
    return both_probabilities(model, features)[1]
