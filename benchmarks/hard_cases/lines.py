"""What only the ffmpeg program has: the GSM encoder, and filters that change pitch."""

import shutil
import subprocess
from io import BytesIO

import numpy as np

from benchmarks.frame import Unavailable
from stapes.audio import read_mono
from stapes.degradations import Samples


def through_ffmpeg(samples: Samples, options: str) -> Samples:
    """As many samples again, from a WAV file that was written with these options."""
    if not shutil.which("ffmpeg"):
        raise Unavailable("it needs the ffmpeg program")
    command = f"ffmpeg -v error -f s16le -ar 16000 -i - {options} -f wav -".split()
    done = subprocess.run(command, input=samples.tobytes(), capture_output=True)
    if done.returncode:
        raise Unavailable(f"ffmpeg refused {options}: {done.stderr.decode(errors='replace')}")
    heard = read_mono(BytesIO(done.stdout))[: len(samples)]
    return np.pad(heard, (0, len(samples) - len(heard)))
