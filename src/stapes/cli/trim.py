"""``stapes trim``"""

from pathlib import Path
from typing import Any

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import say, tidy_termination
from stapes.cli.detecting import Detector, open_audio, picture_notes
from stapes.cli.jobs import Input, Outcome, Progress
from stapes.cli.parser import Option, Section, path
from stapes.errors import StapesError
from stapes.files import atomic_path, check_writable
from stapes.model import load_model
from stapes.segments import Segment, SegmenterSettings

_DEFAULTS = {"pad_seconds": options.LISTENING_PAD_SECONDS}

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
            Option("--ends", help="Cut only before the first speech and after the last."),
            options.FORCE,
        ],
    ),
    options.CONVERSION,
    options.DETECTOR,
    options.segment_options(**_DEFAULTS),
    options.READING,
)


@tidy_termination()
def command(
    *,
    file: Path,
    output: Path,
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
    """
    from stapes.audio.excerpts import ExcerptWriter, check_is_file
    from stapes.audio.writing import Conversion

    check_is_file(file)
    check_writable(output, force=force, inputs=[file])
    chosen = SegmenterSettings(**_DEFAULTS | settings)
    detector = Detector(load_model(model), chosen, channel, reading)
    changes = Conversion(**conversion, channel=channel)

    def trim(item: Input, outcome: Outcome[str], progress: Progress | None) -> None:
        with open_audio(file, reading) as reader:
            excerpts = ExcerptWriter(reader, output.suffix, changes)  # refuses before the work
            found = detector.detect(item, outcome.notes, progress)
            kept = found.segments
            if not kept:
                raise StapesError("no speech was found, so nothing was written")
            if ends:
                kept = [Segment(kept[0].start, kept[-1].end)]
            with atomic_path(output, force=force, inputs=[file]) as partial:
                excerpts.write(partial, kept)
            outcome.notes += picture_notes(reader)
        seconds = sum(segment.duration for segment in kept)
        outcome.result = f"{output}: kept {seconds:.1f} s of {found.duration:.1f} s"

    say(Batch([file]).run_one(trim))
