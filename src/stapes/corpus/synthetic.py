"""Sounds that the corpus has too few of. Each function returns a track of one scene."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from stapes.corpus.signals import (
    CURVE_HZ,
    SCENE_SAMPLES,
    Audio,
    Rng,
    add_at,
    band_curve,
    faded,
    filtered,
    levelled,
    log_uniform,
    random_curve,
    wander,
    white,
)
from stapes.model_file.layers import SAMPLE_RATE

_CYCLE = 2048


def _samples(seconds: float) -> int:
    return int(seconds * SAMPLE_RATE)


def oscillator(rng: Rng, hertz: NDArray[Any], harmonics: int, slope: float) -> Audio:
    """Harmonics of a moving pitch, falling as ``number ** -slope``, from a wavetable."""
    count = max(1, min(harmonics, int(7800 / hertz.max())))
    partials = np.arange(1.0, count + 1) ** -slope * np.exp(rng.normal(0, 0.4, count))
    table = np.fft.irfft(np.r_[0, partials * np.exp(1j * rng.uniform(0, 1, count))], _CYCLE)
    phase = np.cumsum(hertz, dtype=np.float64) * (_CYCLE / SAMPLE_RATE)
    return np.asarray(table / table.std(), np.float32)[phase.astype(np.int64) % _CYCLE]


def _sine(rng: Rng, hertz: float, samples: int) -> Audio:
    return oscillator(rng, np.full(samples, hertz, np.float32), 1, 0)


def resonant(audio: Audio, centres_hz: list[float], width_hz: float) -> Audio:
    radius = np.exp(-np.pi * width_hz / SAMPLE_RATE)
    sections = [
        [1, 0, 0, 1, -2 * radius * np.cos(2 * np.pi * centre / SAMPLE_RATE), radius**2]
        for centre in centres_hz
    ]
    return levelled(signal.sosfilt(sections, audio).astype(np.float32))


def _swell(samples: int, rise: float, fall: float) -> Audio:
    position = np.linspace(0, 1, samples, dtype=np.float32)
    shape = position**rise * (1 - position) ** fall
    return np.asarray(shape / shape.max(), np.float32)


def _repeated(rng: Rng, sound: Callable[[], Audio], gap_seconds: float) -> Audio:
    track = np.zeros(SCENE_SAMPLES, np.float32)
    at = int(rng.integers(-4000, 40_000))
    while at < SCENE_SAMPLES:
        piece = sound()
        add_at(track, piece, at)
        at += len(piece) + _samples(gap_seconds * rng.uniform(0.5, 1.5))
    return track


def room_tone(rng: Rng) -> Audio:
    """Steady coloured noise, sometimes with mains hum or a fan's whine."""
    slope = (np.maximum(CURVE_HZ, 50) / 1000) ** -rng.uniform(0, 1.2)
    tone = levelled(filtered(white(rng), random_curve(rng, 4) * slope))
    if rng.random() < 0.2:
        pitch = rng.choice([50, 60, 100, 120, log_uniform(rng, 70, 900)])
        hum = oscillator(rng, np.full(SCENE_SAMPLES, pitch, np.float32), 40, rng.uniform(0.5, 2))
        tone += levelled(hum, rng.uniform(-15, 10))
    return tone


def wind(rng: Rng) -> Audio:
    """Gusts on a microphone: low noise whose level wanders at two speeds."""
    curve = (1 + (CURVE_HZ / log_uniform(rng, 60, 500)) ** 2) ** -rng.uniform(0.7, 1.3)
    gusts = 0.7 * wander(rng, SCENE_SAMPLES, rng.uniform(0.4, 2))
    gusts += 0.35 * wander(rng, SCENE_SAMPLES, rng.uniform(4, 20))
    return filtered(white(rng), curve * band_curve(20, 9000)) * np.asarray(
        np.exp(gusts), np.float32
    )


def rumble(rng: Rng) -> Audio:
    return filtered(white(rng), band_curve(15, rng.uniform(50, 220)))


def tones(rng: Rng) -> Audio:
    """Beeps, dial pads and ringback."""
    seconds, melody = log_uniform(rng, 0.05, 3), rng.random() < 0.5
    pitch, harmonics = log_uniform(rng, 90, 4000), int(rng.choice([1, 1, 3, 40]))
    ringback = [(440, 480), (400, 450), (350, 440), (480, 620), (425, 425)][rng.integers(5)]
    kind = rng.choice(["beep", "keypad", "ringback"], p=[0.6, 0.2, 0.2])

    def beep() -> Audio:
        samples = _samples(seconds)
        if kind == "beep":
            hertz = pitch * 2 ** (rng.integers(-7, 8) / 12 * melody)
            return faded(oscillator(rng, np.full(samples, hertz, np.float32), harmonics, 1), 32)
        keys = rng.choice([697, 770, 852, 941]), rng.choice([1209, 1336, 1477])
        low, high = keys if kind == "keypad" else ringback
        return faded(_sine(rng, low, samples) + _sine(rng, high + 0.01, samples), 32)

    return _repeated(rng, beep, log_uniform(rng, 0.04, 1.5))


