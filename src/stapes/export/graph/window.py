"""The window frontend in floating point, by the formulas in the engine's reference."""

import numpy as np

from stapes.export.graph.spectrum import Spectrum, hann, mel_bank
from stapes.export.graph.tensors import Operations, State, Tensor, linear
from stapes.model_file.layers import FEATURE_SCALE, Frontend

_FFT_SIZE = 512
_HOP = 160


def state_sizes(frontend: Frontend) -> dict[str, int]:
    overlap = frontend.context_samples - frontend.step_samples
    return {"audio": overlap} if overlap > 0 else {}


def features(
    ops: Operations, frontend: Frontend, samples: Tensor, state: State, steps: int
) -> Tensor:
    """(batch, step) samples to a row of codes for each frame, not yet rounded."""
    assert steps == 1, "a window is one step"
    step, context = frontend.step_samples, frontend.context_samples
    if context > step:
        x = ops.join([state.read("audio"), samples])
        state.write("audio", ops.cut(x, step, context))
    else:
        x = ops.cut(samples, step - context, step)
    # Pre-emphasis, less its first value: whole numbers, so that a constant gives exact zeros.
    x = x - ops.cut(x, 0, 1)
    y = x * 100 - ops.join([ops.cut(x, 0, 1), ops.cut(x, 0, context - 1)]) * 97
    y = _standardised(ops, y, -1, 1e-12)
    reflected = np.pad(np.arange(context), _FFT_SIZE // 2, "reflect")
    before, _, after = np.split(reflected, [_FFT_SIZE // 2, -_FFT_SIZE // 2])
    padded = ops.join([ops.take(y, before), y, ops.take(y, after)])
    starts = range(0, context + 1, _HOP)
    frames = ops.join([ops.cut(padded, start, start + _FFT_SIZE) for start in starts])
    window = ops.constant(np.pad(hann(400), (_FFT_SIZE - 400) // 2))

    spectrum, bank = Spectrum(_FFT_SIZE), mel_bank(_FFT_SIZE // 2, frontend.bands, 0, 8000)
    power = spectrum.power(ops, ops.reshape(frames, _FFT_SIZE) * window)
    bands = linear(ops, lambda p: (p[:, spectrum.columns] + 2**-12) @ bank, (power, spectrum.width))
    logs = ops.reshape(ops.apply("log", bands) / float(np.log(2)), frontend.frames, frontend.bands)
    return ops.reshape(_standardised(ops, logs, 1, 1 / 256) / FEATURE_SCALE, frontend.bands)


def _standardised(ops: Operations, x: Tensor, axis: int, least_variance: float) -> Tensor:
    centred = x - ops.mean(x, axis)
    return centred / ops.apply("sqrt", ops.mean(centred * centred, axis) + least_variance)
