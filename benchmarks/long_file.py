"""Peak memory of the commands on one hour and on ten hours of the example clip.

    python benchmarks/long_file.py

Needs Linux, and 2.5 GB of temporary space.
"""

import os
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

CLIP = Path(__file__).parents[1] / "examples" / "talk.mp3"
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
        print("| Command | 1 hour | 10 hours |\n|---|---|---|")
        for command, output in (("detect", "out.rttm"), ("trim", "out.wav")):
            cells = (measure(command, path, "-o", folder / output, "--force") for path in files)
            print(f"| `{command}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
