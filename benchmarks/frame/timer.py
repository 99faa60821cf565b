"""Processor time, which other programs disturb far less than they do the clock."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stapes.errors import StapesError
from stapes.evaluation.speed.timing import median_seconds, processor_name, system_name

__all__ = ["command_cost", "machine", "median_seconds"]

# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def machine() -> str:
    """To stand beside any time."""
    return f"{processor_name()}; {system_name()}"


def command_cost(command: Sequence[object], folder: Path | None = None) -> Cost:
    """One run of a program that must succeed, from its start to its end. Not on Windows."""
    words = [str(word) for word in command]
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *words]
    done = subprocess.run(launch, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise StapesError(f"{' '.join(words)} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
