"""Scenes for fine-tuning, made from nothing but a user's recordings.

A model that hears only a place's noise learns that all sounds there are noise, short words
included. So the user's talk is also laid over that noise, whole and cut into syllables.
"""

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import to_int16
from stapes.corpus import microphone, rooms, synthetic
from stapes.corpus.labellers import Column
from stapes.corpus.pools import Corpus
from stapes.corpus.signals import (
    SCENE_SAMPLES,
    Audio,
    Rng,
    band_curve,
    filtered,
    gain,
    levelled,
    random_curve,
    stretched,
)
from stapes.corpus.talk import Talk, conversation, words


def _place(rng: Rng, corpus: Corpus) -> Audio:
    """The recordings' noise, as it might sound on another day."""
    stretch = int(rng.choice([13, 14, 15, 16, 16, 16, 17, 18, 20]))
    pieces: list[Audio] = []
    while sum(map(len, pieces)) < 2 * SCENE_SAMPLES:
        pieces.append(stretched(corpus.recorded_noise.draw(rng).audio(), stretch))
    audio = np.concatenate(pieces)[rng.integers(SCENE_SAMPLES) :][:SCENE_SAMPLES]
    audio = filtered(audio, random_curve(rng, rng.uniform(0, 3)))
    return audio * np.float32(gain(rng.uniform(-10, 6)))


def _talk(rng: Rng, corpus: Corpus, word_share: float, inflected_share: float) -> Talk:
    """The recordings' talk, in other voices."""
    if rng.random() < word_share:
        talk = words(rng, corpus.recorded_talk, inflected_share)
    else:
        talk = conversation(rng, corpus.recorded_talk, high_share=0.1, longest=400)
    room = rooms.any_room(rng, corpus.rooms) if rng.random() < 0.3 else None
    curve = random_curve(rng, rng.uniform(0, 5)) * band_curve(20, rng.choice([3900, 7900, 7900]))
    scores = talk.scores[:, [Column.LABEL] * 3]
    return Talk(levelled(filtered(talk.audio, curve, room)), scores)


def in_place(
    rng: Rng, corpus: Corpus, speaks: bool, inflected_share: float = 0
) -> tuple[NDArray[np.int16], Audio]:
    """The place's noise, alone or under talk, and the scores."""
    noise = _place(rng, corpus)
    if not (speaks and corpus.recorded_talk):
        return to_int16(noise), Talk.silent().scores
    talk = _talk(rng, corpus, 0.5, inflected_share)
    level = max(float(noise.std()), 1e-3) * gain(rng.uniform(0, 22))
    audio = noise + talk.audio * np.float32(level)
    return to_int16(audio / np.float32(max(1, np.abs(audio).max()))), talk.scores


def words_in_quiet(rng: Rng, corpus: Corpus, inflected_share: float) -> NDArray[np.int16]:
    """Syllables of the recordings' talk, with long pauses."""
    audio = _talk(rng, corpus, 1, inflected_share).audio
    audio += levelled(synthetic.room_tone(rng), -rng.uniform(20, 60))
    return microphone.record(rng, audio, rng.uniform(-48, -16))
