"""Accuracy on the test sets.

Our segments are those of `stapes.detect` at its defaults, and Silero's those of its
`get_speech_timestamps` at its defaults. The other peers' scores pass through the Stapes segmenter.
[The manual](../../docs/evaluation.md#what-each-figure-means) defines each figure, and
[the sets](../README.md#the-test-sets) can be fetched. They are small, so read the intervals before
ranking two detectors. No model was trained or calibrated on them, but they were consulted during
development, which flatters our models a little.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from benchmarks._sets import LABELLED, NO_SPEECH
from benchmarks._sets.reading import detector, recording_set
from benchmarks.frame import Bench, Table
from benchmarks.frame.markers import ABSENT
from stapes import load_model
from stapes.evaluation.detectors.interface import all_models
from stapes.evaluation.evaluator import Plan, evaluate
from stapes.evaluation.measures.bootstrap import Estimate
from stapes.evaluation.report.results import DetectorResult, Figures
from stapes.evaluation.report.summary import show
from stapes.evaluation.sets.words import BETWEEN_HISS

PEERS = ("ten-vad", "earshot", "pulsevad", "webrtc", "webrtc-1")
SILERO_PARAMETERS = "310k"

Columns = Mapping[str, Callable[[DetectorResult], str]]


def measure(bench: Bench) -> Iterator[Table]:
    others = [name for name in all_models() if name not in bench.models]
    main = [*bench.models, "silero"]
    names = main if bench.chosen_models else [*main, *others, *PEERS]
    sources = [detector(bench, name) for name in names]
    sets = [
        *(recording_set(bench, name, "labelled") for name in LABELLED),
        *(recording_set(bench, name, "no speech") for name in NO_SPEECH),
        recording_set(bench, "words", "words"),
    ]
    found = evaluate(Plan(sources, sets, placements=[BETWEEN_HISS])).detectors
    sizes = [*(f"{load_model(name).parameters:,}" for name in bench.models), SILERO_PARAMETERS]
    parameters = {each.name: size for each, size in zip(found, sizes, strict=False)}
    yield _table(
        "In brief",
        "Delays are on `ten`, whose labels are tight. Silero's call returns no events.",
        found[: len(main)],
        {"Parameters": lambda d: parameters[d.name], **BRIEF},
    )
    yield _table(
        "False segments and single words",
        "`noise` is 23 minutes, `music` 6 and `vocal` 11, and there are 273 words. For the last "
        "two columns every detector's scores pass through the Stapes segmenter, with "
        "`min_evidence` chosen on these same words. That is no setting to ship, and the count "
        "says nothing of the other speech that it would lose.",
        found,
        TRADE,
    )
    yield _table("Frame AUC by set", "`ten` is TEN VAD's own test set.", found, RANKING)
    if bench.chosen_models:
        return
    yield _table(
        "Frame AUC less Silero's",
        "In brackets: paired 95% bootstrap intervals over files.",
        found[: len(bench.models)],
        _by_set(lambda figures: _show(figures.differences["auc"], "+z.3f", True), "Dev AUC"),
    )
    yield _table(
        "Segment F1 by set",
        "`ami`'s labels count pauses inside a turn as speech, which favours long segments.",
        found,
        _by_set(lambda figures: _show(figures.segment_f1), "Segment F1")
        | {"Labelled speech kept": BRIEF["Labelled speech kept"]},
    )
    unlabelled = [recording_set(bench, name, "no speech") for name in ("singing", "whispers")]
    yield _table(
        "Singing and real whispers",
        "The share of frames at or above 0.5, as neither set has time labels. Singing is neither "
        "clearly speech nor clearly not. The nine whispered sentences are speech, with pauses.",
        evaluate(Plan(sources[: len(main)], unlabelled)).detectors,
        {
            "Singing flagged": lambda d: _show(_set(d, "singing").flagged, ".0%"),
            "Real whispers flagged": lambda d: _show(_set(d, "whispers").flagged, ".0%"),
        },
    )


def _table(title: str, caption: str, found: Sequence[DetectorResult], columns: Columns) -> Table:
    rows = [[each.name, *(cell(each) for cell in columns.values())] for each in found]
    return Table(title, caption, ["Detector", *columns], rows)


def _show(value: Estimate | float | None, style: str = ".3f", intervals: bool = False) -> str:
    return ABSENT if value is None else show(value, style, intervals)


def _set(found: DetectorResult, name: str) -> Figures:
    return next(each for each in [*found.sets, found.mean] if each and each.name == name)


def _column(name: str, cell: Callable[[Figures], str]) -> Callable[[DetectorResult], str]:
    return lambda found: cell(_set(found, name))


def _by_set(
    cell: Callable[[Figures], str], mean: str
) -> dict[str, Callable[[DetectorResult], str]]:
    return {f"`{name}`": _column(name, cell) for name in LABELLED} | {mean: _column("mean", cell)}


def _milliseconds(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.0f} ms"


BRIEF: Columns = {
    "Dev AUC": _column("mean", lambda figures: _show(figures.auc)),
    "Segment F1": _column("mean", lambda figures: _show(figures.segment_f1)),
    "Labelled speech kept": _column("mean", lambda figures: _show(figures.speech_kept, ".1%")),
    "False segments": lambda d: str(d.false_segments),
    "Single words found": lambda d: _show(d.single_words_found, ".1%"),
    "Start delay": _column("ten", lambda figures: _milliseconds(figures.start_delay_ms)),
    "End delay": _column("ten", lambda figures: _milliseconds(figures.end_delay_ms)),
}
TRADE: Columns = {
    **{f"`{name}`": _column(name, lambda each: str(each.false_segments)) for name in NO_SPEECH},
    **{name: BRIEF[name] for name in ("False segments", "Single words found")},
    "False segments at 97% of words": lambda d: (
        str(d.at_97_of_words.false_segments) if d.at_97_of_words else "never"
    ),
    "At `min_evidence`": lambda d: _show(t.min_evidence if (t := d.at_97_of_words) else None),
}
RANKING: Columns = {
    **_by_set(lambda figures: _show(figures.auc), "Dev AUC"),
    "Window AUC": _column("mean", lambda figures: _show(figures.window_auc)),
}
