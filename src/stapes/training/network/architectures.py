"""The two families' tables of layers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE, Frontend
from stapes.model_file.weights import FloatModel, LayerSpec
from stapes.training.settings import StreamingNetwork, WindowNetwork

WINDOW_BANDS = 64
WINDOW_STEP_SAMPLES = 3200


class Shape(NamedTuple):
    """A network with no values yet."""

    frontend: Frontend
    layers: tuple[LayerSpec, ...]
    settled_steps: int = 0
    second_look_steps: int = 0

    @classmethod
    def of(cls, model: FloatModel) -> "Shape":
        return cls(model.frontend, model.layers, model.settled_steps, model.second_look_steps)


def describe_network(
    settings: StreamingNetwork | WindowNetwork,
) -> Shape:
    """What a recipe's [network] table asks for."""
    if isinstance(settings, WindowNetwork):
        return Shape(window_frontend(settings.context_ms), _window_layers())
    frontend = Frontend(settings.frontend, settings.bands, settings.step_samples)
    step_ms = settings.step_samples * 1000 // SAMPLE_RATE
    late = settings.settled_ms // step_ms, settings.second_look_ms // step_ms
    return Shape(frontend, _streaming_layers(settings), *late)


def window_frontend(context_ms: int) -> Frontend:
    """A decision every 200 ms, from the last ``context_ms``."""
    return Frontend("window", WINDOW_BANDS, WINDOW_STEP_SAMPLES, context_ms * SAMPLE_RATE // 1000)


def _mix(channels: int) -> LayerSpec:
    return LayerSpec("pointwise", channels, norm=True, relu=True)


def _streaming_layers(settings: StreamingNetwork) -> tuple[LayerSpec, ...]:
    width = settings.channels
    layers = [replace(_mix(width), relu=settings.adapter_relu)]
    for dilation in settings.dilations:
        block_input = len(layers)
        layers.append(LayerSpec("depthwise", width, settings.kernel, dilation, settings.causal))
        layers.append(replace(_mix(width), skip=block_input))
    outputs = 1 + bool(settings.settled_ms) + bool(settings.second_look_ms)
    return (*layers, LayerSpec("pointwise", outputs, bias=True))


def _window_layers() -> tuple[LayerSpec, ...]:
    return (
        _mix(128),
        LayerSpec("depthwise", 128, taps=11),
        _mix(128),
        _mix(64),
        _mix(64),
        LayerSpec("depthwise", 64, taps=17),
        _mix(64),
        LayerSpec("depthwise", 64, taps=17),
        replace(_mix(64), skip=5, projected=True),
        LayerSpec("depthwise", 64, taps=29, dilation=2),
        _mix(128),
        _mix(128),
        LayerSpec("mean", 128),
        LayerSpec("pointwise", 2, bias=True),
    )


def zero_unreached_taps(model: FloatModel) -> FloatModel:
    """Zero the taps that lie further from the centre than the window is long.

    They only ever meet padding, so training leaves them as they were drawn.
    """
    if model.frontend.family != "window":
        return model
    state = dict(model.state)
    for index, spec in enumerate(model.layers):
        if spec.kind == "depthwise":
            distance = np.abs(np.arange(spec.taps) - spec.taps // 2) * spec.dilation
            name = f"layers.{index}.conv.weight"
            state[name] = np.where(distance < model.frontend.frames, state[name], np.float32(0))
    return replace(model, state=state)


def widen(model: FloatModel, context_ms: int) -> FloatModel:
    """The same window network over a longer context. Taps that come into reach start at zero."""
    frontend = window_frontend(context_ms)
    if model.frontend.family != "window":
        raise StapesError("only a window network can be widened; a streaming one has dilations")
    if frontend.frames < model.frontend.frames:
        raise StapesError(f"cannot widen to {context_ms} ms: the context is already longer")
    return replace(zero_unreached_taps(model), frontend=frontend)
