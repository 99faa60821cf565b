"""``stapes bench``: time our models beside the installed peers."""

import json
from argparse import BooleanOptionalAction
from dataclasses import asdict
from pathlib import Path

from stapes.cli.console import complain
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError

SECTIONS = (
    Section(
        "Options",
        [
            Option(
                "--model",
                "-m",
                metavar="MODEL",
                action="append",
                help="A model's name or path, or `all`. Repeatable.",
            ),
            Option(
                "--peer",
                metavar="NAME",
                action="append",
                help="silero, livekit, ten-vad, earshot, pulsevad, webrtc or `none`. Repeatable. "
                "Default: all that are installed.",
            ),
            Option(
                "--audio",
                metavar="FILE",
                type=path,
                help="Time on this file, cut or looped. Default: synthetic audio.",
            ),
            Option(
                "--seconds",
                metavar="S",
                type=number(int, 1, 3600),
                default=60,
                help="The audio's length. Default: 60.",
            ),
            Option(
                "--repeats",
                metavar="N",
                type=number(int, 1),
                default=5,
                help="Timed rounds, after one to warm up. Default: 5.",
            ),
            Option(
                "--startup",
                action=BooleanOptionalAction,
                default=True,
                help="Also time whole processes, from start to printed segments. Default: yes.",
            ),
            Option(
                "--inputs",
                action=BooleanOptionalAction,
                default=True,
                help="Also time other rates, files and the webrtcvad drop-in. Default: yes.",
            ),
            Option(
                "--file-minutes",
                metavar="M",
                type=number(float, 0, 120),
                default=5.0,
                help="The long files' length. A minute takes 12 MB of disk. Default: 5.",
            ),
            Option("--json", dest="as_json", help="Print the figures as JSON."),
            Option("--markdown", help="Print Markdown tables."),
        ],
    ),
)


def command(
    *,
    model: list[str] | None,
    peer: list[str] | None,
    audio: Path | None,
    seconds: int,
    repeats: int,
    startup: bool,
    inputs: bool,
    file_minutes: float,
    as_json: bool,
    markdown: bool,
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
