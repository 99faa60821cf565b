"""Clips laid end to end, with model labels."""

import numpy as np

from stapes.corpus.labellers import Column, label
from stapes.degradations import gain, pink_noise

RATE = 16_000


def spaced(pieces, seconds=1.0):
    gap = np.zeros(int(seconds * RATE), np.int16)
    return np.concatenate([part for piece in pieces for part in (gap, piece)] + [gap])


def labelled(pieces):
    """Utterances at about -26 dBFS over faint noise, and the model labels of the clean audio."""
    clean = spaced([gain(piece, 20 * np.log10(1600 / piece.std())) for piece in pieces])
    return pink_noise(clean, 25), label(clean / np.float32(32768))[:, Column.LABEL] > 0
