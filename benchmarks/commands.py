"""Time of the commands

Each figure is the processor time of one whole run with the default model, Python's start included.
The inputs are the example clip in 44.1 kHz stereo, once or repeated. A short run is the least of
three. Needs the `plot` extra.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.frame import ROOT, Bench, Table, command_cost, machine
from stapes.audio.reading import read_mono_float, to_int16
from stapes.audio.writing import write_samples

RATE = 44_100
MINUTES = 10
COMMANDS = {
    "`detect`": "detect -o out.csv",
    "`trim`": "trim -o out.wav",
    "`trim --max-pause-seconds 0.5`": "trim -o out.wav --max-pause-seconds 0.5",
    "`split`": "split -o out",
    "`split --sample-rate 16000 --mono`": "split -o out --sample-rate 16000 --mono",
    "`plot`": "plot -o out.png",
    "`plot` of ten seconds": "plot -o out.png --start-seconds {start} --end-seconds {end}",
}


def _inputs(folder: Path) -> dict[str, tuple[Path, float]]:
    """Each column's file and its seconds."""
    mono = to_int16(read_mono_float(ROOT / "examples" / "talk.mp3", RATE))
    clip, seconds = np.stack([mono, mono // 2], axis=1), len(mono) / RATE
    repeats = round(MINUTES * 60 / seconds)
    write_samples(folder / "short.mp3", clip, RATE)
    write_samples(folder / "long.wav", np.tile(clip, (repeats, 1)), RATE)
    write_samples(folder / "long.mp3", np.tile(clip, (repeats, 1)), RATE)
    return {
        f"{seconds:.0f} s, MP3": (folder / "short.mp3", seconds),
        f"{MINUTES} minutes, WAV": (folder / "long.wav", seconds * repeats),
        f"{MINUTES} minutes, MP3": (folder / "long.mp3", seconds * repeats),
    }


def _cell(line: str, path: Path, seconds: float) -> str:
    words = line.format(start=seconds / 2 - 5, end=seconds / 2 + 5).split()
    times = []
    for _ in range(3 if seconds < 60 else 1):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "stapes", *words, path]
            times.append(command_cost(command, Path(folder)).seconds)
    return f"{min(times):.2f} s"


def measure(bench: Bench) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder:
        inputs = _inputs(Path(folder))
        rows = [
            [title, *(_cell(line, *source) for source in inputs.values())]
            for title, line in COMMANDS.items()
        ]
    yield Table("Processor time", f"{machine()}.", ["Command", *inputs], rows)
