"""Processor time of the commands on short and long files, written into docs/command-line.md.

    python benchmarks/commands.py

Needs Linux or macOS, the plot extra, and 1 GB of temporary space.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from stapes.audio.reading import read_mono_float, to_int16
from stapes.audio.writing import write_samples

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "command-line.md"
RATE = 44_100
MINUTES = 20
RUNS = 2
COMMANDS = {
    "`detect`": "detect -o out.csv",
    "`trim`": "trim -o out.wav",
    "`split`": "split -o out",
    "`split --sample-rate 16000 --mono`": "split -o out --sample-rate 16000 --mono",
    "`plot`": "plot -o out.png",
    "`plot` of ten seconds": "plot -o out.png --start-seconds {start} --end-seconds {end}",
}


def make_inputs(folder: Path) -> dict[str, tuple[Path, float]]:
    """Each column's file and its length: the example clip in stereo, once or repeated."""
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


def processor_seconds(line: str, path: Path, seconds: float) -> float:
    """One whole run, with Python's start, in an empty folder."""
    words = line.format(start=seconds / 2 - 5, end=seconds / 2 + 5).split()
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        command = [sys.executable, "-m", "stapes", *words, str(path)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = make_inputs(Path(folder))
        rows = [["Command", *inputs], ["---"] + ["--:"] * len(inputs)]
        for title, line in COMMANDS.items():
            times = (
                min(processor_seconds(line, *source) for _ in range(RUNS))
                for source in inputs.values()
            )
            rows.append([title, *(f"{seconds:.2f} s" for seconds in times)])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    print(table, end="")
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"(?<=<!-- times -->\n)(\|.*\n)*", table, page), encoding="utf-8")


if __name__ == "__main__":
    main()
