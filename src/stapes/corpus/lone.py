"""Sounds that stand alone: single words, and the coughs, laughs and knocks that resemble them.

Both kinds are cut, paced and levelled alike, so that only the sound itself tells them apart.
"""

import numpy as np

from stapes.corpus import background
from stapes.corpus.labellers import Column
from stapes.corpus.pools import Corpus
from stapes.corpus.signals import (
    SCENE_FRAMES,
    Audio,
    Rng,
    faded,
    frame_power,
    gain,
    levelled,
    log_uniform,
)
from stapes.corpus.talk import SHORTEST_WORD_FRAMES, Talk, played, syllables
from stapes.corpus.voices import sometimes_inflected
from stapes.labels.grid import FRAME_SAMPLES

_STRETCHES = (10, 11, 12, 13, 14, 15, 16, 17, 18, 20)
_STRETCH_SHARES = (0.02, 0.04, 0.08, 0.11, 0.14, 0.12, 0.28, 0.09, 0.07, 0.05)


def _word(rng: Rng, corpus: Corpus, syllable_share: float) -> tuple[Audio, Audio]:
    """The labellers are slow to trust a short word. We know better, so its label is its score."""
    stretch = int(rng.choice(_STRETCHES, p=_STRETCH_SHARES))
    if not corpus.words or rng.random() < syllable_share:
        audio, scores = syllables(rng, corpus.speech.draw(rng), stretch)
    else:
        clip = corpus.words.draw(rng)
        audio, scores = played(clip.audio(), clip.scores(), stretch, 80)
    return audio, scores[:, [Column.LABEL] * 3]


def _other(rng: Rng, corpus: Corpus) -> tuple[Audio, Audio]:
    pool = corpus.wordless if corpus.wordless and rng.random() < 0.55 else corpus.noise
    audio = background.excerpt(rng, pool) if pool else background.lookalike(rng, corpus)
    frames = int(log_uniform(rng, 50, 400))
    first = max(0, int(frame_power(audio).argmax()) - frames // 2) * FRAME_SAMPLES
    audio = levelled(faded(audio[first : first + frames * FRAME_SAMPLES], 80))
    return audio, np.zeros((len(audio) // FRAME_SAMPLES, 3), np.float32)


def _trimmed(rng: Rng, audio: Audio, scores: Audio) -> tuple[Audio, Audio]:
    """Cut to the loud part, as an editor or a noise gate does."""
    power = frame_power(audio)
    loud = np.flatnonzero(power >= power.max() * gain(-2 * rng.uniform(15, 35)))
    first, last = loud[0], loud[-1] + 1
    return faded(audio[first * FRAME_SAMPLES : last * FRAME_SAMPLES], 16), scores[first:last]


def lone_sounds(
    rng: Rng, corpus: Corpus, word_share: float, syllable_share: float, inflected_share: float = 0
) -> Talk:
    """Sounds with long pauses, of which ``word_share`` are words."""
    talk, frame = Talk.silent(), int(rng.integers(150)) * (rng.random() < 0.85)
    trim_share = rng.choice([0, 0.5, 1])
    while frame < SCENE_FRAMES - 100:
        spoken = rng.random() < word_share
        audio, scores = _word(rng, corpus, syllable_share) if spoken else _other(rng, corpus)
        # Other sounds too, or the marks of the inflection would tell a word.
        share = inflected_share / (1 if spoken else 2)
        audio, scores = sometimes_inflected(rng, audio, scores, share)
        if len(scores) and rng.random() < trim_share:
            audio, scores = _trimmed(rng, audio, scores)
        if not spoken or scores[:, Column.LABEL].sum() >= SHORTEST_WORD_FRAMES:
            talk.add(audio * np.float32(gain(rng.normal(0, 4))), scores, frame)
            frame += len(scores) + int(rng.integers(50, 160))
        frame += 10
    return talk
