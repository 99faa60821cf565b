"""The streaming frontend in floating point, by the formulas in the engine's reference."""

import numpy as np

from stapes.export.graph import cues
from stapes.export.graph.spectrum import Spectrum, hann, mel_bank
from stapes.export.graph.tensors import Array, Operations, State, Tensor, linear
from stapes.model_file.layers import Frontend

_STEP = 256
_FFT_SIZE = 512
_RATES = cues.Rates(usual=1 / 8, means=1 / 32, fast=1 / 4, slow=1 / 128)


def state_sizes(frontend: Frontend) -> dict[str, int]:
    return {"started": 1, "last sample": 1, "differences": _STEP, **cues.state_sizes(frontend)}


def features(
    ops: Operations, frontend: Frontend, samples: Tensor, state: State, steps: int
) -> Tensor:
    """(batch, steps * 256) samples to a row of codes for each step, not yet rounded."""
    last = state.read("last sample", lambda: ops.cut(samples, 0, 1))
    earlier, last = ops.split(ops.join([last, samples]), [steps * _STEP, 1])
    state.write("last sample", last)
    newer = ops.reshape(samples - earlier, _STEP)
    older, kept = state.read("differences"), newer
    if steps > 1:
        older, kept = ops.split(ops.join([older, newer], 0), [steps, 1], 0)
    state.write("differences", kept)
    frames = ops.join([older, newer])

    spectrum = Spectrum(_FFT_SIZE)
    power = spectrum.power(ops, frames * ops.constant(hann(_FFT_SIZE)))
    quarters = (frames * frames) @ ops.constant(np.eye(4).repeat(_FFT_SIZE // 4, 0))

    def energies(power: Array, quarters: Array) -> Array:
        bins = power[:, spectrum.columns] + 4
        bands = bins @ mel_bank(_FFT_SIZE // 2, frontend.bands, 60, 7800)
        return cues.energies(bands, bins, quarters[:, 1:] + 32)

    measured = linear(ops, energies, (power, spectrum.width), (quarters, 4))
    overload = cues.overloaded_share(ops, samples, _STEP)
    return cues.features(ops, frontend, _RATES, measured, overload, state, steps)
