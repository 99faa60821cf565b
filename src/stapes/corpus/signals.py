"""The scene's time grid, and the signal arithmetic that its parts share."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.layers import SAMPLE_RATE

Audio = NDArray[np.float32]
Rng = np.random.Generator

SCENE_FRAMES = 800
SCENE_SAMPLES = SCENE_FRAMES * FRAME_SAMPLES
TAIL_SAMPLES = 19_456
"""The longest impulse response. It also makes the transform's length a fast one."""

_TRANSFORM = SCENE_SAMPLES + TAIL_SAMPLES
CURVE_HZ = np.geomspace(10, SAMPLE_RATE / 2, 2048)
"""The frequencies at which a filter's gain curve is given."""
_CURVE_INDEX = np.searchsorted(CURVE_HZ[:-1], fft.rfftfreq(_TRANSFORM, 1 / SAMPLE_RATE))


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def chance(rng: Rng, share: float) -> bool:
    """A share of 0 draws nothing, so a new kind of scene that is off changes no other."""
    return share > 0 and rng.random() < share


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def white(rng: Rng, samples: int = SCENE_SAMPLES) -> Audio:
    return rng.random(samples, dtype=np.float32) - np.float32(0.5)


def frame_power(audio: Audio) -> Audio:
    """Mean square of each whole frame."""
    frames = audio[: len(audio) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return np.asarray(np.einsum("ij,ij->i", frames, frames) / FRAME_SAMPLES, np.float32)


def active_level(audio: Audio) -> float:
    """RMS of the frames within 25 dB of the loudest, so that silence does not dilute it."""
    power = frame_power(audio)
    if not len(power):
        return 1.0
    return float(np.sqrt(power[power >= power.max() / 316].mean())) + 1e-9


def levelled(audio: Audio, decibels: float = 0.0) -> Audio:
    """``audio`` with its active level at ``decibels`` relative to 1."""
    return audio * np.float32(gain(decibels) / active_level(audio))


def wander(rng: Rng, samples: int, rate_hz: float) -> Audio:
    """A random line of roughly unit spread that turns ``rate_hz`` times a second."""
    span = max(1, min(samples, int(SAMPLE_RATE / rate_hz)))
    knots = rng.standard_normal(samples // span + 2, dtype=np.float32)
    ramp = np.arange(span, dtype=np.float32) / span
    lines = knots[:-1, None] + np.diff(knots)[:, None] * ramp
    return np.asarray(lines, np.float32).ravel()[:samples]


def random_curve(rng: Rng, spread_db: float) -> NDArray[np.float64]:
    """A random equaliser: a tilt, and bumps about an octave wide."""
    knots = np.sort(rng.uniform(np.log(60), np.log(8000), 8))
    tilt = rng.normal(0, spread_db / 2.5) * (knots - np.log(700))
    decibels = np.interp(np.log(CURVE_HZ), knots, rng.normal(0, spread_db, 8) + tilt)
    return np.asarray(10 ** (decibels / 20))


def band_curve(low_hz: float, high_hz: float, order: int = 2) -> NDArray[np.float64]:
    """A band-pass. ``order`` is that of the lower edge; the upper is as steep as a resampler's."""
    return np.asarray(
        ((1 + (low_hz / CURVE_HZ) ** (2 * order)) * (1 + (CURVE_HZ / high_hz) ** 120)) ** -0.5
    )


def filtered(audio: Audio, curve: NDArray[np.float64], response: Audio | None = None) -> Audio:
    """A scene-long signal through a zero-phase gain curve, and through a room if one is given."""
    spectrum = fft.rfft(audio, _TRANSFORM) * curve.astype(np.float32)[_CURVE_INDEX]
    if response is not None:
        spectrum *= fft.rfft(response, _TRANSFORM)
    return np.asarray(fft.irfft(spectrum, _TRANSFORM)[:SCENE_SAMPLES], np.float32)


@cache
def _low_pass(sixteenths: int) -> Audio:
    """The filter that ``resample_poly`` would design anew on every call."""
    rate = max(sixteenths, 16) // math.gcd(sixteenths, 16)
    return np.asarray(signal.firwin(20 * rate + 1, 1 / rate, window=("kaiser", 5.0)), np.float32)


def stretched(audio: Audio, sixteenths: int) -> Audio:
    """Played slower or faster, to ``sixteenths / 16`` of its length. Pitch and formants follow."""
    if sixteenths == 16:
        return audio
    taps = _low_pass(sixteenths)
    return np.asarray(signal.resample_poly(audio, sixteenths, 16, window=taps), np.float32)


def _taper(size: int) -> Audio:
    return np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)


def to_spectra(audio: Audio, size: int) -> NDArray[np.complex64]:
    """Transforms of half-overlapping windows. scipy's own takes several times as long."""
    hop = size // 2
    padded = np.pad(audio, (hop, hop + -len(audio) % hop))
    windows = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
    return np.asarray(fft.rfft(windows * _taper(size)))


def from_spectra(spectra: NDArray[np.complexfloating]) -> Audio:
    """The inverse of ``to_spectra``, with its padding left at the end."""
    windows = fft.irfft(spectra)
    first, second = np.split(windows * _taper(windows.shape[1]), 2, axis=1)
    return np.asarray(first[1:] + second[:-1], np.float32).ravel()


def faded(audio: Audio, samples: int = FRAME_SAMPLES) -> Audio:
    """A copy whose ends rise from zero and fall to it."""
    samples = min(samples, len(audio) // 2)
    ramp = np.linspace(0, 1, samples, dtype=np.float32)
    result = audio.copy()
    result[:samples] *= ramp
    result[len(audio) - samples :] *= ramp[::-1]
    return result


def add_at(track: Audio, piece: Audio, start: int) -> None:
    """Add the part of ``piece`` that falls inside ``track``."""
    first, last = max(start, 0), min(start + len(piece), len(track))
    if first < last:
        track[first:last] += piece[first - start : last - start]
