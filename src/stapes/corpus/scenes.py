"""Seeded scenes: speech and everything around it, as a microphone would deliver them.

>>> scene = mix_scene(corpus, SceneSettings(), np.random.default_rng(7))
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stapes.audio.reading import to_int16
from stapes.corpus import background, microphone, mining, rooms, synthetic
from stapes.corpus.pools import Corpus
from stapes.corpus.settings import SceneSettings
from stapes.corpus.signals import (
    CURVE_HZ,
    SCENE_FRAMES,
    Audio,
    Rng,
    filtered,
    gain,
    levelled,
    log_uniform,
    random_curve,
)
from stapes.corpus.talk import Talk, conversation, reading
from stapes.labels.grid import FRAME_SAMPLES


@dataclass(frozen=True)
class Scene:
    """Eight seconds of samples, and the clean speech's three label columns for each frame."""

    samples: NDArray[np.int16]
    scores: Audio


def _placed(rng: Rng, corpus: Corpus, audio: Audio, room_share: float) -> Audio:
    response = rooms.any_room(rng, corpus.rooms) if rng.random() < room_share else None
    return levelled(filtered(audio, random_curve(rng, rng.uniform(0, 5)), response))


def _conversation(rng: Rng, corpus: Corpus, settings: SceneSettings, speaks: bool) -> Scene:
    """Levels here are relative to a talker, whether or not anyone speaks."""
    talk = conversation(rng, corpus.speech) if speaks else Talk.silent()
    audio = _placed(rng, corpus, talk.audio, 0.45) if speaks else talk.audio
    level_db = microphone.speech_level(rng, settings.faint_share, settings.overload_share)
    low, high = settings.snr_db
    layers = rng.choice(3, p=[0.3, 0.55, 0.15] if speaks else [0.15, 0.67, 0.18])
    for layer in range(layers):
        # Under speech, mined sounds made models slow to trust a voice, and cost AUC.
        mined = corpus.miner and not speaks and rng.random() < settings.mined_share
        track = (mining.hard_negative if mined else background.interference)(rng, corpus)
        if mined and rng.random() < 0.3:  # as in a library of sound effects
            return Scene(to_int16(levelled(track, rng.uniform(-35, -10))), talk.scores)
        if rng.random() < 0.5:
            track = _placed(rng, corpus, track, 0.6)
        # Speech far below the noise cannot be heard, so the lowest ratios are the rarest.
        snr = low + (high - low) * rng.beta(2, 1.5) if speaks else rng.uniform(-6, 10)
        audio = audio + track * np.float32(gain(-snr - 6 * layer))
    if rng.random() < 0.35:
        audio = audio + background.events(rng, corpus) * np.float32(gain(-rng.uniform(10, 35)))
    tone_db = -rng.uniform(10, 50)
    if corpus.speech and not layers and level_db < -16 and rng.random() < settings.murmur_share:
        murmur_db = min(rng.uniform(-76, -56) - level_db, -22)
        audio = audio + background.murmur(rng, corpus) * np.float32(gain(murmur_db))
        tone_db = murmur_db + rng.uniform(-15, 8)
    if rng.random() < 0.9:
        audio = audio + background.room_tone(rng, corpus) * np.float32(gain(tone_db))
    samples = microphone.record(rng, audio, level_db)
    if rng.random() < 0.08:  # unmuted part of the way in
        muted = int(rng.integers(20, SCENE_FRAMES // 2))
        samples[: muted * FRAME_SAMPLES] = 0
        talk.scores[:muted] = 0
    if speaks and settings.gated_share and rng.random() < settings.gated_share:
        spoken = ndimage.maximum_filter1d(talk.scores[:, 2], int(log_uniform(rng, 2, 50))) > 0
        samples[~spoken.repeat(FRAME_SAMPLES)] = 0
        talk.scores[~spoken] = 0
    return Scene(samples, talk.scores)


def _signals(rng: Rng, corpus: Corpus) -> Scene:
    """Beeps, dialling and ringback on a quiet or digitally silent line."""
    audio = levelled(synthetic.tones(rng))
    if rng.random() < 0.4:
        audio += background.room_tone(rng, corpus) * np.float32(gain(-rng.uniform(20, 60)))
    level_db = rng.uniform(-40, -8)
    digital = rng.random() < 0.5
    samples = (
        to_int16(levelled(audio, level_db)) if digital else microphone.record(rng, audio, level_db)
    )
    return Scene(samples, Talk.silent().scores)


def _paper(rng: Rng, corpus: Corpus, speaks: bool) -> Scene:
    """kiloVAD's mixture: a quarter clean, a quarter wind at -5 dB, half noise in a room."""
    talk = reading(rng, corpus.speech) if speaks else Talk.silent()
    audio, kind = talk.audio, rng.uniform(0 if speaks else 0.25, 1)
    if kind >= 0.5:
        pool = corpus.music if corpus.music and rng.random() < 0.25 else corpus.noise
        noise = background.continuous(rng, pool, False) if pool else synthetic.room_tone(rng)
        audio = levelled(filtered(audio, np.ones_like(CURVE_HZ), rooms.simulated_room(rng)))
        audio = audio + levelled(noise, -rng.uniform(-10, 10))
    elif kind >= 0.25:
        audio = audio + levelled(synthetic.wind(rng), 5)
    return Scene(to_int16(levelled(audio, rng.uniform(-40, -18))), talk.scores)


def _recording(rng: Rng, corpus: Corpus) -> Scene:
    """Pieces of the user's own audio, changed only in gain."""
    talk, frame = Talk.silent(), 0
    while frame < SCENE_FRAMES:
        piece = corpus.recordings.draw(rng)
        first = int(rng.integers(piece.frames // 2 + 1)) if frame == 0 else 0
        talk.add(piece.audio(first), piece.scores(first), frame)
        frame += piece.frames - first
    audio = talk.audio * np.float32(gain(rng.uniform(-10, 3)))
    return Scene(to_int16(audio), talk.scores)


def mix_scene(corpus: Corpus, settings: SceneSettings, rng: Rng) -> Scene:
    """One scene, decided wholly by ``rng``."""
    speaks = rng.random() >= settings.no_speech_share
    if corpus.recordings and (
        rng.random() < settings.recordings_share or (speaks and not corpus.speech)
    ):
        return _recording(rng, corpus)
    if not speaks and settings.signal_share and rng.random() < settings.signal_share:
        return _signals(rng, corpus)
    if settings.style == "paper":
        return _paper(rng, corpus, speaks)
    return _conversation(rng, corpus, settings, speaks)