def siren(rng: Rng) -> Audio:
    """A wail, a yelp, two alternating notes, or an engine that revs."""
    seconds = np.arange(SCENE_SAMPLES, dtype=np.float32) / SAMPLE_RATE
    sweep = np.sin(seconds * np.float32(6.28 * log_uniform(rng, 0.1, 5)))
    pitch, shape = log_uniform(rng, 400, 1200), rng.random()
    if shape < 0.2:
        sweep = np.sign(sweep) / 2
    elif shape < 0.6:
        sweep, pitch = wander(rng, SCENE_SAMPLES, rng.uniform(0.3, 2)), log_uniform(rng, 40, 400)
    hertz = pitch * np.exp(sweep * np.float32(rng.uniform(0.08, 0.4)))
    sound = oscillator(rng, hertz, 60, rng.uniform(0.5, 2))
    return sound + white(rng) * np.float32(log_uniform(rng, 0.02, 2))


def cries(rng: Rng) -> Audio:
    """An infant or an animal: long, high, arched calls through a short vocal tract."""
    pitch = log_uniform(rng, 350, 750)
    formants = [rng.uniform(900, 1500), rng.uniform(2000, 3400), rng.uniform(3800, 5500)]

    def call() -> Audio:
        samples = _samples(log_uniform(rng, 0.2, 2))
        contour = rng.uniform(0.1, 0.4) * (_swell(samples, *rng.uniform(0.2, 1, 2)) - 0.7)
        contour += rng.uniform(0.005, 0.05) * wander(rng, samples, rng.uniform(6, 20))
        contour += log_uniform(rng, 0.002, 0.05) * wander(rng, samples, 300)
        voice = oscillator(rng, pitch * np.exp(contour), 20, rng.uniform(0.2, 1.2))
        voice += white(rng, samples) * np.float32(log_uniform(rng, 0.05, 1.5))
        tract = [centre * rng.uniform(0.9, 1.1) for centre in formants]
        loudness = _swell(samples, *rng.uniform(0.1, 0.8, 2))
        return resonant(voice, tract, rng.uniform(300, 900)) * loudness

    return _repeated(rng, call, log_uniform(rng, 0.1, 1))


def barks(rng: Rng) -> Audio:
    """Dogs, crows and seals: short, rough calls, alike and often in quick succession."""
    pitch, seconds = log_uniform(rng, 220, 900), log_uniform(rng, 0.1, 0.35)
    formants = rng.uniform((500, 1100, 2200), (1100, 2000, 3500))
    roughness, width = log_uniform(rng, 0.01, 0.15), rng.uniform(150, 600)

    def bark() -> Audio:
        samples = _samples(seconds * rng.uniform(0.8, 1.25))
        arch = _swell(samples, rng.uniform(0.2, 0.6), rng.uniform(0.6, 1.5))
        contour = 0.45 * (arch - 0.8) + roughness * wander(rng, samples, 400)
        voice = oscillator(rng, pitch * np.exp(contour), 20, rng.uniform(0.3, 1.2))
        voice += white(rng, samples) * np.float32(20 * roughness)
        return resonant(voice, list(formants * rng.uniform(0.93, 1.07)), width) * arch**2

    return _repeated(rng, bark, log_uniform(rng, 0.08, 1.2))


def horns(rng: Rng) -> Audio:
    """Car horns and buzzers: one or two harsh, steady notes that slide into tune."""
    pitch = log_uniform(rng, 150, 600)
    notes = [pitch, pitch * rng.uniform(1.15, 1.3)][: rng.integers(1, 3)]
    resonances = [rng.uniform(600, 1800), rng.uniform(2000, 3800)]

    def honk() -> Audio:
        samples = _samples(log_uniform(rng, 0.12, 1.5))
        slide = 1 - rng.uniform(0, 0.1) * np.exp(-np.arange(samples) / 400)
        chord = np.sum([oscillator(rng, note * slide, 30, 0.4) for note in notes], axis=0)
        return faded(resonant(chord, resonances, 900), 200)

    return _repeated(rng, honk, log_uniform(rng, 0.1, 2))


