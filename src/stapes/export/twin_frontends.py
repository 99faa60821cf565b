"""The engine's frontends in floating point, by the formulas in docs/engine.md."""

import numpy as np
from numpy.typing import NDArray

from stapes.export.tensors import Operations, State, Tensor
from stapes.model_file.layers import FEATURE_SCALE, SAMPLE_RATE, Frontend

_FFT_SIZE = 512
_BINS = _FFT_SIZE // 2
_OVERLOAD = 28_672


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


class _Memory:
    """Parts of the state that start from the first step's own values, though the state is zeros."""

    def __init__(self, ops: Operations, state: State) -> None:
        self._ops, self._state = ops, state
        self._started = state.read("started", 1)
        state.write("started", self._started * 0 + 1)

    def read(self, name: str, size: int, initial: Tensor) -> Tensor:
        return self._state.read(name, size) - initial * (self._started - 1)

    def track(self, name: str, size: int, value: Tensor, up: float, down: float) -> Tensor:
        """Move a held value by a share of the way to ``value``, and return it."""
        held = self.read(name, size, value)
        gap = value - held
        held = held + gap * ((up + down) / 2) + self._ops.apply("abs", gap) * ((up - down) / 2)
        self._state.write(name, held)
        return held


def _streaming(ops: Operations, frontend: Frontend, samples: Tensor, state: State) -> Tensor:
    step, memory = frontend.step_samples, _Memory(ops, state)
    last = memory.read("last sample", 1, ops.cut(samples, 0, 1))
    state.write("last sample", ops.cut(samples, step - 1, step))
    newer = samples - ops.join([last, ops.cut(samples, 0, step - 1)])
    frame = ops.join([state.read("differences", step), newer])
    state.write("differences", newer)
    windowed = ops.reshape(frame * ops.constant(_hann(_FFT_SIZE)), 1, _FFT_SIZE)
    power = ops.reshape(_power(ops, windowed), _BINS) + 4

    bands = _log2(ops, power @ _mel_bank(ops, frontend.bands, 60, 7800))
    means = memory.track("means", frontend.bands, bands, 1 / 32, 1 / 32)
    level = _log2(ops, ops.cut(power, 3, 99) @ ops.constant(0.5 ** (np.arange(96)[:, None] // 16)))
    quarters = _log2(ops, _group_means(ops, frame * frame, 4, 128) * 128 + 32)
    columns = [
        (bands - (means + ops.mean(means)) / 2) / 4,
        *_fine_structure_cues(ops, power, state),
        (level - memory.track("peak", 1, level, 1 / 4, 1 / 128)) / 4,
        (level - memory.track("floor", 1, level, 1 / 128, 1 / 4)) / 4,
        (ops.cut(quarters, 3, 4) - ops.mean(ops.cut(quarters, 1, 3))) / 2,
        (level - 24) / 6,
        ops.mean(ops.clip(ops.apply("abs", samples) - _OVERLOAD, 0, 1)) * 4,
    ]
    return ops.reshape(ops.join(columns), 1, frontend.features)


def _fine_structure_cues(ops: Operations, power: Tensor, state: State) -> list[Tensor]:
    logs = _log2(ops, ops.cut(power, 1, 68))
    neighbours = ops.take(logs, (np.arange(64)[:, None] + np.arange(-3, 4)).clip(0))
    fine = ops.clip(ops.cut(logs, 0, 64) - _group_means(ops, neighbours, 64, 7), -4, 4) / 2
    last, usual = state.read("fine", 64), state.read("usual fine", 64)
    state.write("fine", fine)
    state.write("usual fine", usual + (fine - usual) / 8)

    zero = ops.cut(last, 0, 1) * 0
    slope = ops.join([zero, ops.cut(last, 0, 63)]) - ops.join([ops.cut(last, 1, 64), zero])
    combs = ops.clip(fine - usual, -2, 2) @ ops.constant(_pitch_combs())
    return [
        _group_means(ops, fine * last, 4, 16) * 2,
        _group_means(ops, fine * usual, 4, 16) * 3,
        ops.mean(ops.apply("abs", ops.cut(fine, 0, 32))) * 3 - 2,
        ops.apply("abs", ops.mean(fine * slope)) * 8,
        ops.reshape(ops.largest(ops.reshape(combs, 3, 16)), 3) / 2 - 1,
    ]


def _pitch_combs() -> NDArray[np.float64]:
    """(bins 1 to 64, pitches): unit-length combs over three octaves from 75 Hz."""
    combs = np.zeros((64, 48))
    for index in range(48):
        octave, note = divmod(index, 16)
        spacing = round(2.4 * 2 ** (note / 16) * 256) / 256 * 2**octave
        combs[np.arange(spacing - 0.5, 64, spacing).astype(int), index] = 1
    return np.asarray(combs / np.linalg.norm(combs, axis=0))


def _group_means(ops: Operations, x: Tensor, groups: int, size: int) -> Tensor:
    return ops.reshape(ops.mean(ops.reshape(x, groups, size)), groups)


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
