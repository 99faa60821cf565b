"""How much of a distant talker's speech a model keeps, at each level."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import stapes
from stapes.audio import read_mono
from stapes.labels import read_labels
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Segment

LEVELS_DBFS = range(-90, 0, 10)
NOISE_DB = -10


def shares_kept(data: Path, model: str) -> list[float]:
    """For each level, the share of the speech that is found. ``data`` is the tests' folder."""
    talk, speech = _distant_talk(data)
    shares = []
    for level in LEVELS_DBFS:
        heard = np.rint(talk * 32768 * 10 ** (level / 20)).clip(-32768, 32767).astype(np.int16)
        found = stapes.detect(heard, sample_rate=SAMPLE_RATE, model=model)
        shares.append(float(_mask(found, len(talk))[speech].mean()))
    return shares


def _distant_talk(data: Path) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Samples whose speech has an RMS of 1, and which of them are speech."""
    dry = read_mono(data / "conversation.flac").astype(np.float64)
    room = read_mono(data / "rooms" / "hall.flac").astype(np.float64)
    size = 1 << (len(dry) + len(room)).bit_length()
    wet = np.fft.irfft(np.fft.rfft(dry, size) * np.fft.rfft(room, size))
    wet = wet[np.abs(room).argmax() :][: len(dry)]
    speech = _mask([Segment(*span) for span in read_labels(data / "conversation.rttm")], len(dry))
    noise = np.random.default_rng(0).normal(scale=10 ** (NOISE_DB / 20), size=len(dry))
    return wet / wet[speech].std() + noise, speech


def _mask(segments: list[Segment], length: int) -> NDArray[np.bool_]:
    inside = np.zeros(length, bool)
    for segment in segments:
        inside[segment.to_slice(SAMPLE_RATE)] = True
    return inside
