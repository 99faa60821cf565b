"""What lies between the air and the samples: band limits, gain, clipping and coding."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from stapes.audio.reading import to_int16
from stapes.corpus import synthetic
from stapes.corpus.settings import SceneSettings
from stapes.corpus.signals import (
    Audio,
    Rng,
    active_level,
    band_curve,
    filtered,
    frame_power,
    gain,
    levelled,
    log_uniform,
    random_curve,
)
from stapes.degradations import through_mu_law
from stapes.labels.grid import FRAME_SAMPLES


def _per_sample(gains: Audio) -> Audio:
    """Frame gains joined by straight lines."""
    ramp = np.arange(FRAME_SAMPLES, dtype=np.float32) / FRAME_SAMPLES
    slopes = np.diff(gains, append=gains[-1:])
    return np.asarray((gains[:, None] + slopes[:, None] * ramp).ravel(), np.float32)


def _dynamics(rng: Rng, audio: Audio) -> Audio:
    """An automatic gain control, a broadcast compressor, or a noise suppressor's gate."""
    power = frame_power(audio) + 1e-6
    release = np.exp(-1 / log_uniform(rng, 4, 80))
    envelope = np.maximum(signal.lfilter([1 - release], [1, -release], power), power / 2)
    if rng.random() < 0.7:
        gains = np.minimum(envelope ** -rng.uniform(0.15, 0.4), 10)
    else:
        gains = np.clip(envelope / log_uniform(rng, 0.003, 0.05), 0.02, 1)
    return levelled(audio * _per_sample(gains.astype(np.float32)))


def _mu_law(audio: Audio) -> Audio:
    narrow = through_mu_law(audio[::2])
    return np.asarray(signal.resample_poly(narrow, 2, 1, window=("kaiser", 8.0)), np.float32)


def speech_level(rng: Rng, settings: SceneSettings) -> float:
    """Where the input gain puts a talker, in dBFS: mostly ordinary, sometimes faint or clipping."""
    faint_share, overload_share = settings.faint_share, settings.overload_share
    if faint_share or overload_share:
        draw = rng.random()
        if draw < faint_share + overload_share:
            return rng.uniform(-64, -46) if draw < faint_share else rng.uniform(-3, 10)
    ranges = (-42, -16), (-58, -42), (-72, -58), (-16, 6)
    shares = 0.81 - settings.loud_share, 0.15, 0.04, settings.loud_share
    return rng.uniform(*ranges[rng.choice(len(ranges), p=shares)])


def record(rng: Rng, audio: Audio, level_db: float) -> NDArray[np.int16]:
    """``audio`` as some microphone and line would deliver it, with 1 at ``level_db`` dBFS."""
    line = rng.choice(["wide", "limited", "telephone"], p=[0.68, 0.17, 0.15])
    curve = random_curve(rng, rng.uniform(0, 4))
    if line == "telephone":
        curve *= band_curve(rng.uniform(60, 400), rng.uniform(3300, 3900), int(rng.integers(2, 9)))
    elif line == "limited":
        curve *= band_curve(log_uniform(rng, 40, 400), rng.uniform(3700, 7800))
    level = active_level(audio) * gain(level_db)
    audio = levelled(filtered(audio, curve))
    if rng.random() < 0.12:
        audio = _dynamics(rng, audio)
    if rng.random() < 0.07:
        audio += levelled(synthetic.rumble(rng), rng.uniform(-15, 12))
    audio *= np.float32(level)
    if level_db > -16 and rng.random() < 0.35:  # clipped by an earlier stage, then turned down
        audio = np.clip(audio, -1, 1) * np.float32(gain(-rng.uniform(0, 30)))
    if line == "telephone" and level_db > -45 and rng.random() < 0.6:
        audio = _mu_law(audio)
    if rng.random() < 0.05:
        audio += np.float32(rng.uniform(-0.25, 0.25))
    return to_int16(audio)
