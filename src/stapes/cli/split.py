"""``stapes split``"""

from pathlib import Path
from typing import Any

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import counted, say, tidy_termination
from stapes.cli.detecting import Detector
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.model import load_model
from stapes.settings import SegmenterSettings, check_range
from stapes.utterance import MAX_UTTERANCE_SECONDS

_DEFAULTS = {
    "pad_seconds": options.LISTENING_PAD_SECONDS,
    "max_segment_seconds": MAX_UTTERANCE_SECONDS,
}

SECTIONS = (
    Section(
        "Input and output",
        [
            Option(
                "inputs",
                metavar="FILE",
                nargs="+",
                type=path,
                help="Audio or video files, or folders of them.",
            ),
            Option(
                "--output",
                "-o",
                metavar="FOLDER",
                required=True,
                type=path,
                help="The folder for the files and their manifest.",
            ),
            Option(
                "--format",
                "-f",
                dest="format_name",
                metavar="NAME",
                help="Such as wav, flac or mp3. Default: a lossless source's own, else wav.",
            ),
            options.MERGE,
            Option(
                "--min-clip-seconds",
                metavar="S",
                type=number(float, 0),
                default=0,
                help="Leave out shorter clips.",
            ),
            options.FORCE,
            options.JOBS,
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
    inputs: list[Path],
    output: Path,
    format_name: str | None,
    merge_seconds: float | None,
    min_clip_seconds: float,
    force: bool,
    jobs: int,
    conversion: dict[str, Any],
    model: str | None,
    channel: int | None,
    settings: options.Settings,
    reading: ReadOptions,
) -> None:
    """Write one file for each utterance, and a JSON Lines manifest.

    stapes split talk.mp3 -o clips --sample-rate 16000 --mono
    """
    from stapes.audio.writing import Conversion, check_suffix
    from stapes.cli.splitting import MANIFEST_NAME, Splitter, UnfinishedClips

    suffix = format_name and f".{format_name.lstrip('.').lower()}"
    changes = Conversion(**conversion, channel=channel)
    check_suffix(suffix or ".wav", changes.bit_rate)
    check_range("--min-clip-seconds", min_clip_seconds)
    if output.exists() and not output.is_dir():
        raise StapesError(f"{output} is a file; --output names a folder")
    longest = {"max_segment_seconds": None} if merge_seconds else {}  # the chunks' length serves
    chosen = SegmenterSettings(**{**_DEFAULTS, **longest, **settings})
    detector = Detector(load_model(model), chosen, channel, reading, merge_seconds)
    unfinished = UnfinishedClips(output)
    batch = Batch(inputs, output, left_out=unfinished.read())
    batch.check_output(output / MANIFEST_NAME, force)
    output.mkdir(parents=True, exist_ok=True)

    splitter = Splitter(batch, detector, output, suffix, changes, min_clip_seconds, force)
    results = [clips for _, clips in batch.run(splitter, jobs)]
    lines = [line for clips in results for line in clips.lines]
    if not lines:
        batch.finish()  # a run that only failed leaves any earlier manifest as it was
    write_file(output / MANIFEST_NAME, "".join(lines), force=force)
    unfinished.forget()
    left_out = sum(clips.left_out for clips in results)
    short = f", and left out {left_out} under {min_clip_seconds:g} s" if left_out else ""
    say(f"{output}: wrote {counted(len(lines), 'utterance')}{short}")
    batch.finish()
