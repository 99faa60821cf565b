"""Options that several commands share. Each is declared here, once."""

import math
import re
from argparse import ArgumentTypeError
from typing import Any

from stapes.audio.reading import ReadOptions
from stapes.audio.resampling import HIGHEST_RATE, LOWEST_RATE
from stapes.audio.samples import ENCODINGS, Encoding
from stapes.cli.parser import Option, Section, number, one_of
from stapes.errors import StapesError
from stapes.model import DEFAULT_MODEL
from stapes.settings import PAD_END_SECONDS, PAD_START_SECONDS, SegmenterSettings

LISTENING_PAD_SECONDS = 0.15
"""Audio that is cut out needs more margin than times do, or soft consonants are clipped."""

Settings = dict[str, Any]
"""The fields of ``SegmenterSettings`` that the user gave."""

MODEL = Option(
    "--model",
    "-m",
    metavar="MODEL",
    help=f"A name from `stapes models`, or a model file. Default: {DEFAULT_MODEL}.",
)
CHANNEL = Option(
    "--channel",
    metavar="N",
    type=number(int, 0),
    help="Listen to this channel only, from 0. Default: all.",
)
DETECTOR = Section("Detector", [MODEL, CHANNEL])

FORCE = Option("--force", help="Replace existing output files.")
JOBS = Option(
    "--jobs",
    "-j",
    metavar="N",
    type=number(int, 0),
    default=1,
    help="Files to do at once; 0 is one for each core. Default: 1.",
)
SPEECH_LABEL = Option(
    "--speech-label",
    dest="speech_labels",
    metavar="LABEL",
    action="append",
    default=[],
    help="A label that means speech; all others then do not. Repeatable. "
    "`any` takes every label but the known words for no speech.",
)
MERGE = Option(
    "--merge-seconds",
    metavar="S",
    type=number(float, 1),
    help="Pack neighbouring segments into chunks of at most this length.",
)

RAW_RATE = Option(
    "--raw-rate",
    "--sample-rate",
    metavar="HZ",
    type=number(int),
    help="Standard input is raw samples at this rate.",
)
RAW_ENCODING = Option(
    "--raw-encoding",
    metavar="NAME",
    **one_of(ENCODINGS),
    help=f"How raw samples are stored: {', '.join(ENCODINGS)}. Default: pcm16.",
)


def raw_encoding(choice: Encoding | None, raw_rate: int | None) -> Encoding:
    """What ``--raw-encoding`` asks for."""
    if choice and raw_rate is None:
        raise StapesError("--raw-encoding needs --raw-rate")
    return choice or "pcm16"


def _bits_per_second(text: str) -> int:
    """Such as "64k" or "64000". No codec goes below 1000 bits, so "64" means thousands too."""
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(k|kbps|kb/s|kbit/s)?", text.lower())
    if match:
        value = float(match[1])
        bits = round(value * 1000 if match[2] or value < 1000 else value)
        if 1_000 <= bits <= 10_000_000:
            return bits
    raise ArgumentTypeError("give a bit rate such as 64k")


CONVERSION = Section(
    "Converting",
    [
        Option(
            "--sample-rate",
            metavar="HZ",
            type=number(int, LOWEST_RATE, HIGHEST_RATE),
            help="Resample to this rate. Default: the source's.",
        ),
        Option("--mono", help="Write one channel: a mix, or the one that --channel names."),
        Option(
            "--bit-rate",
            "--bitrate",
            metavar="RATE",
            type=_bits_per_second,
            help="For MP3, AAC and Opus, such as 64k.",
        ),
    ],
    gather="conversion",
)

TRACK = Option(
    "--track",
    metavar="N",
    type=number(int, 0),
    help="Read this audio track, from 0. Default: the file's own choice.",
)
ALLOW_DAMAGE = Option("--allow-damage", help="Read what is left of a damaged file, with a warning.")
READING = Section(
    "Reading",
    [
        TRACK,
        Option(
            "--start-seconds",
            metavar="S",
            type=number(float, 0),
            help="Read from here. Times still count from the file's start.",
        ),
        Option("--end-seconds", metavar="S", type=number(float, 0), help="Read up to here."),
        ALLOW_DAMAGE,
    ],
    gather="reading",
)


def check_reading(reading: ReadOptions) -> None:
    """Refuse an empty range once, and not for each file."""
    start, end = reading.get("start_seconds") or 0, reading.get("end_seconds")
    if not start < (math.inf if end is None else end):
        raise StapesError("--end-seconds must be later than --start-seconds")


# For each field of SegmenterSettings: what its value is called, and its help.
_SETTINGS = {
    "start_threshold": ("P", "Speech starts at this probability."),
    "end_threshold": ("P", "Speech pauses below this. Default: 0.15 under the start threshold."),
    "min_speech_seconds": ("S", "Segments with less speech than this are dropped."),
    "min_silence_seconds": ("S", "Shorter pauses end no segment."),
    "pad_seconds": ("S", "Sets both of the next two."),
    "pad_start_seconds": ("S", "Added before a segment."),
    "pad_end_seconds": ("S", "Added after a segment."),
    "max_segment_seconds": ("S", "Split longer segments at the least speech-like point."),
    "min_evidence": (
        "E",
        "How much sure speech a segment needs. More gives fewer false segments and fewer "
        "single words; 0 asks for none. Default: the model's.",
    ),
    "ignore_below_db": ("DB", "Drop talk that is this far under the main talker, such as 25."),
    "sleep": (None, "Skip the network while the room is quiet, as firmware can."),
}


def segment_options(**defaults: Any) -> Section:
    """The options that become a command's ``settings``. Its own ``defaults`` are for the help."""
    shown = vars(SegmenterSettings(**defaults)) | {
        "pad_seconds": None,
        "pad_start_seconds": defaults.get("pad_seconds", PAD_START_SECONDS),
        "pad_end_seconds": defaults.get("pad_seconds", PAD_END_SECONDS),
    }
    options = []
    for name, default in shown.items():
        value, text = _SETTINGS[name]
        flags = [f"--{name.replace('_', '-')}", *["--threshold"] * (name == "start_threshold")]
        details = {"metavar": value, "type": number(float)} if value else {}
        options.append(
            Option(*flags, help=f"{text} Default: {default:g}." if default else text, **details)
        )
    return Section("Segments", options, gather="settings")
