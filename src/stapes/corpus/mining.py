"""Hard negatives: of several sounds, the one that an earlier model most takes for speech."""

import numpy as np

from stapes.audio.reading import to_int16
from stapes.corpus import background, synthetic
from stapes.corpus.pools import Corpus
from stapes.corpus.signals import Audio, Rng, gain, levelled, white
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

_CANDIDATES = 5


def _candidate(rng: Rng, corpus: Corpus) -> Audio:
    kind = rng.choice(["noise", "events", "music", "synthetic"], p=[0.5, 0.2, 0.17, 0.13])
    if kind == "noise" and corpus.noise:
        return background.continuous(rng, corpus.noise)
    if kind == "events":
        return background.events(rng, corpus)
    if kind == "music" and corpus.music:
        return background.continuous(rng, corpus.music)
    return levelled(synthetic.VOICED[rng.integers(len(synthetic.VOICED))](rng))


def hard_negative(rng: Rng, corpus: Corpus) -> Audio:
    """A track at unit level. ``corpus.miner`` hears each candidate in a quiet room."""
    hiss = white(rng) * np.float32(gain(-60))

    def mistaken(track: Audio) -> float:
        samples = to_int16(track * np.float32(gain(-24)) + hiss)
        return float(np.square(Scorer(corpus.miner, sample_rate=SAMPLE_RATE).push(samples)).mean())

    return max((_candidate(rng, corpus) for _ in range(_CANDIDATES)), key=mistaken)
