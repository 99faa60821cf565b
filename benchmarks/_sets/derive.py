"""``ten`` in noise, from afar and through codecs.

These follow the description of the copies behind the published figures. Their random draws differ.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy import signal

from benchmarks._sets.reading import Decoded, read_set
from stapes.degradations import Samples, at_level, rounded
from stapes.degradations.acoustics import Audio
from stapes.degradations.codecs import through_codec
from stapes.model_file.layers import SAMPLE_RATE


class Clip(NamedTuple):
    name: str
    samples: Samples
    speech: Sequence[tuple[float, float]] | None


def _ten(sets: Path) -> list[Decoded]:
    return read_set(sets / "labelled/ten", "labelled")


def _changed(recording: Decoded, samples: Samples) -> Clip:
    return Clip(recording.path.stem, samples, [(start, end) for start, end, _ in recording.marks])


def noisy(sets: Path) -> Iterator[Clip]:
    """Two files in three under noise and the third under music, at 0, 5 or 10 dB."""
    random = np.random.default_rng(0)
    noise, music = (read_set(sets / name, "no speech") for name in ("noise", "music"))
    for index, talk in enumerate(_ten(sets)):
        pool, other = (music if index % 3 == 2 else noise), np.empty(0)
        while len(other) < len(talk.samples):
            other = np.r_[other, at_level(pool[random.integers(len(pool))].samples, 0)]
        other = other[random.integers(len(other) - len(talk.samples) + 1) :][: len(talk.samples)]
        snr_db = (0, 5, 10)[index // 3 % 3]
        mix = at_level(talk.samples, -26, talk.speech) + at_level(other, -26 - snr_db)
        yield _changed(talk, rounded(mix))


def far(sets: Path) -> Iterator[Clip]:
    """From 2 to 5 m, at -55 to -40 dBFS, and 8 to 20 dB above a low steady noise."""
    random = np.random.default_rng(0)
    for talk in _ten(sets):
        heard = signal.oaconvolve(talk.samples, _response(random))[: len(talk.samples)]
        hum = signal.lfilter([1], [1, -0.9], random.standard_normal(len(heard)))
        dbfs, snr_db = random.uniform((-55, 8), (-40, 20))
        mix = at_level(heard, dbfs, talk.speech) + at_level(hum, dbfs - snr_db)
        yield _changed(talk, rounded(mix))


def _response(random: np.random.Generator) -> Audio:
    """A room with 0.3 to 0.6 s of reverberation, from the direct sound on."""
    import pyroomacoustics

    size, talker, microphone = np.zeros((3, 3))
    while not 2 <= np.linalg.norm(talker - microphone) <= 5:
        size = random.uniform((4, 3.5, 2.4), (9, 7, 3.2))
        talker, microphone = random.uniform(0.5, size - 0.5, (2, 3))
    absorption, order = pyroomacoustics.inverse_sabine(random.uniform(0.3, 0.6), size)
    walls = pyroomacoustics.Material(absorption)
    room = pyroomacoustics.ShoeBox(size, SAMPLE_RATE, materials=walls, max_order=min(order, 40))
    room.add_source(talker).add_microphone(microphone).compute_rir()
    response: Audio = room.rir[0][0]
    return response[np.argmax(np.abs(response) > np.abs(response).max() / 4) :]


def _vorbis(samples: Samples) -> Samples:
    file = BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, format="OGG", compression_level=1)
    return rounded(soundfile.read(BytesIO(file.getvalue()))[0] * 32768)


def coded(sets: Path) -> Iterator[Clip]:
    """The files take turns through six encoders at their lowest rates."""
    lines = [
        ("libmp3lame", "mp3", 8000, 8000),
        ("libmp3lame", "mp3", 8000, SAMPLE_RATE),
        ("libmp3lame", "mp3", 16_000, SAMPLE_RATE),
        ("aac", "mp4", 10_000, SAMPLE_RATE),
        ("libopus", "ogg", 6000, SAMPLE_RATE),
    ]
    coders: list[Callable[[Samples], Samples]] = [
        partial(through_codec, codec=codec, container=container, bit_rate=bits, sample_rate=rate)
        for codec, container, bits, rate in lines
    ]
    for talk, coder in zip(_ten(sets), cycle([*coders, _vorbis])):
        yield _changed(talk, coder(talk.samples))


DERIVED = {"labelled/ten_noisy": noisy, "labelled/ten_far": far, "labelled/ten_codecs": coded}
