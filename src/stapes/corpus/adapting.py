"""Scenes for fine-tuning, made from nothing but a user's recordings.

A model that hears only a place's noise learns that all sounds there are noise, short words
included. So the user's talk is also laid over that noise, whole and cut into syllables. Other
scenes take the talk to made-up places, so that the model does not forget the rest of the world.
"""

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import to_int16
from stapes.corpus import microphone, rooms, synthetic, voices
from stapes.corpus.labellers import Column
from stapes.corpus.pools import Corpus
from stapes.corpus.rehearsal import made_up_sound, rehearsal
from stapes.corpus.signals import (
    SCENE_FRAMES,
    SCENE_SAMPLES,
    Audio,
    Rng,
    active_level,
    band_curve,
    filtered,
    gain,
    levelled,
    random_curve,
    stretched,
)
from stapes.corpus.talk import Talk, conversation, played, words
from stapes.labels.grid import FRAME_SAMPLES


def _noise(rng: Rng, corpus: Corpus) -> Audio:
    """The recordings' noise, as it might sound on another day."""
    stretch = int(rng.choice([12, 13, 14, 15, 16, 16, 16, 16, 17, 18, 20, 22]))
    pieces: list[Audio] = []
    while sum(map(len, pieces)) < 2 * SCENE_SAMPLES:
        pieces.append(stretched(corpus.recorded_noise.draw(rng).audio(), stretch))
    audio = np.concatenate(pieces)[rng.integers(SCENE_SAMPLES) :][:SCENE_SAMPLES]
    audio = filtered(audio, random_curve(rng, rng.uniform(0, 4)))
    return audio * np.float32(gain(rng.uniform(-10, 6)))


def _place(rng: Rng, corpus: Corpus) -> Audio:
    """One layer of that noise, or two."""
    audio = _noise(rng, corpus)
    if rng.random() < 0.4:
        audio += _noise(rng, corpus) * np.float32(gain(-rng.uniform(0, 10)))
    return audio


def _talk(rng: Rng, corpus: Corpus, curt: bool, inflected_share: float) -> Talk:
    """The recordings' talk, in other voices."""
    if curt:
        talk = words(rng, corpus.recorded_talk, inflected_share, longest_pause=500)
    else:
        talk = conversation(rng, corpus.recorded_talk, high_share=0.1, longest=400)
    audio, scores = talk.audio, talk.scores[:, [Column.LABEL] * 3]
    if rng.random() < 0.4:  # there may be only one talker
        audio, scores = played(audio, scores, int(rng.integers(10, 25)), FRAME_SAMPLES)
        audio = np.resize(audio[: len(scores) * FRAME_SAMPLES], SCENE_SAMPLES)
        scores = np.resize(scores, (SCENE_FRAMES, 3))
    if not curt and rng.random() < 0.2:  # whispers and distant talk are forgotten first
        audio = voices.whispered(rng, audio)
    reverberant = rng.random() < (0.3 if curt else 0.55)
    room = rooms.any_room(rng, corpus.rooms, (-5 if curt else -16, 12)) if reverberant else None
    curve = random_curve(rng, rng.uniform(0, 5)) * band_curve(20, rng.choice([3900, 7900, 7900]))
    return Talk(levelled(filtered(audio, curve, room)), scores)


def remixed(
    rng: Rng, corpus: Corpus, speaks: bool, inflected_share: float = 0
) -> tuple[NDArray[np.int16], Audio]:
    """The place or a made-up one, alone or under talk, and the scores."""
    speaks = speaks and bool(corpus.recorded_talk)
    at_home = corpus.recorded_noise and rng.random() < (0.4 if speaks else 0.75)
    if not speaks:
        samples = to_int16(_place(rng, corpus)) if at_home else rehearsal(rng, corpus, False)
        return samples, Talk.silent().scores
    curt = rng.random() < 0.55
    talk = _talk(rng, corpus, curt, inflected_share)
    if at_home:
        noise = _place(rng, corpus)
        level = max(active_level(noise), 1e-3) * gain(rng.uniform(0 if curt else -5, 20))
        audio = noise + talk.audio * np.float32(level)
        return to_int16(audio / np.float32(max(1, np.abs(audio).max()))), talk.scores
    audio = talk.audio + levelled(synthetic.room_tone(rng), -rng.uniform(10, 60))
    if rng.random() < (0.1 if curt else 0.8):
        audio += levelled(made_up_sound(rng), -rng.uniform(5 if curt else -5, 20))
    return microphone.record(rng, audio, rng.uniform(-52, -14)), talk.scores
