"""Long recordings of sparse talk, with other sounds in the pauses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stapes.audio import find_audio, read_mono

RATE = 16_000
PAUSE_SECONDS = (3, 17)
SOUND_DB = (-36, -24)
HISS_DB = -66
CONDITIONS: dict[str, tuple[int, str | None, int]] = {
    "Quiet room": (-26, None, 0),
    "Faint talk": (-46, None, 0),
    "Noise 10 dB down": (-26, "noise", -36),
    "Music 10 dB down": (-26, "music", -36),
}
"""The talk's level, and what plays throughout at which level. All are in dB of full scale."""
NOBODY = "Nobody speaks"

Samples = NDArray[np.int16]
Sounds = dict[str, list[Path]]


@dataclass(frozen=True)
class Clip:
    samples: Samples
    words: list[str]


@dataclass(frozen=True)
class Recording:
    name: str
    samples: Samples
    said: list[tuple[float, float, list[str]]]
    """Each clip's start and end in seconds, and its words."""


def sounds_in(**folders: Path) -> Sounds:
    return {kind: sorted(find_audio(folder)) for kind, folder in folders.items()}


def recordings(clips: Sequence[Clip], sounds: Sounds) -> Iterator[Recording]:
    """One for each condition, with every clip in it, and one as long with no talk."""
    for seed, (name, (talk_db, bed, bed_db)) in enumerate(CONDITIONS.items()):
        random = np.random.default_rng(seed)
        parts, said = [_pause(random, sounds)], []
        for index in random.permutation(len(clips)):
            clip, start = clips[index], sum(map(len, parts)) / RATE
            said.append((start, start + len(clip.samples) / RATE, clip.words))
            parts += [_at_level(clip.samples, talk_db), _pause(random, sounds)]
        audio = np.concatenate(parts)
        if bed:
            audio += _medley(random, sounds[bed], len(audio), (bed_db, bed_db))
        yield Recording(name, _recorded(random, audio), said)
    pauses = [_pause(random, sounds) for _ in range(2 * len(clips))]
    yield Recording(NOBODY, _recorded(random, np.concatenate(pauses)), [])


def _pause(random: np.random.Generator, sounds: Sounds) -> NDArray[np.float64]:
    """Sounds of one kind, with a second of quiet at each end."""
    length = int((random.uniform(*PAUSE_SECONDS) - 2) * RATE)
    kind = sorted(sounds)[random.integers(len(sounds))]
    return np.pad(_medley(random, sounds[kind], length, SOUND_DB), RATE)


def _medley(
    random: np.random.Generator, paths: Sequence[Path], length: int, levels: tuple[int, int]
) -> NDArray[np.float64]:
    parts = []
    while length > 0:
        path = paths[int(random.integers(len(paths)))]
        sound = _at_level(read_mono(path), random.uniform(*levels))
        start = random.integers(max(len(sound) - length, 0) + 1)
        parts.append(sound[start : start + length])
        length -= len(parts[-1])
    return np.concatenate(parts)


def _at_level(samples: Samples, level_db: float) -> NDArray[np.float64]:
    audio = samples.astype(np.float64)
    return audio * (32768 * 10 ** (level_db / 20) / max(float(audio.std()), 1.0))


def _recorded(random: np.random.Generator, audio: NDArray[np.float64]) -> Samples:
    hiss = random.normal(0, 32768 * 10 ** (HISS_DB / 20), len(audio))
    return np.rint(audio + hiss).clip(-32768, 32767).astype(np.int16)
