"""Export models, run each export on labelled audio, and print how closely it follows the engine.

python -m stapes.export.agreement LABELLED_FOLDER [-m MODEL]... [-e EXPORT]...

Exits with 1 if an export is outside its limits.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio import find_audio, read_mono
from stapes.errors import StapesError, describe
from stapes.evaluation.measures.metrics import roc_auc
from stapes.evaluation.tables import markdown_table
from stapes.export.drivers import drive
from stapes.export.targets import export_model
from stapes.labels.grid import on_grid
from stapes.labels.reading import find_labels, read_labels
from stapes.model import ModelChoice, load_model, shipped_models
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

EXPORTS = ("onnx", "onnx-int8", "silero-onnx", "torchscript", "tflite")
MAX_MEAN_DIFFERENCE = 0.03
MAX_AUC_DIFFERENCE = 0.003
HEADER = (
    *("Model", "Export", "Weight bytes", "File bytes", "Arena bytes"),
    *("Mean difference", "Largest difference", "Change in AUC"),
)

Recording = tuple[NDArray[np.int16], Sequence[tuple[float, float]]]
"""Samples, and where the speech is in seconds."""


@dataclass(frozen=True)
class Agreement:
    """An export against the engine, over all steps of all recordings."""

    description: dict[str, Any]
    mean_difference: float
    largest_difference: float
    engine_auc: float
    auc_difference: float

    @property
    def within_limits(self) -> bool:
        return (
            self.mean_difference <= MAX_MEAN_DIFFERENCE
            and abs(self.auc_difference) <= MAX_AUC_DIFFERENCE
        )

    def cells(self) -> list[str]:
        """The figures of ``HEADER``."""
        sizes = [self.description.get(f"{what}_bytes") for what in ("weight", "file", "arena")]
        return [
            *(f"{size:,}" if size else "n/a" for size in sizes),
            f"{self.mean_difference:.4f}",
            f"{self.largest_difference:.3f}",
            f"{self.auc_difference:+z.4f}",
        ]


def live_probabilities(
    model: ModelChoice, samples: NDArray[np.int16], step_samples: int | None = None
) -> NDArray[np.float32]:
    """The engine's newest live probability after each ``step_samples``: what an export gives."""
    loaded = load_model(model)
    values = np.insert(Scorer(loaded, sample_rate=SAMPLE_RATE).push(samples), 0, 0)
    step = step_samples or loaded.step_samples
    return values[np.arange(step, len(samples) + 1, step) // loaded.step_samples]


def compare(model: str, export: str, recordings: Sequence[Recording]) -> Agreement:
    """``export`` is one of ``EXPORTS``. A step is speech if its centre is."""
    audio = [samples for samples, _ in recordings]
    target = export.removesuffix("-int8")
    with TemporaryDirectory() as folder:
        paths = export_model(model, target, folder, int8=target != export)
        [path] = [path for path in paths if path.suffix == ".json"]
        description = json.loads(path.read_text(encoding="utf-8"))
        results = drive(path, audio)
    step = description["step_samples"]
    engine = np.concatenate([live_probabilities(model, samples, step) for samples in audio])
    pairs = zip(results, recordings, strict=True)
    truth = np.concatenate([on_grid(spans, len(result), step) for result, (_, spans) in pairs])
    exported = np.concatenate(results)
    difference = np.abs(exported - engine)
    auc = roc_auc(truth, engine)
    change = roc_auc(truth, exported) - auc
    return Agreement(description, difference.mean(), difference.max(), auc, change)


def labelled_recording(path: Path) -> Recording:
    """The audio of a file, and the speech of the label file beside it."""
    labels = find_labels(path)
    if labels is None:
        raise StapesError(f"{path} has no label file beside it")
    return read_mono(path), read_labels(labels)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m stapes.export.agreement")
    parser.add_argument("folder", type=Path, help="audio, with a label file beside each recording")
    parser.add_argument("-m", "--model", action="append", help="default: every shipped model")
    parser.add_argument("-e", "--export", action="append", choices=EXPORTS, help="default: all")
    options = parser.parse_args(arguments)
    recordings = list(map(labelled_recording, find_audio(options.folder)))
    if not recordings:
        raise StapesError(f"{options.folder} holds no audio files")
    minutes = sum(len(samples) for samples, _ in recordings) / SAMPLE_RATE / 60
    results = {
        (model, export): compare(model, export, recordings)
        for model in options.model or shipped_models()
        for export in options.export or EXPORTS
    }
    print(f"{len(recordings)} labelled recordings, {minutes:.1f} minutes\n")
    rows = [[*names, *result.cells()] for names, result in results.items()]
    print(markdown_table(HEADER, rows, keys=2), end="")
    outside = [names for names, result in results.items() if not result.within_limits]
    for model, export in outside:
        print(f"{model} as {export} is outside the limits", file=sys.stderr)
    return 1 if outside else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (StapesError, OSError) as error:
        sys.exit(describe(error))
