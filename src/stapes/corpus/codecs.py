"""Lines with too few bits: real encoders at their lowest rates, and an imitation of the rest."""

from io import BytesIO

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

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
from stapes.degradations.codecs import through_codec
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


def _gsm(samples: NDArray[np.int16]) -> Audio:
    """GSM 06.10, which libsndfile can encode and PyAV's FFmpeg cannot."""
    file = BytesIO()
    narrow = np.clip(signal.resample_poly(to_float32(samples), 1, 2), -1, 1)
    soundfile.write(file, narrow, SAMPLE_RATE // 2, "GSM610", format="WAV")
    file.seek(0)
    decoded = soundfile.read(file, len(narrow), dtype="float32")[0]
    return np.asarray(signal.resample_poly(decoded, 2, 1, window=("kaiser", 8.0)), np.float32)


def telephoned(rng: Rng, audio: Audio) -> Audio:
    """Through a telephone's band and a codec that models a voice, and so makes music like one."""
    band = band_curve(rng.uniform(100, 400), rng.uniform(3300, 3900))
    samples = to_int16(levelled(filtered(audio, band), rng.uniform(-34, -18)))
    if rng.random() < 0.55:
        coded = _gsm(samples)
    else:
        coded = to_float32(through_codec(samples, "g723_1", "wav", 6300))
    return levelled(coded) * np.float32(active_level(audio))


def with_lost_packets(rng: Rng, samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """Up to a third of the packets replaced by zeros."""
    size = int(rng.choice([160, 320, 320, 320, 480, 640, 960]))
    lost = rng.random(len(samples) // size + 2) < rng.uniform(0.03, 0.33)
    return np.where(lost.repeat(size)[rng.integers(size) :][: len(samples)], np.int16(0), samples)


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
