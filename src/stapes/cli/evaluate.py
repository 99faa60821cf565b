"""``stapes evaluate``: score detectors against labelled audio."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from stapes.audio.reading import ReadingWarning, ReadOptions
from stapes.cli.console import complain
from stapes.cli.options import ALLOW_DAMAGE, FORCE, SPEECH_LABEL, TRACK
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError, require
from stapes.files import check_writable, write_file

if TYPE_CHECKING:
    from stapes.evaluation.sets.recordings import Kind


def _paths(flag: str, value: str, text: str) -> Option:
    return Option(flag, metavar=value, action="append", type=path, help=f"{text} Repeatable.")


SECTIONS = (
    Section(
        "Sets",
        [
            Option(
                "folders",
                metavar="FOLDER",
                nargs="*",
                default=[],
                type=path,
                help="Sets of audio with labels beside it: RTTM, TextGrid, CSV or Audacity.",
            ),
            _paths("--no-speech", "FOLDER", "A folder that holds no speech."),
            _paths("--words", "FOLDER", "A folder of clips of one short word each."),
            Option(
                "--ava",
                metavar="FOLDER",
                type=path,
                help="A folder of AVA-Speech videos or 15-minute cuts.",
            ),
            Option(
                "--ava-labels",
                metavar="FILE",
                type=path,
                help="AVA's label file, if it is not in that folder.",
            ),
            Option(
                "--ava-subset",
                metavar="N",
                type=number(int, 1),
                help="Draw this many AVA videos, stratified by condition.",
            ),
            SPEECH_LABEL,
            TRACK,
            ALLOW_DAMAGE,
        ],
    ),
    Section(
        "Detectors",
        [
            Option(
                "--model",
                "-m",
                metavar="MODEL",
                action="append",
                help="A Stapes model's name or path, or `all`. Repeatable. Add `-settled` to judge "
                "its frames by the output that has heard later audio.",
            ),
            Option(
                "--peer",
                metavar="NAME",
                action="append",
                help="silero, livekit, ten-vad, earshot, pulsevad, webrtc, webrtc-1, or `all` that "
                "are installed. Repeatable. "
                "Add `-cold` to any name to restart it for every 200 ms window.",
            ),
            _paths("--scores", "FILE", "Anyone's scores: a CSV of file, start, end and score."),
            _paths(
                "--offline-scores",
                "FILE",
                "The same, for scores that used later audio. They are shown apart.",
            ),
            Option(
                "--baseline",
                metavar="NAME",
                help="The one to compare with. Default: the first not ours.",
            ),
        ],
    ),
    Section(
        "Measures",
        [
            Option(
                "--threshold",
                metavar="P",
                type=number(float, 0, 1),
                help="Flag scores from this up. Default: 0.5.",
            ),
            Option(
                "--validation",
                metavar="FOLDER",
                type=path,
                help="Choose each threshold on this separate labelled folder.",
            ),
            Option(
                "--target-recall",
                metavar="R",
                type=number(float, 0, 1),
                help="The recall to reach there. Default: 0.95.",
            ),
            Option("--sweep", help="Also score degraded copies of the labelled audio."),
            Option(
                "--seed",
                metavar="N",
                type=number(int, 0),
                default=0,
                help="For the intervals and the AVA subset. Default: 0.",
            ),
        ],
    ),
    Section(
        "Output",
        [
            Option("--json", dest="as_json", help="Print every figure as JSON."),
            Option("--markdown", help="Print the tables as Markdown."),
            Option(
                "--html",
                metavar="FILE",
                type=path,
                help="Write a report with curves and playable mistakes.",
            ),
            Option(
                "--predictions",
                metavar="FOLDER",
                type=path,
                help="Write the raw scores and the truth into this folder.",
            ),
            FORCE,
        ],
    ),
)


@contextmanager
def _no_damage_warnings() -> Iterator[None]:
    """A damaged file is named once, among the notes, however often it is read."""
    with warnings.catch_warnings(action="ignore", category=ReadingWarning):
        yield


@_no_damage_warnings()
def command(
    *,
    folders: list[Path],
    no_speech: list[Path] | None,
    words: list[Path] | None,
    ava: Path | None,
    ava_labels: Path | None,
    ava_subset: int | None,
    speech_labels: list[str],
    track: int | None,
    allow_damage: bool,
    model: list[str] | None,
    peer: list[str] | None,
    scores: list[Path] | None,
    offline_scores: list[Path] | None,
    baseline: str | None,
    threshold: float | None,
    validation: Path | None,
    target_recall: float | None,
    sweep: bool,
    seed: int,
    as_json: bool,
    markdown: bool,
    html: Path | None,
    predictions: Path | None,
    force: bool,
) -> None:
    """Score detectors against labelled audio.

    stapes evaluate recordings -m tiny --peer silero
    """
    for wrong, problem in (
        (not (folders or no_speech or words or ava), "name a folder of labelled audio"),
        (as_json and markdown, "choose one of --json and --markdown"),
        (not ava and (ava_labels or ava_subset), "--ava-labels and --ava-subset need --ava"),
        (validation and threshold is not None, "choose one of --threshold and --validation"),
        (
            target_recall is not None and not validation,
            "--target-recall needs --validation: a threshold is never chosen on the test sets",
        ),
    ):
        if wrong:
            raise StapesError(problem)
    require("eval", "scipy", *(["matplotlib"] if html else []))
    if html:
        check_writable(html, force=force, inputs=[*(scores or []), *(offline_scores or [])])

    from rich.console import Console
    from rich.progress import Progress

    from stapes.evaluation.detectors.interface import ALL
    from stapes.evaluation.detectors.peers import absent_peers
    from stapes.evaluation.detectors.predictions import prediction_files
    from stapes.evaluation.detectors.sources import load_sources
    from stapes.evaluation.evaluator import DEFAULT_THRESHOLD, Plan, evaluate
    from stapes.evaluation.measures.metrics import TARGET_RECALL
    from stapes.evaluation.report.summary import summary_tables
    from stapes.evaluation.sets.ava import read_ava
    from stapes.evaluation.sets.recordings import read_folders
    from stapes.evaluation.tables import print_tables

    groups: list[tuple[Kind, list[Path] | None]] = [
        ("labelled", [validation] if validation else None),
        ("labelled", folders),
        ("no speech", no_speech),
        ("words", words),
    ]
    reading = ReadOptions(track=track, allow_damage=allow_damage)
    named = [(folder, kind) for kind, group in groups for folder in group or []]
    sets = read_folders(named, speech_labels, **reading)
    if ava:
        sets.append(read_ava(ava, ava_labels, ava_subset, seed, **reading))
    plan = Plan(
        load_sources(model or [], peer or [], scores or [], offline_scores or []),
        sets[1:] if validation else sets,
        DEFAULT_THRESHOLD if threshold is None else threshold,
        sets[0] if validation else None,
        TARGET_RECALL if target_recall is None else target_recall,
        baseline,
        sweep,
        seed,
    )
    files = prediction_files(predictions, plan.sources, force) if predictions else nullcontext()
    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with files as sink, progress:
        task = progress.add_task("Scoring", total=plan.passes())
        results = evaluate(plan, sink, lambda: progress.advance(task))
        results.notes += absent_peers() if ALL in (peer or []) else []
        for message in results.notes + [f"left out: {problem}" for problem in results.skipped]:
            complain(message)
        if not results.detectors[0].sets:
            raise StapesError("no file could be scored")

    if as_json:
        print(json.dumps(results.to_json(), indent=2, allow_nan=False))
    else:
        print_tables(summary_tables(results), markdown)
    if html:
        from stapes.evaluation.report.page import render_report

        write_file(html, render_report(results), force=force)
    if results.skipped:
        sys.exit(1)
