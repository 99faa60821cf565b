"""The kilo models beside their two sources.

Rows that say "as published" are quoted from kiloVAD (Bauer et al., Interspeech 2026, which we read
as a digest) and from the PulseVAD article. All others are measured here.
"""

from collections.abc import Iterator

from benchmarks._sets import LABELLED, NO_SPEECH
from benchmarks._sets.reading import detector, recording_set
from benchmarks.frame import Bench, Table
from benchmarks.frame.markers import ABSENT
from stapes import load_model
from stapes.evaluation.detectors.interface import all_models
from stapes.evaluation.evaluator import Plan, evaluate
from stapes.evaluation.report.summary import show
from stapes.evaluation.sets.words import BETWEEN_HISS
from stapes.model import DEFAULT_MODEL

PUBLISHED = [
    ["kiloVAD, full, as published", "81.1k", ABSENT, ABSENT, "0.862"],
    ["kiloVAD, pruned, as published", "2.1k", ABSENT, ABSENT, "0.850"],
    ["PulseVAD, INT8, as published", "2,118", "26,787", "44k", "0.873"],
]


def measure(bench: Bench) -> Iterator[Table]:
    names = list(bench.chosen_models or (n for n in all_models() if n.startswith("kilo-")))
    rows = []
    for name, model in zip(names, map(load_model, names), strict=True):
        sizes = model.parameters, len(model.data), model.macs_per_step
        rows.append([f"`{name}`", *(f"{size:,}" for size in sizes), ABSENT])
    yield Table(
        "Sizes",
        "Bytes are the whole file: PulseVAD's is an ONNX graph, of which 2.1 KB are weights. "
        "Multiply-adds are the network's for one 200 ms window, without the frontend. kiloVAD's "
        "AUC is on AVA-Speech, and PulseVAD's on 12 of its videos. We do not have that audio.",
        ["Model", "Parameters", "Bytes", "Multiply-adds", "AUC on AVA-Speech"],
        rows + PUBLISHED,
    )

    others = ("pulsevad", "silero-cold", "silero", DEFAULT_MODEL)
    sets = [
        *(recording_set(bench, name, "labelled") for name in LABELLED),
        *(recording_set(bench, name, "no speech") for name in NO_SPEECH),
        recording_set(bench, "words", "words"),
    ]
    sources = [detector(bench, name) for name in (*names, *others)]
    yield Table(
        "On our test sets",
        "Window AUC is the mean over the five labelled sets. Cold Silero is restarted for every "
        "window, as in the PulseVAD article, which handicaps it.",
        ["Model", "Window AUC", "Labelled speech kept", "False segments", "Single words found"],
        [
            [
                *(each.name, show(each.mean.window_auc, ".3f"), show(each.mean.speech_kept, ".1%")),
                *(each.false_segments, show(each.single_words_found, ".1%")),
            ]
            for each in evaluate(Plan(sources, sets, placements=[BETWEEN_HISS])).detectors
            if each.mean
        ],
    )
