"""Compare the ONNX exports with Silero's own file, in the programs that load them.

    python benchmarks/silero_file.py WORDS NO_SPEECH [NO_SPEECH ...] > docs/silero-file-figures.md

WORDS is a folder of single spoken words, and each NO_SPEECH a folder of other sounds. Needs
sherpa-onnx, livekit-plugins-silero and silero-vad, which the dev extra has.
"""

import argparse
import platform
import time
from collections.abc import Callable
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sherpa_onnx
from livekit.plugins.silero import onnx_model
from numpy.typing import NDArray

from stapes.audio.reading import find_audio, read_mono_float
from stapes.evaluation.tables import markdown_table
from stapes.export.targets import export_model

MODELS = ("base", "tiny", "nano")
RATE = 16_000
FRAME = 512
FRAMES = 50
RUNS = 40
TALK = read_mono_float(Path(__file__).parents[1] / "examples" / "talk.mp3")
AUDIO = TALK[RATE : RATE + FRAMES * FRAME]
SILERO = Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")))

PAGE = """\
# Our file in Silero's slot

Written by `benchmarks/silero_file.py` on {machine}, with
{versions}.
[In place of Silero's file](silero-file.md) says how to use it.

## Speed

Microseconds of processor time for 32 ms of `examples/talk.mp3` at 16 kHz, and in brackets as a
multiple of Silero's. Each is the least of {runs} runs of {frames} frames on one thread, taken in
turns. It includes the call from Python, but not LiveKit's event handling.

{speeds}
## Segments in sherpa-onnx

With its default settings, and a second of silence around each recording. A word is found if its
recording gives a segment. False segments are counted in {minutes:.0f} minutes without speech
({folders}). These are sets from [Results](results.md), and are not in this repository.

{segments}"""

Samples = NDArray[np.float32]
Run = Callable[[], object]


def sherpa_detector(file: Path) -> sherpa_onnx.VoiceActivityDetector:
    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model = str(file)
    return sherpa_onnx.VoiceActivityDetector(config)


def in_sherpa(file: Path) -> Run:
    detector, samples = sherpa_detector(file), AUDIO.tolist()

    def run() -> None:
        detector.reset()
        detector.accept_waveform(samples)

    return run


def in_livekit(file: Path) -> Run:
    session = onnx_model.new_inference_session(True, file)
    model = onnx_model.OnnxModel(onnx_session=session, sample_rate=RATE)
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


def speed_table(slots: dict[str, Path], plain: dict[str, Path]) -> str:
    hosts = {"sherpa-onnx": in_sherpa, "LiveKit's plugin": in_livekit}
    runs = {(name, host): load(slots[name]) for name in slots for host, load in hosts.items()}
    times = microseconds(runs | {(name, "plain"): in_onnxruntime(plain[name]) for name in plain})
    rows = [
        [
            name,
            *(f"{times[name, x]:.0f} ({times[name, x] / times['Silero', x]:.2f})" for x in hosts),
            f"{times[name, 'plain']:.0f}" if name in plain else "",
        ]
        for name in slots
    ]
    return markdown_table(["File", *hosts, "`--format onnx`, from Python"], rows)


def segment_counts(file: Path, recordings: list[Samples]) -> list[int]:
    detector, counts = sherpa_detector(file), []
    for samples in recordings:
        detector.reset()
        counts.append(0)
        for start in range(0, len(samples), FRAME):
            detector.accept_waveform(samples[start : start + FRAME].tolist())
        detector.flush()
        while not detector.empty():
            detector.pop()
            counts[-1] += 1
    return counts


def recordings_in(*folders: Path) -> list[Samples]:
    return [np.pad(read_mono_float(path), RATE) for x in folders for path in find_audio(x)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", type=Path)
    parser.add_argument("no_speech", type=Path, nargs="+")
    options = parser.parse_args()
    words, sounds = recordings_in(options.words), recordings_in(*options.no_speech)
    with TemporaryDirectory() as folder:
        slots, plain = (
            {f"`{model}`": export_model(model, target, folder)[0] for model in MODELS}
            for target in ("silero-onnx", "onnx")
        )
        slots = {"Silero": SILERO} | slots
        speeds = speed_table(slots, plain)
        rows = [
            [name, np.count_nonzero(segment_counts(file, words)), sum(segment_counts(file, sounds))]
            for name, file in slots.items()
        ]
    packages = ("silero-vad", "sherpa-onnx", "livekit-plugins-silero", "onnxruntime")
    print(
        PAGE.format(
            versions=", ".join(f"{name} {version(name)}" for name in packages),
            machine=platform.machine(),
            runs=RUNS,
            frames=FRAMES,
            speeds=speeds,
            minutes=sum(len(samples) - 2 * RATE for samples in sounds) / RATE / 60,
            folders=", ".join(f"`{folder.name}`" for folder in options.no_speech),
            segments=markdown_table(
                ["File", f"Words found, of {len(words)}", "False segments"], rows
            ),
        ),
        end="",
    )


if __name__ == "__main__":
    main()
