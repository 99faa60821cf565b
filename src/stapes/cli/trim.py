"""``stapes trim``"""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import say, tidy_termination
from stapes.cli.detecting import Detector, open_audio, picture_notes
from stapes.cli.jobs import Input, Outcome, Progress
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError
from stapes.files import atomic_path, check_writable
from stapes.labels.writing import Detection
from stapes.model import load_model
from stapes.segments import Segment
from stapes.settings import SegmenterSettings

_DEFAULTS: options.Settings = {"pad_seconds": options.LISTENING_PAD_SECONDS}
_PADS = ("pad_start_seconds", "pad_end_seconds")

SECTIONS = (
    Section(
        "Input and output",
        [
            Option("file", metavar="FILE", type=path, help="An audio or video file."),
            Option(
                "--output",
                "-o",
                metavar="FILE",
                required=True,
                type=path,
                help="The new file. Its suffix chooses the format.",
            ),
            Option(
                "--max-pause-seconds",
                metavar="S",
                type=number(float, 0),
                help="Shorten longer pauses to this, and keep shorter ones whole.",
            ),
            Option("--ends", help="Cut only before the first speech and after the last."),
            options.FORCE,
        ],
    ),
    options.CONVERSION,
    options.DETECTOR,
    options.segment_options(**_DEFAULTS),
    options.READING,
)


def _with_pauses(found: Detection, longest: float, before: float, after: float) -> list[Segment]:
    """What to keep of unpadded speech, so that no pause lasts more than ``longest`` seconds.

    A pause loses its middle. What is left is shared as the pads ``before`` and ``after`` speech
    are, so both fit whenever their sum does. The recording's two ends keep just those pads.
    """
    share = after / (before + after) if before + after else 0.5
    edges = [max(found.segments[0].start - before, found.start)]
    for (_, end), (start, _) in pairwise(found.segments):
        if start - end > longest:
            edges += [end + longest * share, start - longest * (1 - share)]
    edges.append(min(found.segments[-1].end + after, found.start + found.duration))
    return list(map(Segment, edges[::2], edges[1::2]))


@tidy_termination()
def command(
    *,
    file: Path,
    output: Path,
    max_pause_seconds: float | None,
    ends: bool,
    force: bool,
    conversion: dict[str, Any],
    model: str | None,
    channel: int | None,
    settings: options.Settings,
    reading: ReadOptions,
) -> None:
    """Write the speech only. By default it keeps the source's rate and channels.

    stapes trim talk.mp3 -o speech.flac
    stapes trim podcast.wav -o tight.wav --max-pause-seconds 0.7
    """
    from stapes.audio.excerpts import ExcerptWriter, check_is_file
    from stapes.audio.writing import Conversion

    check_is_file(file)
    check_writable(output, force=force, inputs=[file])
    if ends and max_pause_seconds is not None:
        raise StapesError("--ends keeps every pause; give it or --max-pause-seconds, not both")
    longest = math.inf if ends else max_pause_seconds
    given = _DEFAULTS | settings
    chosen = SegmenterSettings(**given)
    pads = [given[name if name in given else "pad_seconds"] for name in _PADS]
    if longest is not None:  # a pause is measured from speech to speech
        chosen = chosen.changed(dict.fromkeys(_PADS, 0))
    detector = Detector(load_model(model), chosen, channel, reading)
    changes = Conversion(**conversion, channel=channel)

    def trim(item: Input, outcome: Outcome[str], progress: Progress | None) -> None:
        with open_audio(file, reading) as reader:
            excerpts = ExcerptWriter(reader, output.suffix, changes)  # refuses before the work
            found = detector.detect(item, outcome.notes, progress)
            kept = found.segments
            if not kept:
                raise StapesError("no speech was found, so nothing was written")
            if longest is not None:
                kept = _with_pauses(found, longest, *pads)
            with atomic_path(output, force=force, inputs=[file]) as partial:
                excerpts.write(partial, kept)
            outcome.notes += picture_notes(reader)
        seconds = sum(segment.duration for segment in kept)
        outcome.result = f"{output}: kept {seconds:.1f} s of {found.duration:.1f} s"

    say(Batch([file]).run_one(trim))
