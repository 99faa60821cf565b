"""Score the models that claims.py trained, and print the tables of docs/compression.md.

    python recipes/claims_table.py runs --labelled SET [--labelled SET ...] --noise N --music M

A score is the window AUC on the engine, averaged over the labelled sets.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from claims import SEEDS, seeded

from stapes.evaluation.detectors.interface import RunnableDetector, load_detector
from stapes.evaluation.detectors.scoring import score_recording
from stapes.evaluation.measures.metrics import roc_auc
from stapes.evaluation.protocol import WINDOW_SAMPLES, windows
from stapes.evaluation.sets.recordings import read_folders
from stapes.evaluation.tables import markdown_table
from stapes.model_file.features import engine_features
from stapes.training.network.modules import Network
from stapes.training.stages.calibrate import shift_integer
from stapes.training.trained import Trained

SHIPPED = ("kilo-81k", "kilo-10k", "kilo-10k-int4", "kilo-2k", "kilo-622")
FLOAT, UNCALIBRATED = ":float", ":uncalibrated"
COMPARISONS = (
    ("Pruning to 2.1k", "searched-2k", "kilo-81k"),
    ("Pruning to 622", "searched-622", "kilo-81k"),
    ("Per-layer against uniform pruning, 2.1k", "searched-2k", "uniform-2k"),
    ("Distilled against from scratch, 2.1k", "searched-2k", "scratch-2k"),
    ("360 against 200 ms of context, 81k", "context-360", "context-200"),
    ("INT8 against float, 10k", "uniform-10k", "uniform-10k" + FLOAT),
    ("INT8 against float, 2.1k", "searched-2k", "searched-2k" + FLOAT),
    ("Angle-aware against plain INT4, 10k", "angle-int4-10k", "plain-int4-10k"),
    ("Angle-aware against plain INT4, 2.1k", "angle-int4-2k", "plain-int4-2k"),
)


def run_name(name: str, seed: int) -> str:
    """One teacher serves every seed."""
    run, colon, variant = name.partition(":")
    return name if run == "kilo-81k" else seeded(run, seed) + colon + variant


@cache
def result(folder: Path, run: str) -> Any:
    return json.loads((folder / f"{run}.json").read_text(encoding="utf-8"))


def validation_auc(folder: Path, name: str) -> float:
    record = result(folder, name.removesuffix(FLOAT))
    if name.endswith(FLOAT):
        return next(float(stage["float"]["auc"]) for stage in record["stages"] if "float" in stage)
    return float(record["validation"]["auc"])


def detector(folder: Path, name: str, scratch: Path) -> RunnableDetector:
    run = name.partition(":")[0]
    model, path = Trained.load(folder / f"{run}.stapes"), folder / f"{run}.stapes"
    if name.endswith(FLOAT):
        network = Network.from_model(model.weights).requires_grad_(False)

        def push(samples: np.ndarray) -> np.ndarray:
            features = torch.tensor(engine_features(network.frontend, samples))
            return np.asarray(network(features).sigmoid().flatten())

        return RunnableDetector(name, lambda: push, WINDOW_SAMPLES, WINDOW_SAMPLES, "float")
    if name.endswith(UNCALIBRATED) and model.integer:
        path, shift = scratch / path.name, result(folder, run)["stages"][-1]["shift"]
        Trained(model.weights, shift_integer(model.integer, [-shift])).save(path)
    engine = load_detector(str(path))
    return RunnableDetector(
        name, engine.start, engine.step_samples, engine.feed_samples, engine.protocol
    )


def score_set(
    folder: Path, detectors: Sequence[RunnableDetector], labelled: bool
) -> dict[str, float]:
    """Each detector's window AUC, or its percentage of frames flagged where nobody speaks."""
    (found,) = read_folders([(folder, "labelled" if labelled else "no speech")])
    if found.skipped:
        raise SystemExit("\n".join(found.skipped))
    scored = [score_recording(recording, detectors) for recording in found.recordings]

    def figure(name: str) -> float:
        if not labelled:
            frames = np.concatenate([each.frames(name) for each in scored])
            return 100 * float(np.mean(frames >= 0.5))
        pairs = [windows(each.truth, each.frames(name)) for each in scored]
        return roc_auc(*map(np.concatenate, zip(*pairs, strict=True)))

    return {each.name: figure(each.name) for each in detectors}


def spread(values: Sequence[float], digits: int = 3, sign: str = "") -> str:
    mean = f"{statistics.mean(values):{sign}.{digits}f}"
    return f"{mean} ± {statistics.stdev(values):.{digits}f}" if len(set(values)) > 1 else mean


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(markdown_table(header, [list(map(str, row)) for row in rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="the output folder of claims.py")
    parser.add_argument("--labelled", type=Path, action="append", required=True)
    parser.add_argument("--noise", type=Path, required=True)
    parser.add_argument("--music", type=Path, required=True)
    options = parser.parse_args()
    folder = options.runs

    def over_seeds(name: str) -> list[str]:
        return [run_name(name, seed) for seed in SEEDS]

    compared = {run for _, *pair in COMPARISONS for name in pair for run in over_seeds(name)}
    compared |= set(SHIPPED)
    alarmed = {*SHIPPED, *over_seeds("searched-2k"), *over_seeds("searched-2k" + UNCALIBRATED)}
    with tempfile.TemporaryDirectory() as scratch:
        made = {name: detector(folder, name, Path(scratch)) for name in compared | alarmed}
    sets = [score_set(path, [made[name] for name in compared], True) for path in options.labelled]
    auc = {name: statistics.mean(scores[name] for scores in sets) for name in compared}
    noise, music = (
        score_set(path, [made[name] for name in alarmed], False)
        for path in (options.noise, options.music)
    )

    rows = []
    for name in SHIPPED:
        sizes = (f"{result(folder, name)[key]:,}" for key in ("parameters", "bytes"))
        flagged = (f"{scores[name]:.1f}%" for scores in (noise, music))
        rows.append([f"`{name}`", *sizes, f"{auc[name]:.3f}", *flagged])
    print_table(["Model", "Parameters", "Bytes", "Window AUC", "noise", "music"], rows)

    rows = []
    for claim, *pair in COMPARISONS:
        runs = [over_seeds(name) for name in pair]
        tested = np.array([[auc[run] for run in side] for side in runs])
        held = np.array([[validation_auc(folder, run) for run in side] for side in runs])
        gaps = (spread((scores[0] - scores[1]).tolist(), 4, "+") for scores in (tested, held))
        rows.append([claim, *map(spread, tested.tolist()), *gaps])
    print_table(["Comparison", "First", "Second", "Difference", "On validation"], rows)

    rows = []
    for when, variant in (("before", UNCALIBRATED), ("after", "")):
        stages = [result(folder, run)["stages"][-1] for run in over_seeds("searched-2k")]
        columns = [[100 * stage[f"false_alarms_{when}"] for stage in stages]]
        columns += [[s[run] for run in over_seeds("searched-2k" + variant)] for s in (noise, music)]
        rows.append([f"{when} calibration", *(spread(column, 1) for column in columns)])
    print_table(["2.1k, % flagged", "validation negatives", "noise", "music"], rows)


if __name__ == "__main__":
    main()
