"""Our ONNX file in the place of Silero's.

Each file runs in the programs that load it, at their defaults. Times are processor time for 32 ms
of `examples/talk.mp3` on one thread. They include the call from Python, but not LiveKit's handling
of events. Words and segments are counted in sherpa-onnx, with a second of silence around each
recording of [`words` and `vocal`](../README.md#the-test-sets).
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks._sets.reading import Decoded, peer_title, read_set
from benchmarks.frame import ROOT, Bench, Table, machine, median_seconds
from stapes.audio.reading import read_mono_float
from stapes.export.targets import export_model
from stapes.model_file.layers import SAMPLE_RATE

FRAME = 512
FRAMES = 100
PACKAGES = ("silero-vad", "sherpa-onnx", "livekit-plugins-silero", "onnxruntime")


def sherpa_detector(file: Path) -> Any:
    import sherpa_onnx

    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model = str(file)
    return sherpa_onnx.VoiceActivityDetector(config)


def in_sherpa(file: Path, audio: np.ndarray) -> Callable[[], object]:
    detector, samples = sherpa_detector(file), audio.tolist()
    return lambda: (detector.reset(), detector.accept_waveform(samples))


def in_livekit(file: Path, audio: np.ndarray) -> Callable[[], object]:
    from livekit.plugins.silero import onnx_model

    session = onnx_model.new_inference_session(True, file)
    model = onnx_model.OnnxModel(onnx_session=session, sample_rate=SAMPLE_RATE)
    return lambda: [model(frame) for frame in audio.reshape(-1, FRAME)]


def segment_counts(file: Path, recordings: list[Decoded]) -> list[int]:
    detector, counts = sherpa_detector(file), []
    for recording in recordings:
        samples = (np.pad(recording.samples, SAMPLE_RATE) / 32768).tolist()
        detector.reset()
        counts.append(0)
        for start in range(0, len(samples), FRAME):
            detector.accept_waveform(samples[start : start + FRAME])
        detector.flush()
        while not detector.empty():
            detector.pop()
            counts[-1] += 1
    return counts


def measure(bench: Bench) -> Iterator[Table]:
    sets = (
        read_set(bench.test_set("words"), "words"),
        read_set(bench.test_set("vocal"), "no speech"),
    )
    silero = Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")))
    audio = read_mono_float(ROOT / "examples/talk.mp3")[SAMPLE_RATE:][: FRAMES * FRAME]
    hosts = {"In sherpa-onnx": in_sherpa, "In LiveKit's plugin": in_livekit}

    def counts(file: Path, recordings: list[Decoded]) -> list[int]:
        compute = partial(segment_counts, file, recordings)
        if file != silero:
            return compute()
        heard = [each.samples for each in recordings]
        return bench.cached(compute, "sherpa-onnx", version("sherpa-onnx"), file, heard)

    with TemporaryDirectory() as folder:
        files = {peer_title("silero"): silero} | {
            f"`{model}`": export_model(model, "silero-onnx", folder)[0] for model in bench.models
        }
        jobs = {(name, host): hosts[host](files[name], audio) for name in files for host in hosts}
        seconds = median_seconds(jobs, rounds=9)
        rows = [
            [
                name,
                f"{np.mean(np.array(counts(file, sets[0])) > 0):.1%}",
                sum(counts(file, sets[1])),
                *(f"{seconds[name, host] * 1e6 / FRAMES:.0f} µs" for host in hosts),
            ]
            for name, file in files.items()
        ]
    yield Table(
        "In the hosts",
        f"{', '.join(f'{name} {version(name)}' for name in PACKAGES)}; {machine()}.",
        ["File", "Single words found", "False segments in `vocal`", *hosts],
        rows,
    )
