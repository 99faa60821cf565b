"""Options that several commands share."""

import functools
import math
import re
from collections.abc import Callable
from enum import StrEnum
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, cast

import typer

from stapes.audio.resampling import HIGHEST_RATE, LOWEST_RATE
from stapes.audio.samples import ENCODINGS, Encoding
from stapes.errors import StapesError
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
        "--raw-rate", "--sample-rate", help="Standard input is raw samples at this rate in Hz."
    ),
]
RawEncoding = StrEnum("RawEncoding", ENCODINGS)  # type: ignore[misc]
RawEncodingOption = Annotated[
    RawEncoding | None,
    typer.Option(case_sensitive=False, help="How raw samples are stored.", show_default="pcm16"),
]


def raw_encoding(choice: RawEncoding | None, raw_rate: int | None) -> Encoding:
    """What ``--raw-encoding`` asks for."""
    if choice and raw_rate is None:
        raise StapesError("--raw-encoding needs --raw-rate")
    return cast(Encoding, str(choice or "pcm16"))


MergeOption = Annotated[
    float | None,
    typer.Option(min=1, help="Pack neighbouring segments into chunks of at most this length."),
]


def _bits_per_second(text: str) -> int:
    """Such as "64k" or "64000". No codec goes below 1000 bits, so "64" means thousands too."""
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(k|kbps|kb/s|kbit/s)?", text.lower())
    if match:
        number = float(match[1])
        bits = round(number * 1000 if match[2] or number < 1000 else number)
        if 1_000 <= bits <= 10_000_000:
            return bits
    raise typer.BadParameter("give a bit rate such as 64k")


SampleRateOption = Annotated[
    int | None,
    typer.Option(
        min=LOWEST_RATE,
        max=HIGHEST_RATE,
        help="Resample to this rate in Hz.",
        show_default="the source's",
    ),
]
MonoOption = Annotated[
    bool, typer.Option("--mono", help="Write one channel: a mix, or the one that --channel names.")
]
BitRateOption = Annotated[
    int | None,
    typer.Option(
        "--bit-rate",
        "--bitrate",
        parser=_bits_per_second,
        metavar="RATE",
        help="For MP3, AAC and Opus, such as 64k.",
    ),
]

_READING: dict[str, tuple[object, object]] = {
    "track": (TrackOption, None),
    "start_seconds": (
        Annotated[
            float | None,
            typer.Option(min=0, help="Read from here. Times still count from the file's start."),
        ],
        None,
    ),
    "end_seconds": (Annotated[float | None, typer.Option(min=0, help="Read up to here.")], None),
    "allow_damage": (AllowDamageOption, False),
}
_SETTING_HELP = {
    "start_threshold": "Speech starts at this probability.",
    "end_threshold": "Speech pauses below this. By default 0.15 under the start threshold.",
    "min_speech_seconds": "Segments with less speech than this are dropped.",
    "min_silence_seconds": "Shorter pauses end no segment.",
    "pad_seconds": "Added at both ends of a segment.",
    "max_segment_seconds": "Split longer segments at the least speech-like point.",
}

Command = Callable[..., None]


def _expand(
    command: Command,
    argument: str,
    gather: Callable[..., object],
    fields: dict[str, tuple[object, object]],
) -> Command:
    """Show a command's argument as one option for each (annotation, default) of ``fields``."""

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        gathered = gather(**{name: given.pop(name) for name in fields})
        command(**{argument: gathered}, **given)

    parameters = [p for p in signature(command).parameters.values() if p.name != argument]
    parameters += (
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in fields.items()
    )
    vars(expanded)["__signature__"] = Signature(parameters)
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def with_settings(**defaults: float) -> Callable[[Command], Command]:
    """Show a command's ``settings`` argument as one option for each of the segmenter's fields."""
    fields: dict[str, tuple[object, object]] = {}
    for name, default in vars(SegmenterSettings(**defaults)).items():
        flags = [f"--{name.replace('_', '-')}", *["--threshold"] * (name == "start_threshold")]
        option = typer.Option(*flags, help=_SETTING_HELP[name])
        fields[name] = (Annotated[float | None, option], default)
    return lambda command: _expand(command, "settings", SegmenterSettings, fields)


def _checked_reading(**given: Any) -> dict[str, Any]:
    start, end = given["start_seconds"] or 0, given["end_seconds"]
    if not start < (math.inf if end is None else end):
        raise StapesError("--end-seconds must be later than --start-seconds")
    return given


def with_reading(command: Command) -> Command:
    """Show a command's ``reading`` argument as one option for each key of ``ReadOptions``."""
    return _expand(command, "reading", _checked_reading, _READING)
