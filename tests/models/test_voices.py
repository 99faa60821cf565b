"""Any talk that a person could follow is speech, at default settings. Hum and chimes are not.

The training corpus holds out these speakers.
"""

from itertools import product

import numpy as np
import pytest
from scipy import signal
from spoken import RATE, labelled

import stapes
from stapes.compat import webrtcvad
from stapes.degradations import SWEEP, gain, pink_noise
from stapes.evaluation.detectors.interface import Run, load_detector
from stapes.labels.grid import on_grid
from stapes.segments import segment_scores

LEEWAY = {"base": 0.0, "small": 0.1, "tiny": 0.1}

models = pytest.mark.parametrize("model", LEEWAY)


def segments(model, samples):
    if model != "silero":
        return stapes.detect(samples, RATE, model=model)
    run = Run(load_detector("silero"))
    run.push(samples)
    return segment_scores(run.finish().steps, 512)


def kept(model, samples, truth):
    return on_grid(segments(model, samples), len(truth))[truth].mean()


def radio(samples):
    band = signal.butter(6, (350, 2000), "bandpass", fs=RATE, output="sos")
    narrow = signal.sosfilt(band, pink_noise(samples, 8)).astype(np.int16)
    return SWEEP["MP3 8 kbit/s"](narrow)


CHANGES = {
    "across a room": (lambda samples: gain(SWEEP["distant room"](samples), -4), 0.8),
    "low-rate MP3": (SWEEP["MP3 8 kbit/s"], 0.9),
    "radio": (radio, 0.8),
    "whisper": (SWEEP["whisper"], 0.75),
}


@pytest.fixture(scope="module")
def adults(clips):
    return labelled(clips("speech/adult-*"))


@models
@pytest.mark.parametrize("name", CHANGES)
def test_talk_is_kept(model, adults, name):
    (samples, truth), (change, share) = adults, CHANGES[name]
    assert kept(model, change(samples), truth) >= share - LEEWAY[model]


def shouted(samples):
    """Higher by a third, bright and overdriven."""
    bright = np.diff(signal.resample_poly(samples.astype(float), 3, 4))
    return (12_000 * np.tanh(bright / bright.std() / 2)).astype(np.int16)


@models
@pytest.mark.parametrize(("pattern", "change"), [("child", np.copy), ("adult", shouted)])
def test_children_and_shouts_are_kept_as_by_silero(model, clips, pattern, change):
    samples, truth = labelled([change(clip) for clip in clips(f"speech/{pattern}-*")])
    assert kept(model, samples, truth) >= kept("silero", samples, truth) - 0.01 - LEEWAY[model]


def hums():
    seconds = np.arange(5 * RATE) / RATE
    for hertz, slope in product((50, 60, 100, 120), (0.6, 1.5)):
        buzz = sum(np.sin(2 * np.pi * hertz * k * seconds + k * k) / k**slope for k in range(1, 30))
        yield buzz / buzz.std() * (seconds > 2)


def chimes():
    seconds = np.arange(RATE // 4) / RATE
    for hertz, glide in product((200, 280, 400, 560), (-0.8, 0, 0.8)):
        turns = np.cumsum(hertz * (1 + glide * seconds)) / RATE
        note = np.sin(2 * np.pi * turns) + 0.25 * np.sin(4 * np.pi * turns)
        yield np.pad(note * np.minimum(seconds / 0.015, 1) * np.exp(-seconds / 0.07), RATE)


@models
@pytest.mark.parametrize("sounds", [hums, chimes])
def test_lookalikes_fire_no_more_often_than_silero(model, sounds):
    rng = np.random.default_rng(0)
    heard = [
        np.rint(level * sound + rng.normal(0, 12, len(sound))).astype(np.int16)
        for sound, level in product(sounds(), (300, 3000))
    ]
    ours, theirs = (sum(bool(segments(who, each)) for each in heard) for who in (model, "silero"))
    assert ours <= theirs


@pytest.mark.parametrize("level", [10, 100, 1000])
def test_a_new_webrtcvad_hears_no_speech_in_hiss(level):
    for seed in range(20):
        vad, frames = webrtcvad.Vad(0), np.random.default_rng(seed).normal(0, level, (8, 480))
        assert not any([vad.is_speech(frame.astype("<i2").tobytes(), RATE) for frame in frames])
