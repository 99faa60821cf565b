"""Scenes that need no corpus. On them, a model that is being fine-tuned repeats its old answers.

Nothing here needs a label, so variety matters more than realism.
"""

import numpy as np
from numpy.typing import NDArray

from stapes.corpus import codecs, microphone, rooms, synthetic, voices
from stapes.corpus.pools import Corpus
from stapes.corpus.signals import (
    SCENE_SAMPLES,
    Audio,
    Rng,
    add_at,
    faded,
    filtered,
    levelled,
    log_uniform,
    random_curve,
    stretched,
    wander,
    white,
)
from stapes.model_file.layers import SAMPLE_RATE

_SCALE = (0, 2, 3, 5, 7, 8, 10, 12, 14, 15)


def _melody(rng: Rng, root_hz: float, beat_seconds: float) -> Audio:
    """One instrument: plucked, struck or held, perhaps with vibrato and a body's resonances."""
    track, at = np.zeros(SCENE_SAMPLES, np.float32), 0
    lowest, slope = root_hz * 2.0 ** rng.integers(4), rng.uniform(0.3, 2.2)
    rise, ring = log_uniform(rng, 0.002, 0.15), log_uniform(rng, 0.08, 6)
    vibrato, slide = rng.choice([0, 1], 2) * rng.uniform((0.003, -0.1), (0.03, 0.1))
    beat_seconds *= rng.choice([0.5, 1, 2])
    while at < SCENE_SAMPLES:
        samples = int(beat_seconds * rng.choice([0.5, 1, 1, 2]) * SAMPLE_RATE)
        seconds = np.arange(int(samples * rng.uniform(0.7, 1.5))) / SAMPLE_RATE
        bend = vibrato * np.sin(36 * seconds) + slide * np.exp(-seconds / 0.06)
        hertz = lowest * 2 ** (rng.choice(_SCALE) / 12) * (1 + bend)
        loudness = np.minimum(seconds / rise, 1) * np.exp(-seconds / ring) * rng.uniform(0.4, 1)
        note = synthetic.oscillator(rng, hertz, 40, slope) * loudness.astype(np.float32)
        if rng.random() < 0.88 or not at:
            add_at(track, faded(note, 100), at)
        at += samples
    if rng.random() < 0.5:
        body = list(rng.uniform((300, 900), (1000, 3000)))
        return synthetic.resonant(track, body, rng.uniform(200, 1200))
    return levelled(track)


def _music(rng: Rng) -> Audio:
    root_hz, beat_seconds = log_uniform(rng, 45, 90), log_uniform(rng, 0.2, 0.8)
    parts = [_melody(rng, root_hz, beat_seconds) for _ in range(rng.integers(1, 5))]
    parts += [levelled(synthetic.knocks(rng))] * (rng.random() < 0.5)
    return levelled(np.sum([levelled(part, rng.normal(0, 4)) for part in parts], axis=0))


def _texture(rng: Rng) -> Audio:
    """Bands of noise that swell and fade on their own, as water, traffic and tools do."""
    track = np.zeros(SCENE_SAMPLES, np.float32)
    for _ in range(rng.integers(1, 4)):
        swell = np.exp(rng.uniform(0, 2) * wander(rng, SCENE_SAMPLES, log_uniform(rng, 0.5, 60)))
        centre = log_uniform(rng, 100, 6000)
        track += synthetic.resonant(
            white(rng) * swell, [centre], centre * log_uniform(rng, 0.02, 1)
        )
    return levelled(track)


def made_up_sound(rng: Rng) -> Audio:
    kinds = (_music,) * 12 + (_texture,) * 5 + synthetic.SOUNDS + synthetic.LOOKALIKES
    return levelled(kinds[rng.integers(len(kinds))](rng))


def _altered_recording(rng: Rng, corpus: Corpus) -> Audio:
    """The user's audio at another speed. At the extremes, or backwards, it is no longer talk."""
    piece = corpus.recordings.draw(rng).audio()
    odd = rng.random() < 0.25
    piece = stretched(piece, int(rng.choice([4, 6, 32, 48]) if odd else rng.integers(10, 22)))
    piece = np.resize(piece[::-1] if rng.random() < 0.1 else piece, SCENE_SAMPLES)
    piece = np.roll(piece, rng.integers(SCENE_SAMPLES))
    return voices.whispered(rng, piece) if rng.random() < 0.06 else levelled(piece)


def rehearsal(rng: Rng, corpus: Corpus, speaks: bool) -> NDArray[np.int16]:
    """Made-up sounds, over one of the recordings if ``speaks``, through some room and line."""
    audio = _altered_recording(rng, corpus) if speaks and corpus.recordings else made_up_sound(rng)
    if rng.random() < (0.6 if speaks else 0.3):
        audio = audio + levelled(made_up_sound(rng), -rng.uniform(0, 25))
    room = rooms.any_room(rng, corpus.rooms, (-12, 15)) if rng.random() < 0.5 else None
    audio = levelled(filtered(audio, random_curve(rng, rng.uniform(0, 5)), room))
    audio += levelled(synthetic.room_tone(rng), -rng.uniform(10, 60))
    if rng.random() < 0.1:
        audio = codecs.coded(rng, audio)
    return microphone.record(rng, audio, rng.uniform(-50, -12))
