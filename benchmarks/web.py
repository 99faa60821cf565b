"""Browsers and Node: size and speed.

Each detector takes `examples/talk.mp3` in Node, on one thread. They take turns, and each figure is
from the median processor time of nine rounds. Speeds are times real time, with the ratio to Silero
in brackets. "Live" is 32 ms a call, at 16 kHz. For it, Silero gets the faster of its two live
files, in `onnxruntime-web`. For the whole recording it gets its sequence file. Stapes's times
include its segmenter, and Silero's do not.

Our download is the export's `stapes.js`. Silero's is its 16 kHz file and the runtime's `.wasm`,
without any JavaScript. This benchmark needs `npm ci` in `web/`.
"""

import gzip
import json
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.frame import ROOT, Bench, Table, Unavailable, machine
from stapes.audio.reading import read_mono_float
from stapes.export.targets import export_model

RUNTIME = ROOT / "web/node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"
HEADER = ["Model", "Download, gzipped", "Live", "Whole recording", "Live at 48 kHz"]


def _three_figures(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def _download(*paths: Path) -> str:
    size = sum(len(gzip.compress(path.read_bytes(), 6)) for path in paths)
    return f"{_three_figures(size / 1000)} KB"


def measure(bench: Bench) -> Iterator[Table]:
    silero = find_spec("silero_vad")
    if not (silero and silero.origin and shutil.which("node") and RUNTIME.exists()):
        raise Unavailable("needs silero-vad, Node, and `npm ci` in web/")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(Path(silero.origin).with_name("data"), folder, dirs_exist_ok=True)
        for rate in (16_000, 48_000):
            audio = read_mono_float(ROOT / "examples/talk.mp3", rate)
            audio.tofile(folder / f"{rate}.raw")
        keys = {str(i): model for i, model in enumerate(bench.models)}
        for key, model in keys.items():
            export_model(model, "js", folder / key)
        command = ["node", str(ROOT / "web/scripts/bench.js"), scratch, *keys]
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        sizes = {key: _download(folder / key / "stapes.js") for key in keys}
        peer_size = _download(folder / "silero_vad_16k_op15.onnx", RUNTIME)

    speed = {name: len(audio) / rate / seconds for name, seconds in result["seconds"].items()}
    peer = {
        "live": max(speed["silero live"], speed["silero live16"]),
        "whole": speed["silero whole"],
    }

    def beside(key: str, job: str) -> str:
        ours = speed[f"{key} {job}"]
        return f"{_three_figures(ours)} ({ours / peer[job]:.0f} times)"

    rows = [
        [
            f"`{model}`",
            sizes[key],
            *(beside(key, job) for job in peer),
            _three_figures(speed[f"{key} live48"]),
        ]
        for key, model in keys.items()
    ]
    rows.append(
        [
            f"Silero {'.'.join(version('silero-vad').split('.')[:2])}",
            peer_size,
            *map(_three_figures, peer.values()),
            "",
        ]
    )
    yield Table("Size and speed", f"{result['versions']}. {machine()}.", HEADER, rows)
