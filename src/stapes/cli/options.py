"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from stapes.segments import SegmenterSettings

LISTENING_PAD_SECONDS = 0.15
"""Audio that is cut out needs more margin than times do, or soft consonants are clipped."""

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        "-m",
        help="A name from `stapes models`, or a model file.",
        show_default="the most accurate",
    ),
]
ChannelOption = Annotated[
    int | None,
    typer.Option(min=0, help="Listen to this channel only, from 0.", show_default="all"),
]
TrackOption = Annotated[
    int | None,
    typer.Option(min=0, help="Read this audio track, from 0.", show_default="the file's default"),
]
AllowDamageOption = Annotated[
    bool,
    typer.Option("--allow-damage", help="Read what is left of a damaged file, with a warning."),
]
SpeechLabels = Annotated[
    list[str] | None,
    typer.Option(
        "--speech-label", help="A label that means speech; all others then do not. Repeatable."
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace existing output files.")]
JobsOption = Annotated[
    int, typer.Option("--jobs", "-j", min=0, help="Files to do at once; 0 is one for each core.")
]
RawRateOption = Annotated[
    int | None,
    typer.Option(
        "--raw-rate",
        "--sample-rate",
        help="Standard input is raw 16-bit little-endian PCM at this rate in Hz.",
    ),
]

_SETTING_HELP = {
    "start_threshold": "Speech starts at this probability.",
    "end_threshold": "Speech pauses below this. By default 0.15 under the start threshold.",
    "min_speech_seconds": "Shorter bursts start no segment.",
    "min_silence_seconds": "Shorter pauses end no segment.",
    "pad_seconds": "Added at both ends of a segment.",
    "max_segment_seconds": "Split longer segments at the least speech-like point.",
}

Command = Callable[..., None]


def with_settings(**defaults: float) -> Callable[[Command], Command]:
    """Show a command's ``settings`` argument as one option for each of the segmenter's fields."""
    options = []
    for name, default in vars(SegmenterSettings(**defaults)).items():
        flags = [f"--{name.replace('_', '-')}", *["--threshold"] * (name == "start_threshold")]
        option = typer.Option(*flags, help=_SETTING_HELP[name])
        options.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=default,
                annotation=Annotated[float | None, option],
            )
        )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            settings = SegmenterSettings(**{name: given.pop(name) for name in _SETTING_HELP})
            command(settings=settings, **given)

        own = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in own if parameter.name != "settings"] + options
        vars(expanded)["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate
