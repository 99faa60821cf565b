"""Make recordings beside a noise that no shipped model has met, to measure fine-tuning.

    python recipes/unmet_noise.py FOLDER

The noise is a synthetic winch that groans at the pitch of a voice. The speech is that of
tests/data, model-labelled while it is still clean. FOLDER gets `labelled`, `unlabelled` (the same
audio) and `noise` to adapt on, and `test` and `test-noise`, which share no speaker with them.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import signal

from stapes.audio import find_audio, read_mono
from stapes.audio.writing import wav_bytes
from stapes.corpus.labellers import Column, label
from stapes.labels.grid import runs

RATE = 16_000
SECONDS = 30
SPEECH = Path(__file__).parents[1] / "tests/data/speech"


def winch(rng: np.random.Generator) -> np.ndarray:
    """Strokes of stick-slip pulses through the resonances of a steel frame, at unit power."""
    pulses, at = np.zeros((SECONDS + 1) * RATE), 0
    while at < SECONDS * RATE:
        length = int(rng.uniform(0.15, 0.6) * RATE)
        hertz = rng.uniform(110, 190) * np.linspace(1, rng.uniform(0.75, 1.2), length)
        slips = np.diff(np.floor(np.cumsum(hertz / RATE)), prepend=0)
        pulses[at : at + length] = slips * np.hanning(length) ** 0.5 * rng.uniform(0.4, 1)
        at += length + int(rng.uniform(0.05, 0.5) * RATE)
    sound = np.zeros(SECONDS * RATE)
    for centre, weight in ((520, 1.0), (1350, 0.4), (2600, 0.1)):
        resonance = signal.iirpeak(centre * rng.uniform(0.95, 1.05), 6, RATE)
        sound += weight * signal.lfilter(*resonance, pulses[: len(sound)])
    return np.asarray(sound / sound.std() + rng.normal(0, 0.03, len(sound)))


def talk(rng: np.random.Generator, clips: list[np.ndarray]) -> np.ndarray:
    """Utterances of unit power, with pauses."""
    audio, at = np.zeros(SECONDS * RATE), int(rng.uniform(0.5, 4) * RATE)
    while at + len(clip := clips[rng.integers(len(clips))]) < len(audio):
        audio[at : at + len(clip)] = clip / clip.std()
        at += len(clip) + int(rng.uniform(1, 5) * RATE)
    return audio


def save(path: Path, audio: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes((audio * (16_000 / np.abs(audio).max())).astype(np.int16)))


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    clips = [read_mono(path).astype(float) for path in find_audio(SPEECH)]
    for name, noise, speakers in (("labelled", "noise", 0), ("test", "test-noise", 1)):
        for number in range(10):
            speech = talk(rng, clips[speakers::2])
            mixture = speech + winch(rng) * 10 ** (-rng.uniform(0, 10) / 20)
            save(folder / name / f"{number}.wav", mixture)
            if name == "labelled":
                save(folder / "unlabelled" / f"{number}.wav", mixture)
            seconds = runs(label((speech * 0.05).astype(np.float32))[:, Column.LABEL] > 0.5) / 100
            rows = "".join(f"{start}\t{end}\tspeech\n" for start, end in seconds)
            (folder / name / f"{number}.txt").write_text(rows)
        for number in range(4):
            save(folder / noise / f"{number}.wav", winch(rng))
            (folder / noise / f"{number}.txt").write_text("")


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: python recipes/unmet_noise.py NEW_FOLDER")
    main(Path(sys.argv[1]))
