"""``stapes bench``: time our models beside the installed peers."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from stapes.cli.console import complain
from stapes.errors import StapesError


def command(
    model: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="A model's name or path, or `all`. Repeatable."),
    ] = None,
    peer: Annotated[
        list[str] | None,
        typer.Option(
            help="silero, livekit, ten-vad, earshot, pulsevad, webrtc or `none`. Repeatable. "
            "Default: all that are installed."
        ),
    ] = None,
    audio: Annotated[
        Path | None,
        typer.Option(help="Time on this file, cut or looped. Default: synthetic audio."),
    ] = None,
    seconds: Annotated[int, typer.Option(min=1, max=3600, help="The audio's length.")] = 60,
    repeats: Annotated[int, typer.Option(min=1, help="Timed rounds, after one to warm up.")] = 5,
    startup: Annotated[
        bool, typer.Option(help="Also time whole processes, from start to printed segments.")
    ] = True,
    inputs: Annotated[
        bool, typer.Option(help="Also time other rates, files and the webrtcvad drop-in.")
    ] = True,
    file_minutes: Annotated[
        float,
        typer.Option(min=0, max=120, help="The long files' length. A minute takes 12 MB of disk."),
    ] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown tables.")] = False,
) -> None:
    """Measure throughput, latency and start-up time on one core, beside the installed peers."""
    if as_json and markdown:
        raise StapesError("choose one of --json and --markdown")

    import numpy as np
    from rich.console import Console

    from stapes.audio import read_mono
    from stapes.evaluation.detectors.interface import ALL, all_models, expand
    from stapes.evaluation.detectors.peers import absent_peers, installed_peers
    from stapes.evaluation.speed.benchmark import run_benchmark
    from stapes.evaluation.speed.timing import synthetic_audio
    from stapes.evaluation.tables import print_tables
    from stapes.model_file.layers import SAMPLE_RATE

    if audio is None:
        samples = synthetic_audio(seconds)
    elif len(samples := read_mono(audio)):
        samples = np.resize(samples, round(seconds * SAMPLE_RATE))
    else:
        raise StapesError(f"{audio} holds no audio")
    timed = [name for name in installed_peers() if name != "webrtc-1"]  # modes cost the same
    peers = [name for name in expand(peer or [ALL], timed) if name != "none"]
    console = Console(stderr=True)
    for message in absent_peers() if ALL in (peer or [ALL]) else []:
        complain(message)
    if console.is_terminal:  # an animated bar would take processor time from the detectors
        console.print("Timing...", style="dim")
    result = run_benchmark(
        expand(model or [], all_models()),
        peers,
        samples,
        repeats,
        startup=startup,
        inputs=inputs,
        file_seconds=60 * file_minutes,
    )
    if as_json:
        print(json.dumps(asdict(result), indent=2))
    else:
        print_tables(result.tables(), markdown)