def hum(rng: Rng) -> Audio:
    """A transformer, a motor or a bad cable: steady harmonics that are switched on or off."""
    pitch = rng.choice([50, 60, 100, 120, log_uniform(rng, 40, 400)])
    drift = rng.choice([0, 0.003]) * wander(rng, SCENE_SAMPLES, 2)
    buzz = oscillator(rng, pitch * (1 + drift), int(rng.integers(8, 120)), rng.uniform(0.3, 2.2))
    buzz = filtered(buzz, random_curve(rng, rng.uniform(0, 6)))
    return _repeated(
        rng, lambda: faded(buzz[: _samples(log_uniform(rng, 0.5, 7))], 32), rng.uniform(1, 4)
    )


def chimes(rng: Rng, highest_hz: float = 1500, longest_ring_seconds: float = 0.5) -> Audio:
    """Notification sounds: a few partials that swell, perhaps glide, and ring out."""
    lowest, slope = log_uniform(rng, 130, highest_hz), rng.uniform(0.5, 3)
    rise, ring = log_uniform(rng, 0.002, 0.05), log_uniform(rng, 0.03, longest_ring_seconds)
    partials, glide = int(rng.integers(1, 6)), rng.choice([0, 1]) * rng.normal(0, 1.2)

    def note() -> Audio:
        seconds = np.arange(_samples(ring * rng.uniform(2, 5)), dtype=np.float32) / SAMPLE_RATE
        hertz = lowest * 2 ** (rng.integers(8) / 12) * np.exp(glide * np.minimum(seconds, 0.3))
        loudness = np.minimum(seconds / rise, 1) * np.exp(-seconds / ring)
        return faded(oscillator(rng, hertz, partials, slope) * loudness, 32)

    return _repeated(rng, note, log_uniform(rng, 0.02, 2.5))


def _exhaled(rng: Rng, samples: int, voicing: float, pitch: float) -> Audio:
    air = white(rng, samples) * np.float32(3.5)
    if voicing:
        contour = np.linspace(0.1, -0.15, samples, dtype=np.float32)
        contour += 0.05 * wander(rng, samples, 150)
        air += voicing * oscillator(rng, pitch * np.exp(contour), 30, 1)
    formants = rng.uniform((400, 1200, 2300, 3500, 5000), (1000, 2000, 3200, 4600, 7000))
    return resonant(air, list(formants), rng.uniform(200, 700))


def breaths(rng: Rng) -> Audio:
    def breath() -> Audio:
        samples = _samples(rng.uniform(0.2, 1.2))
        return _exhaled(rng, samples, 0, 0) * _swell(samples, *rng.uniform(0.5, 2, 2))

    return _repeated(rng, breath, log_uniform(rng, 0.3, 3))


def coughs(rng: Rng) -> Audio:
    """Bouts of coughing or breathy laughter: quick bursts that die away."""
    pitch, voicing = log_uniform(rng, 180, 500), rng.uniform(0, 2)

    def bout() -> Audio:
        samples = _samples(rng.uniform(0.16, 0.4))
        shape = _swell(samples, rng.uniform(0.05, 0.5), rng.uniform(1.5, 5))
        bursts = range(rng.integers(1, 6))
        return np.concatenate(
            [_exhaled(rng, samples, voicing, pitch * 0.96**n) * shape * 0.8**n for n in bursts]
        )

    return _repeated(rng, bout, rng.uniform(0.5, 3))


def knocks(rng: Rng) -> Audio:
    """Damped resonances, from knuckles on a door to keys and cutlery."""
    lowest, width = log_uniform(rng, 80, 2500), log_uniform(rng, 8, 400)
    modes = list(np.minimum(lowest * rng.uniform(1, 5, 3), 7500))

    def knock() -> Audio:
        strike = white(rng, 2400) * np.exp(-np.linspace(0, 30, 2400, dtype=np.float32))
        return faded(resonant(strike, modes, width), 16) * np.float32(rng.uniform(0.3, 1))

    return _repeated(rng, knock, log_uniform(rng, 0.02, 1.5))


SOUNDS = (wind, tones, tones, siren, cries, cries, breaths, breaths, coughs, knocks, room_tone)
"""Drawn evenly, so a sound that is listed twice is twice as common."""
VOICED = (siren, cries, coughs, barks, horns)
"""The sounds that come nearest to speech."""
LOOKALIKES = (*VOICED, hum, hum, chimes, chimes, breaths)
"""Those, and others that small networks mistake for it."""
