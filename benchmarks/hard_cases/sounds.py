"""Sounds with no speech that have set detectors off."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from benchmarks.hard_cases.lines import through_ffmpeg
from stapes.degradations import Samples, at_level, rounded, telephone
from stapes.degradations.acoustics import Audio
from stapes.model_file.layers import SAMPLE_RATE


def cases(music: Sequence[Samples]) -> dict[str, list[Samples]]:
    on_hold = telephone(rounded(np.concatenate([at_level(piece, -26) for piece in music])))
    return {
        "Hold music through GSM, 6 minutes": [through_ffmpeg(on_hold, "-ar 8000 -c:a libgsm_ms")],
        "Hold music through G.723.1, 6 minutes": [
            through_ffmpeg(on_hold, "-ar 8000 -c:a g723_1 -b:a 6300")
        ],
        "Mains buzz switched on, 24 times": list(map(_after_hiss, _buzzes())),
        "A soft chime, 24 times": list(map(_after_hiss, _chimes())),
    }


def _after_hiss(sound: Audio) -> Samples:
    padded = np.pad(sound, (2 * SAMPLE_RATE, SAMPLE_RATE))
    return rounded(padded + at_level(np.random.default_rng(0).standard_normal(len(padded)), -68))


def _buzzes() -> Iterator[Audio]:
    """Four seconds of a rectified or a chopped mains wave."""
    seconds = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
    for hertz, cut, dbfs in product((50, 60), (0, 0.5, 0.9, 0.99), (-48, -36, -24)):
        wave = np.maximum(np.abs(np.sin(2 * np.pi * hertz * seconds)), cut)
        yield at_level(wave - wave.mean(), dbfs)


def _chimes() -> Iterator[Audio]:
    """A quarter of a second of a struck note with its octave, which may bend."""
    seconds = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    ring = -np.expm1(-seconds / 0.01) * np.exp(-seconds / 0.07)
    for hertz, octaves, dbfs in product((196, 262, 330, 440), (-0.3, 0, 0.3), (-42, -28)):
        turns = np.cumsum(hertz * 2 ** (octaves * seconds / seconds[-1])) / SAMPLE_RATE
        yield at_level(ring * (np.sin(2 * np.pi * turns) + np.sin(4 * np.pi * turns) / 3), dbfs)
