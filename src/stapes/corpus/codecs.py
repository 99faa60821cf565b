"""Lines with too few bits: real encoders at their lowest rates, and an imitation of the rest."""

import numpy as np
from scipy import fft, ndimage

from stapes.audio.reading import to_int16
from stapes.audio.samples import to_float32
from stapes.corpus.signals import (
    Audio,
    Rng,
    active_level,
    band_curve,
    filtered,
    from_spectra,
    levelled,
    log_uniform,
    to_spectra,
    white,
)
from stapes.evaluation.sets.codecs import through_codec
from stapes.model_file.layers import SAMPLE_RATE

_ENCODERS = (("libmp3lame", "mp3", 8000), ("libopus", "ogg", 6000), ("aac", "mp4", 8000))


def _radio(rng: Rng, audio: Audio) -> Audio:
    """A narrow band with hiss in it, and perhaps overdriven."""
    band = band_curve(rng.uniform(200, 550), rng.uniform(1800, 3400), int(rng.integers(2, 8)))
    if rng.random() < 0.4:
        audio = np.tanh(levelled(audio, rng.uniform(-6, 8)))
    hiss = levelled(filtered(white(rng), band), -rng.uniform(5, 30))
    return levelled(filtered(audio, band)) + hiss


def _starved(rng: Rng, audio: Audio) -> Audio:
    """A short-time transform, rounded so coarsely that most of its bins are 0."""
    size = int(rng.choice([256, 512, 1024, 2048]))
    spectra = to_spectra(audio, size)
    spectra[:, fft.rfftfreq(size, 1 / SAMPLE_RATE) > log_uniform(rng, 1800, 7000)] = 0
    power = np.square(np.abs(spectra))
    local = np.abs(ndimage.uniform_filter1d(power, size // 16))
    overall, masking = power.mean(axis=1, keepdims=True), np.float32(rng.uniform(0.3, 0.9))
    step = np.sqrt(local**masking * overall ** (1 - masking)) * np.float32(rng.uniform(0.7, 2.5))
    return from_spectra(np.round(spectra / (step + 1e-9)) * step)[: len(audio)]


def coded(rng: Rng, audio: Audio) -> Audio:
    """A scene-long track through one such line, at the level that it had."""
    level = np.float32(active_level(audio))
    if rng.random() < 0.25:
        audio = _radio(rng, audio)
    if rng.random() < 0.5:
        return levelled(_starved(rng, audio)) * level
    encoder = _ENCODERS[rng.choice(len(_ENCODERS), p=[0.55, 0.3, 0.15])]
    samples = to_int16(levelled(audio, rng.uniform(-36, -18)))
    return levelled(to_float32(through_codec(samples, *encoder))) * level
