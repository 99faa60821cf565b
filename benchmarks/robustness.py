"""Ranking speech in degraded audio.

`stapes evaluate --sweep` on `ten` and `ami`.
[The manual](../../docs/evaluation.md#degraded-audio) describes each degradation. They are relative
to the recording: `ami` is quiet to begin with, so 30 dB down leaves its median file at -71 dBFS,
and clipping flattens 29% of the samples in `ten`'s median file.
"""

from collections.abc import Iterator

from benchmarks._sets.reading import detector, recording_set
from benchmarks.frame import Bench, Table
from stapes.degradations import SWEEP
from stapes.evaluation.evaluator import Plan, evaluate


def measure(bench: Bench) -> Iterator[Table]:
    sources = [detector(bench, name) for name in (*bench.models, "silero")]
    sets = [recording_set(bench, name, "labelled") for name in ("ten", "ami")]
    found = evaluate(Plan(sources, sets, sweep=True)).detectors
    aucs = [
        {"as recorded": each.mean.auc.value} | each.mean.robustness
        for each in found
        if each.mean and each.mean.auc
    ]
    yield Table(
        "Frame AUC when degraded",
        "The mean over the two sets.",
        ["Audio", *(each.name for each in found)],
        [[name, *(f"{auc[name]:.3f}" for auc in aucs)] for name in ("as recorded", *SWEEP)],
    )
