"""``stapes evaluate``: score detectors against labelled audio."""

import json
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stapes.cli.console import complain
from stapes.cli.options import AllowDamageOption, SpeechLabels, TrackOption
from stapes.errors import StapesError, require
from stapes.files import check_writable, write_file

if TYPE_CHECKING:
    from stapes.evaluation.sets.recordings import Kind

_SETS, _DETECTORS, _MEASURES, _OUTPUT = "Sets", "Detectors", "Measures", "Output"


def _option(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **settings)


def command(
    context: typer.Context,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Sets of audio with labels beside it: RTTM, TextGrid, CSV or Audacity.",
            show_default=False,
        ),
    ] = None,
    no_speech: Annotated[
        list[Path] | None, _option(_SETS, "A folder that holds no speech. Repeatable.")
    ] = None,
    words: Annotated[
        list[Path] | None, _option(_SETS, "A folder of clips of one short word each. Repeatable.")
    ] = None,
    ava: Annotated[
        Path | None, _option(_SETS, "A folder of AVA-Speech videos or 15-minute cuts.")
    ] = None,
    ava_labels: Annotated[
        Path | None, _option(_SETS, "AVA's label file, if it is not in that folder.")
    ] = None,
    ava_subset: Annotated[
        int | None, _option(_SETS, "Draw this many AVA videos, stratified by condition.", min=1)
    ] = None,
    speech_label: SpeechLabels = None,
    track: TrackOption = None,
    allow_damage: AllowDamageOption = False,
    model: Annotated[
        list[str] | None,
        _option(
            _DETECTORS, "A Stapes model's name or path, or `all`. Repeatable.", "--model", "-m"
        ),
    ] = None,
    peer: Annotated[
        list[str] | None,
        _option(
            _DETECTORS,
            "silero, livekit, ten-vad, earshot, pulsevad, webrtc, webrtc-1, or `all` that are "
            "installed. Repeatable. Add `-cold` to any name to restart it for every 200 ms window.",
        ),
    ] = None,
    scores: Annotated[
        list[Path] | None,
        _option(_DETECTORS, "Anyone's scores: a CSV of file, start, end and score. Repeatable."),
    ] = None,
    offline_scores: Annotated[
        list[Path] | None,
        _option(_DETECTORS, "The same, for scores that used later audio. They are shown apart."),
    ] = None,
    baseline: Annotated[
        str | None, _option(_DETECTORS, "The one to compare with. Default: the first not ours.")
    ] = None,
    threshold: Annotated[
        float | None, _option(_MEASURES, "Flag scores from this up. Default: 0.5.", min=0, max=1)
    ] = None,
    validation: Annotated[
        Path | None, _option(_MEASURES, "Choose each threshold on this separate labelled folder.")
    ] = None,
    target_recall: Annotated[
        float | None, _option(_MEASURES, "The recall to reach there. Default: 0.95.", min=0, max=1)
    ] = None,
    sweep: Annotated[
        bool, _option(_MEASURES, "Also score degraded copies of the labelled audio.", "--sweep")
    ] = False,
    seed: Annotated[int, _option(_MEASURES, "For the intervals and the AVA subset.", min=0)] = 0,
    as_json: Annotated[bool, _option(_OUTPUT, "Print every figure as JSON.", "--json")] = False,
    markdown: Annotated[
        bool, _option(_OUTPUT, "Print the tables as Markdown.", "--markdown")
    ] = False,
    html: Annotated[
        Path | None, _option(_OUTPUT, "Write a report with curves and playable mistakes.")
    ] = None,
    predictions: Annotated[
        Path | None, _option(_OUTPUT, "Write the raw scores and the truth into this folder.")
    ] = None,
    force: Annotated[bool, _option(_OUTPUT, "Replace existing files.", "--force")] = False,
) -> None:
    """Score detectors against labelled audio: stapes evaluate recordings/ -m tiny --peer silero"""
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

    from stapes.audio.reading import DamageWarning, ReadOptions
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
    # A damaged file is named once, among the notes, however often it is read.
    context.with_resource(warnings.catch_warnings(action="ignore", category=DamageWarning))
    reading = ReadOptions(track=track, allow_damage=allow_damage)
    named = [(folder, kind) for kind, group in groups for folder in group or []]
    sets = read_folders(named, speech_label or [], **reading)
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
        raise typer.Exit(1)
