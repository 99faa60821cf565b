"""Exports against the engine.

Each export runs in its own runtime, driven from its JSON file alone, on
TEN VAD's test set under noise. Each step's probability is compared with the engine's live one.
The change in AUC is pooled over those steps, and a step is speech if its centre is. That serves to
compare two runtimes, and is no measure of a model's accuracy.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from shutil import which

from benchmarks.frame import Bench, Table, Unavailable
from stapes.audio import find_audio
from stapes.export import agreement


def measure(bench: Bench) -> Iterator[Table]:
    if not (which("cc") and all(map(find_spec, ("onnx", "torch", "tflite_micro")))):
        raise Unavailable("needs a C compiler and the dev extra")
    paths = sorted(find_audio(bench.test_set("labelled/ten_noisy")))
    recordings = list(map(agreement.labelled_recording, paths))
    rows = [
        [f"`{model}`", f"`{export}`", *agreement.compare(model, export, recordings).cells()]
        for model in bench.chosen_models or [*bench.models, "kilo-2k"]
        for export in agreement.EXPORTS
    ]
    yield Table("Sizes and agreement", "", agreement.HEADER, rows, keys=2)
