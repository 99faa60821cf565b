"""Rewrites the manual's peak memory of the commands, on one and ten hours of the example clip.

    python benchmarks/long_file.py

Needs Linux, and 2.5 GB of temporary space.
"""

import os
import re
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

CLIP = Path(__file__).parents[1] / "examples" / "talk.mp3"
PAGE = Path(__file__).parents[1] / "docs" / "command-line.md"
PROGRAM = [sys.executable, "-m", "stapes"]


def write_hours(path: Path, clip: Path, hours: int) -> None:
    with wave.open(str(clip)) as source, wave.open(str(path), "wb") as target:
        target.setparams(source.getparams())
        samples = source.readframes(source.getnframes())
        for _ in range(hours * 3600 * source.getframerate() // source.getnframes()):
            target.writeframes(samples)


def measure(*arguments: object) -> str:
    """A child's peak starts from its parent's, so this process imports nothing large."""
    child = subprocess.Popen([*PROGRAM, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"stapes {arguments[0]} failed")
    return f"{usage.ru_maxrss / 1024:.1f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("trim", CLIP, "--ends", "--pad-seconds", 1, "-o", folder / "clip.wav")
        files = [folder / f"{hours}.wav" for hours in (1, 10)]
        for path in files:
            write_hours(path, folder / "clip.wav", int(path.stem))
        rows = []
        for command, output in (("detect", "out.rttm"), ("trim", "out.wav")):
            cells = (measure(command, path, "-o", folder / output, "--force") for path in files)
            rows.append([f"`{command}`", *cells])

    from stapes.evaluation.tables import markdown_table

    table = markdown_table(["Command", "1 hour", "10 hours"], rows)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"\| Command \| 1 hour .*\n(\|.*\n)*", table, page), encoding="utf-8")
    print(table)


if __name__ == "__main__":
    main()
