"""Memory of the commands

Each figure is the peak memory of one whole run with `tiny`; a larger model adds only its own bytes.
The inputs are WAV files of the example clip, repeated at 16 kHz, or its first four seconds on 32
channels at 48 kHz. Needs the `plot` extra and 2.5 GB of temporary space.
"""

import sys
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.frame import ROOT, Bench, Table, command_cost, machine
from stapes.audio.reading import read_mono_float, to_int16

OUTPUTS = {"detect": "out.rttm", "trim": "out.wav", "plot": "out.png"}
# The seconds, rate and channels of each input.
INPUTS = {
    "1 hour": (3_600, 16_000, 1),
    "10 hours": (36_000, 16_000, 1),
    "32 channels": (4, 48_000, 32),
}


def _write(path: Path, seconds: int, rate: int, channels: int) -> None:
    clip = to_int16(read_mono_float(ROOT / "examples" / "talk.mp3", rate))
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, seconds * rate, "NONE", ""))
        for done in range(0, seconds * rate, len(clip)):
            file.writeframesraw(np.repeat(clip[: seconds * rate - done], channels).tobytes())


def _column(seconds: int, rate: int, channels: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        _write(Path(name, "in.wav"), seconds, rate, channels)
        for command, output in OUTPUTS.items():
            words = [sys.executable, "-m", "stapes", command, "in.wav", "-m", "tiny", "-o", output]
            yield f"{command_cost(words, Path(name)).peak_megabytes:.0f} MB"


def measure(bench: Bench) -> Iterator[Table]:
    columns = [list(_column(*shape)) for shape in INPUTS.values()]
    rows = [[f"`{command}`", *cells] for command, *cells in zip(OUTPUTS, *columns, strict=True)]
    yield Table("Peak memory", f"{machine()}.", ["Command", *INPUTS], rows)
