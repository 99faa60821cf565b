"""The frugal frontend in floating point, by the formulas in the engine's reference."""

from functools import partial

import numpy as np

from stapes.export.graph import cues
from stapes.export.graph.spectrum import Spectrum, hann, mel_bank
from stapes.export.graph.tensors import Array, Operations, State, Tensor, linear
from stapes.model_file.layers import Frontend

_FFT_SIZE = 256
_HALF_BAND = np.array([-1, 0, 9, 16, 9, 0, -1]) / 32
_KEPT = len(_HALF_BAND) - 1
_RATES = cues.Rates(usual=1 / 4, means=1 / 16, fast=1 / 2, slow=1 / 64)


def state_sizes(frontend: Frontend) -> dict[str, int]:
    return {"started": 1, "samples": _KEPT, "last low": 1, **cues.state_sizes(frontend)}


def features(
    ops: Operations, frontend: Frontend, samples: Tensor, state: State, steps: int
) -> Tensor:
    """(batch, 512) samples to (batch, features) codes, not yet rounded."""
    assert steps == 1, "no caller has room for two steps of 32 ms"
    first = partial(ops.cut, samples, 0, 1)
    audio = ops.join([state.read("samples", first), samples])
    state.write("samples", ops.cut(audio, 2 * _FFT_SIZE, 2 * _FFT_SIZE + _KEPT))
    low, high = _split_bands(ops, audio)
    earlier, last = ops.split(ops.join([state.read("last low", first), low]), [_FFT_SIZE, 1])
    state.write("last low", last)
    frame = low - earlier

    spectrum = Spectrum(_FFT_SIZE)
    power = spectrum.power(ops, frame * ops.constant(hann(_FFT_SIZE)))
    both = ops.join([frame, high])
    sums = (both * both) @ ops.constant(np.eye(8).repeat(_FFT_SIZE // 4, 0))

    def energies(power: Array, sums: Array) -> Array:
        bins = power[:, spectrum.columns] + 4
        mels = bins @ mel_bank(_FFT_SIZE // 2, frontend.bands - 1, 60, 3800)
        above = 32 * (sums[:, 4:].sum(axis=1, keepdims=True) + 32)
        return cues.energies(np.hstack([mels, above]), bins, sums[:, 1:4] + 32)

    measured = linear(ops, energies, (power, spectrum.width), (sums, 8))
    overload = cues.overloaded_share(ops, low, _FFT_SIZE)
    return cues.features(ops, frontend, _RATES, measured, overload, state, steps)


def _split_bands(ops: Operations, audio: Tensor) -> tuple[Tensor, Tensor]:
    """The samples below and above 4 kHz, both at 8 kHz."""
    even_and_odd = ops.transpose(ops.reshape(audio, _FFT_SIZE + _KEPT // 2, 2))
    filters = np.pad([_HALF_BAND, np.eye(len(_HALF_BAND))[_KEPT // 2]], [(0, 0), (1, 0)])
    kernel = ops.constant(filters.reshape(2, -1, 2).transpose(0, 2, 1))
    ties_go_up = ops.constant([1 / 64, 0])
    filtered = ops.convolve(even_and_odd, kernel, ties_go_up, 1, 1, (0, 0))
    low, centres = ops.split(ops.reshape(filtered, 2 * _FFT_SIZE), [_FFT_SIZE] * 2)
    low = ops.clip(ops.apply("round", low), -32768, 32767)
    return low, centres - low
