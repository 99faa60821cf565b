"""The claims of kiloVAD and PulseVAD, tested.

`recipes/claims.py` trains these runs into `runs/claims`, in about an hour of one core. Each figure
is a mean ± a standard deviation over three seeds. One teacher, `kilo-81k`, serves all three, and
each seed runs its own search. The runs use 6,000 scenes where the shipped models use 20,000, and
the 10k ones are pruned uniformly.
"""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks._sets.reading import recording_set
from benchmarks.frame import ROOT, Bench, Table, Unavailable
from recipes.claims import SEEDS, seeded
from stapes.evaluation.detectors.interface import RunnableDetector, load_detector
from stapes.evaluation.evaluator import Plan, evaluate
from stapes.evaluation.measures.bootstrap import Estimate
from stapes.evaluation.protocol import WINDOW_SAMPLES
from stapes.model_file.features import engine_features

RUNS = ROOT / "runs" / "claims"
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


def measure(bench: Bench) -> Iterator[Table]:
    if not RUNS.is_dir():
        raise Unavailable("it needs the runs of: python recipes/claims.py runs/claims ...")
    yield _comparisons(bench)
    yield _calibration(bench)


def _comparisons(bench: Bench) -> Table:
    names = {run for _, *pair in COMPARISONS for name in pair for run in _over_seeds(name)}
    sets = [recording_set(bench, name, "labelled") for name in ("ten", "ten_noisy", "ami")]
    found = evaluate(Plan([_detector(name) for name in sorted(names)], sets)).detectors
    auc = {each.name: _value(each.mean.window_auc) for each in found if each.mean}
    rows = []
    for claim, *pair in COMPARISONS:
        runs = [_over_seeds(name) for name in pair]
        tested = np.array([[auc[run] for run in side] for side in runs])
        held = np.array([[_validation_auc(run) for run in side] for side in runs])
        gaps = (_spread((scores[0] - scores[1]).tolist(), "+.4f") for scores in (tested, held))
        rows.append([claim, *(_spread(side, ".3f") for side in tested.tolist()), *gaps])
    caption = (
        "The AUC of 200 ms windows, as the mean over `ten`, `ten_noisy` and `ami` alone. The last "
        "column is the difference on our model-labelled validation scenes."
    )
    header = ["Comparison", "First", "Second", "Difference", "On validation"]
    return Table("Comparisons", caption, header, rows)


def _calibration(bench: Bench) -> Table:
    sets = [recording_set(bench, name, "no speech") for name in ("noise", "music")]
    stages = [_result(run)["stages"][-1] for run in _over_seeds("searched-2k")]
    rows = []
    for when, variant in (("before", UNCALIBRATED), ("after", "")):
        sources = [_detector(name) for name in _over_seeds("searched-2k" + variant)]
        found = evaluate(Plan(sources, sets)).detectors
        columns = [[stage[f"false_alarms_{when}"] for stage in stages]]
        columns += [[_value(each.sets[index].flagged) for each in found] for index in (0, 1)]
        rows.append([f"{when} calibration", *(_spread(column, ".1%") for column in columns)])
    caption = (
        "The share of frames at or above 0.5 where nobody speaks. As in the PulseVAD article, one "
        "constant shifts every score, here until 4% of the validation negatives are flagged."
    )
    header = ["2.1k", "Validation negatives", "`noise`", "`music`"]
    return Table("Calibration", caption, header, rows)


def _over_seeds(name: str) -> list[str]:
    run, colon, variant = name.partition(":")
    return [name if run == "kilo-81k" else seeded(run, seed) + colon + variant for seed in SEEDS]


@cache
def _result(run: str) -> Any:
    return json.loads((RUNS / f"{run}.json").read_text(encoding="utf-8"))


def _validation_auc(name: str) -> float:
    record = _result(name.removesuffix(FLOAT))
    if name.endswith(FLOAT):
        return next(float(stage["float"]["auc"]) for stage in record["stages"] if "float" in stage)
    return float(record["validation"]["auc"])


def _detector(name: str) -> RunnableDetector:
    import torch

    from stapes.training.network.modules import Network
    from stapes.training.stages.calibrate import shift_integer
    from stapes.training.trained import Trained

    run = name.partition(":")[0]
    path = RUNS / f"{run}.stapes"
    model = Trained.load(path)
    if name.endswith(FLOAT):
        network = Network.from_model(model.weights).requires_grad_(False)

        def push(samples: NDArray[np.int16]) -> NDArray[np.float32]:
            features = torch.tensor(engine_features(network.frontend, samples))
            return np.asarray(network(features).sigmoid().flatten())

        return RunnableDetector(name, lambda: push, WINDOW_SAMPLES, WINDOW_SAMPLES, "float")
    with TemporaryDirectory() as scratch:
        if name.endswith(UNCALIBRATED) and model.integer:
            path, shift = Path(scratch, path.name), _result(run)["stages"][-1]["shift"]
            Trained(model.weights, shift_integer(model.integer, [-shift])).save(path)
        return replace(load_detector(str(path)), name=name, model=None)


def _value(estimate: Estimate | None) -> float:
    assert estimate, "these sets give every figure"
    return estimate.value


def _spread(values: Sequence[float], style: str) -> str:
    mean = format(statistics.mean(values), style)
    return f"{mean} ± {statistics.stdev(values):{style.lstrip('+')}}" if np.ptp(values) else mean
