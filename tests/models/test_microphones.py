"""What real microphones do, and what they hear besides speech, at default settings.

The training corpus holds out these speakers and sounds.
"""

from functools import partial

import numpy as np
import pytest
from spoken import labelled, spaced

import stapes
from stapes.degradations import SWEEP, gain, pink_noise
from stapes.evaluation.detectors.interface import Run, load_detector
from stapes.evaluation.measures.metrics import roc_auc
from stapes.segments import segment_scores

RATE = 16_000
SECONDS = np.arange(10 * RATE) / RATE
BELOW_SILERO = {"base": 0.0, "small": 0.02, "tiny": 0.02}
"""How much less AUC than Silero's, on the same audio, still counts as holding."""

pytestmark = pytest.mark.parametrize("model", BELOW_SILERO)


@pytest.fixture(autouse=True)
def known_shortfalls(request):
    """The bound stands, and base misses it twice. docs/models.md lists both."""
    if request.node.name in (
        "test_accuracy_holds[rumble-base]",
        "test_accuracy_holds_for_children[base]",
    ):
        reason = "a weak spot: base's AUC is just under Silero's here"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


def scores(name, samples):
    run = Run(load_detector(name))
    run.push(samples)
    return run.finish()


def auc(name, samples, truth):
    return roc_auc(truth, scores(name, samples).frames(len(truth)))


def assert_holds(model, samples, truth):
    assert auc(model, samples, truth) >= auc("silero", samples, truth) - BELOW_SILERO[model]


@pytest.fixture(scope="module")
def adults(clips):
    return labelled(clips("speech/adult-*"))


@pytest.mark.parametrize(
    "fault", ["30 dB down", "clipping", "DC offset", "rumble", "mu-law", "telephone"]
)
def test_accuracy_holds(model, adults, fault):
    samples, truth = adults
    assert_holds(model, SWEEP[fault](samples), truth)


def test_accuracy_holds_for_children(model, clips):
    assert_holds(model, *labelled(clips("speech/child-*")))


def tone(*hertz, on=10.0, off=0.0):
    waves = sum(np.sin(2 * np.pi * frequency * SECONDS) for frequency in hertz)
    return 6000 * waves * ((SECONDS - 1) % (on + off) < on) * (SECONDS >= 1)


def keypad():
    keys = [(low, high) for low in (697, 770, 852, 941) for high in (1209, 1336, 1477)]
    return spaced([tone(*key)[RATE : RATE + 2400] for key in keys * 2], 0.1)


def hiss(level, colour=0.0):
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(len(SECONDS)))
    noise = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)), 500) ** colour)
    return noise * level / noise.std()


def stepped(colour):
    return hiss(100, colour) * np.where(SECONDS % 5 < 2.5, 1, 10)


NEVER_SPEECH = {
    "silence": lambda: np.zeros(len(SECONDS)),
    "dither": partial(hiss, 0.5),
    "unmuting": lambda: hiss(300, 0.5) * (SECONDS > 3),
    "unmuting onto an offset": lambda: (hiss(30) + 8000) * (SECONDS > 3),
    **{f"{hertz} Hz": partial(tone, hertz) for hertz in (100, 220, 440, 1000, 3000)},
    "beeps": partial(tone, 800, on=0.25, off=0.25),
    "ringback": partial(tone, 440, 480, on=2, off=4),
    "double ring": partial(tone, 400, 450, on=0.4, off=0.2),
    "DTMF": keypad,
    "white noise steps": partial(stepped, 0),
    "pink noise steps": partial(stepped, 0.5),
    "brown noise steps": partial(stepped, 1),
}


@pytest.mark.parametrize("sound", NEVER_SPEECH)
def test_no_segment(model, sound):
    samples = np.rint(NEVER_SPEECH[sound]()).astype(np.int16)
    assert stapes.detect(samples, sample_rate=RATE, model=model) == []


def breathing():
    """Noise with a broad resonance that swells and fades every three seconds."""
    spectrum = np.fft.rfft(hiss(1))
    hertz = np.fft.rfftfreq(len(SECONDS), 1 / RATE)
    air = np.fft.irfft(spectrum / (1 + ((hertz - 1500) / 700) ** 2))
    return np.rint(3000 * air * np.sin(np.pi * SECONDS / 1.5).clip(0) ** 2).astype(np.int16)


def test_everyday_sounds_fire_at_most_twice_as_often_as_silero(model, clips):
    patterns = ("noise/knock-*", "noise/typing*", "noise/cough-*", "music/piano*")
    sounds = spaced([*(piece for pattern in patterns for piece in clips(pattern)), breathing()], 2)
    samples = np.concatenate([pink_noise(gain(sounds, level), 35) for level in (0, -15, -30)])
    silero = segment_scores(scores("silero", samples).steps, 512)
    assert len(stapes.detect(samples, sample_rate=RATE, model=model)) <= 2 * len(silero)
