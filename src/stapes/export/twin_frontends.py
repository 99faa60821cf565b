"""The engine's frontends in floating point, by the formulas in docs/engine.md."""

import numpy as np
from numpy.typing import NDArray

from stapes.export.tensors import Operations, State, Tensor
from stapes.layers import FEATURE_SCALE, SAMPLE_RATE, STREAMING_CUES, Frontend

_FFT_SIZE = 512
_BINS = _FFT_SIZE // 2


def features(ops: Operations, frontend: Frontend, samples: Tensor, state: State) -> Tensor:
    """Turn (batch, step) samples on the int16 scale into (batch, frames, features) codes."""
    family = _streaming if frontend.family == "streaming" else _window
    values = family(ops, frontend, samples, state)
    return ops.clip(ops.apply("round", values / FEATURE_SCALE), -128, 127)


def _window(ops: Operations, frontend: Frontend, samples: Tensor, state: State) -> Tensor:
    step, context = frontend.step_samples, frontend.context_samples
    if context > step:
        x = ops.join([state.read("audio", context - step), samples])
        state.write("audio", ops.cut(x, step, context))
    else:
        x = ops.cut(samples, step - context, step)
    # Pre-emphasis, less its first value: whole numbers, so that a constant gives exact zeros.
    x = x - ops.cut(x, 0, 1)
    y = x * 100 - ops.join([ops.cut(x, 0, 1), ops.cut(x, 0, context - 1)]) * 97
    y = _standardised(ops, y, -1, 1e-12)
    padded = ops.take(y, np.pad(np.arange(context), _BINS, "reflect"))
    starts = range(0, context + 1, 160)
    frames = ops.join([ops.cut(padded, start, start + _FFT_SIZE) for start in starts])
    window = ops.constant(np.pad(_hann(400), (_FFT_SIZE - 400) // 2))
    power = _power(ops, ops.reshape(frames, frontend.frames, _FFT_SIZE) * window) + 2**-12
    logs = _log2(ops, power @ _mel_bank(ops, frontend.bands, 0, 8000))
    return _standardised(ops, logs, 1, 1 / 256)


def _streaming(ops: Operations, frontend: Frontend, samples: Tensor, state: State) -> Tensor:
    step = frontend.step_samples
    started = state.read("started", 1)
    state.write("started", started * 0 + 1)

    def remembered(name: str, size: int, initial: Tensor) -> Tensor:
        return state.read(name, size) * started - initial * (started - 1)

    last = remembered("last sample", 1, ops.cut(samples, 0, 1))
    state.write("last sample", ops.cut(samples, step - 1, step))
    newer = ops.clip(samples - ops.join([last, ops.cut(samples, 0, step - 1)]), -32768, 32767)
    frame = ops.join([state.read("differences", step), newer]) * ops.constant(_hann(_FFT_SIZE))
    state.write("differences", newer)
    power = ops.reshape(_power(ops, ops.reshape(frame, 1, _FFT_SIZE)), _BINS) + 4
    logs = _log2(ops, power @ _mel_bank(ops, frontend.bands, 60, 7800))
    means = remembered("means", frontend.bands, logs)
    means = means + (logs - means) / 64
    state.write("means", means)
    bands = (logs - (means + ops.mean(means)) / 2) / 4
    cues = ops.cut(samples, 0, STREAMING_CUES) * 0
    return ops.reshape(ops.join([bands, cues]), 1, frontend.features)


def _standardised(ops: Operations, x: Tensor, axis: int, least_variance: float) -> Tensor:
    centred = x - ops.mean(x, axis)
    return centred / ops.apply("sqrt", ops.mean(centred * centred, axis) + least_variance)


def _power(ops: Operations, frames: Tensor) -> Tensor:
    return ops.cut(ops.power_spectrum(frames), 0, _BINS)


def _log2(ops: Operations, x: Tensor) -> Tensor:
    return ops.apply("log", x) / float(np.log(2))


def _hann(length: int) -> NDArray[np.float64]:
    return np.hanning(length + 1)[:-1]


def _mel_bank(ops: Operations, bands: int, low_hz: float, high_hz: float) -> Tensor:
    """(bins, bands) triangles. The graph draws them, as stored they would outweigh the network."""
    mels = np.log1p(np.arange(_BINS) * SAMPLE_RATE / _FFT_SIZE / 700)
    low, high = np.log1p([low_hz / 700, high_hz / 700])
    corners, spacing = np.linspace(low, high, bands + 2, retstep=True)
    distance = ops.apply("abs", ops.constant(mels[:, None]) - ops.constant(corners[1:-1]))
    return ops.clip(distance / -float(spacing) + 1, 0, 1)
