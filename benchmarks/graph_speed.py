"""Time the ONNX exports beside Silero's own file, in the programs that load them.

    python benchmarks/graph_speed.py [MODEL ...]

Prints a Markdown table of processor time for 32 ms of examples/talk.mp3, on one thread: the least
of many short runs, taken in turns. Needs sherpa-onnx, livekit-plugins-silero and silero-vad.
"""

import argparse
import time
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sherpa_onnx
from livekit.plugins.silero import onnx_model

from stapes.audio import read_mono
from stapes.evaluation.tables import markdown_table
from stapes.export.targets import export_model

FRAME = 512
FRAMES = 50
RUNS = 40
TALK = read_mono(Path(__file__).parents[1] / "examples" / "talk.mp3")
AUDIO = TALK[16_000 : 16_000 + FRAMES * FRAME] / np.float32(32768)
SILERO = Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")))

Run = Callable[[], object]


def in_sherpa(file: Path) -> Run:
    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model = str(file)
    detector, samples = sherpa_onnx.VoiceActivityDetector(config), AUDIO.tolist()

    def run() -> None:
        detector.reset()
        detector.accept_waveform(samples)

    return run


def in_livekit(file: Path) -> Run:
    session = onnx_model.new_inference_session(True, file)
    model = onnx_model.OnnxModel(onnx_session=session, sample_rate=16_000)
    return lambda: [model(frame) for frame in AUDIO.reshape(-1, FRAME)]


def in_onnxruntime(file: Path) -> Run:
    session = onnx_model.new_inference_session(True, file)
    feeds = {port.name: np.zeros((1, port.shape[1]), np.float32) for port in session.get_inputs()}
    steps = AUDIO.reshape(-1, *feeds["audio"].shape)

    def run() -> None:
        for step in steps:
            _, feeds["state"] = session.run(None, feeds | {"audio": step})

    return run


def microseconds(runs: dict[tuple[str, str], Run]) -> dict[tuple[str, str], float]:
    least = dict.fromkeys(runs, np.inf)
    for _ in range(RUNS):
        for key, run in runs.items():
            start = time.process_time()
            run()
            least[key] = min(least[key], (time.process_time() - start) * 1e6 / FRAMES)
    return least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=["base", "tiny", "nano"])
    models = parser.parse_args().models
    hosts = {"sherpa-onnx": in_sherpa, "LiveKit's plugin": in_livekit}
    runs = {("Silero", host): load(SILERO) for host, load in hosts.items()}
    for model in models:
        with TemporaryDirectory() as folder:
            slot = export_model(model, "silero-onnx", folder)[0]
            runs |= {(model, host): load(slot) for host, load in hosts.items()}
            runs[model, "plain"] = in_onnxruntime(export_model(model, "onnx", folder)[0])
    times = microseconds(runs)
    rows = [["Silero", *(f"{times['Silero', host]:.0f}" for host in hosts), ""]]
    for model in models:
        cells = [
            f"{times[model, host]:.0f} ({times[model, host] / times['Silero', host]:.2f})"
            for host in hosts
        ]
        rows.append([f"`{model}`", *cells, f"{times[model, 'plain']:.0f}"])
    print(markdown_table(["Model", *hosts, "`--format onnx`, from Python"], rows), end="")


if __name__ == "__main__":
    main()
