"""Timing a whole program, from the start of its process to the segments of one file."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from stapes.audio.writing import wav_bytes
from stapes.errors import StapesError
from stapes.evaluation.speed.timing import WARM_UP_ROUNDS, Samples
from stapes.peer_graphs import SILERO_BULK_GRAPH, package_file

SILERO_AS_PUBLISHED = "silero"
SILERO_WITHOUT_TORCH = "silero, bare ONNX graph"

_READ = """
import sys, wave, numpy
with wave.open(sys.argv[-1]) as file:
    audio = numpy.frombuffer(file.readframes(-1), "int16") / numpy.float32(32768)
"""
_SILERO = f"""{_READ}
import silero_vad, torch
model = silero_vad.load_silero_vad()
print(silero_vad.get_speech_timestamps(torch.from_numpy(audio), model, return_seconds=True))
"""
_SILERO_GRAPH = f"""{_READ}
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
rows = numpy.lib.stride_tricks.sliding_window_view(numpy.pad(audio, (64, 0)), 576)[::512].copy()
state = numpy.zeros((1, 1, 128), "float32")
session = onnxruntime.InferenceSession(sys.argv[1], options)
scores = session.run(None, dict(input=rows, h=state, c=state))[0]
print(numpy.flatnonzero(numpy.diff(scores >= 0.5, prepend=False, append=False)) * 0.032)
"""


@dataclass(frozen=True)
class Startup:
    name: str
    median_seconds: float
    best_seconds: float


def programs(models: Sequence[str], peers: Sequence[str]) -> dict[str, list[str]]:
    """Arguments for Python, to be followed by a WAV file. Silero's own package needs torch."""
    found = {name: ["-m", "stapes", "detect", f"--model={name}"] for name in models}
    if "silero" in peers:
        if find_spec("torch"):
            found[SILERO_AS_PUBLISHED] = ["-c", _SILERO]
        graph = package_file("silero_vad", "data", SILERO_BULK_GRAPH)
        found[SILERO_WITHOUT_TORCH] = ["-c", _SILERO_GRAPH, str(graph)]
    return found


def measure_startups(
    arguments: dict[str, list[str]], samples: Samples, repeats: int
) -> list[Startup]:
    times: dict[str, list[float]] = {name: [] for name in arguments}
    with TemporaryDirectory() as folder:
        audio = Path(folder, "audio.wav")
        audio.write_bytes(wav_bytes(samples))
        for _ in range(WARM_UP_ROUNDS + repeats):
            for name, program in arguments.items():
                start = time.perf_counter()
                # -P: modules in the user's current folder are not to be imported.
                done = subprocess.run([sys.executable, "-P", *program, audio], capture_output=True)
                times[name].append(time.perf_counter() - start)
                if done.returncode:
                    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                    raise StapesError(f"{name} failed ({reason}); --no-startup leaves this out")
    kept = {name: seconds[WARM_UP_ROUNDS:] for name, seconds in times.items()}
    return [Startup(name, median(seconds), min(seconds)) for name, seconds in kept.items()]
