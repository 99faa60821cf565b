"""``stapes detect``"""

import sys
from pathlib import Path

from stapes.audio.reading import ReadOptions
from stapes.audio.samples import Encoding
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import complain, tidy_termination
from stapes.cli.detecting import Detector, RawInput
from stapes.cli.jobs import STDIN
from stapes.cli.parser import Option, Section, number, one_of, path
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.labels.writing import FORMATS, Detection
from stapes.model import load_model
from stapes.settings import SegmenterSettings

SECTIONS = (
    Section(
        "Input and output",
        [
            Option(
                "inputs",
                metavar="FILE",
                nargs="+",
                type=path,
                help="Audio or video files, folders of them, or - for standard input.",
            ),
            Option(
                "--format",
                "-f",
                dest="format_name",
                metavar="NAME",
                **one_of(FORMATS),
                help=f"One of {', '.join(FORMATS)}. "
                "Default: the suffix of --output, rttm for --output-folder, else table.",
            ),
            Option(
                "--output",
                "-o",
                metavar="FILE",
                type=path,
                help="Write to this file, and print nothing.",
            ),
            Option(
                "--output-folder",
                metavar="FOLDER",
                type=path,
                help="Write one file for each input into this folder.",
            ),
            options.MERGE,
            options.FORCE,
            options.JOBS,
        ],
    ),
    options.DETECTOR,
    options.segment_options(),
    options.READING,
    Section(
        "Raw samples",
        [
            options.RAW_RATE,
            Option(
                "--raw-channels",
                "--channels",
                metavar="N",
                type=number(int),
                default=1,
                help="The channels in raw samples. Default: 1.",
            ),
            options.RAW_ENCODING,
        ],
    ),
)


def _chosen_format(output: Path | None, folder: Path | None) -> str:
    if not output:
        return "rttm" if folder else "table"
    ending = f".{output.name}" if output.name == "segments" else output.suffix.lower() or ".txt"
    for name, form in FORMATS.items():
        if form.suffix.lower() == ending or ending == f".{name}":
            return name
    raise StapesError(
        f"no format has the suffix '{output.suffix}'; use --format with one of {', '.join(FORMATS)}"
    )


def _write(detections: list[Detection], name: str, target: Path | None, force: bool) -> None:
    """To the file, or with none to standard output."""
    if name == "srt" and not detections[0].segments:  # readers know SRT only by its first cue
        complain(f"{detections[0].file}: no speech was found, so no SRT was written")
        if target and force:
            target.unlink(missing_ok=True)  # its cues are from another run
    elif target:
        write_file(target, FORMATS[name].render(detections), force=force)
    else:
        print(FORMATS[name].render(detections), end="")


def _write_each(
    batch: Batch, detector: Detector, jobs: int, name: str, folder: Path, force: bool
) -> None:
    targets = {}
    for item in batch.inputs:
        target = folder / f"{item.stem}{FORMATS[name].suffix}"
        try:
            batch.check_output(target, force)
            targets[item] = target
        except (StapesError, OSError) as error:
            batch.fail(error)
    batch.inputs = list(targets)
    for item, detection in batch.run(detector, jobs):
        try:
            _write([detection._replace(name=item.stem.name)], name, targets[item], force)
        except (StapesError, OSError) as error:
            batch.fail(error)


@tidy_termination()
def command(
    *,
    inputs: list[Path],
    format_name: str | None,
    output: Path | None,
    output_folder: Path | None,
    merge_seconds: float | None,
    force: bool,
    jobs: int,
    model: str | None,
    channel: int | None,
    settings: options.Settings,
    reading: ReadOptions,
    raw_rate: int | None,
    raw_channels: int,
    raw_encoding: Encoding | None,
) -> None:
    """Print the times at which there is speech, in seconds.

    stapes detect talk.mp3
    stapes detect recordings -o speech.csv --jobs 0
    """
    if output and output_folder:
        raise StapesError("give --output or --output-folder, not both")
    if raw_rate is not None and STDIN not in inputs:
        raise StapesError(
            "--raw-rate describes standard input: stapes detect - --raw-rate R < FILE"
        )
    if raw_channels != 1 and raw_rate is None:
        raise StapesError(
            "--raw-channels needs --raw-rate; to listen to one channel, use --channel"
        )
    encoding = options.raw_encoding(raw_encoding, raw_rate)
    if STDIN in inputs and sys.stdin.isatty():
        raise StapesError("standard input is a terminal: pipe audio in, or name a file")
    output = None if output == STDIN else output
    name = format_name or _chosen_format(output, output_folder)
    raw = None if raw_rate is None else RawInput(raw_rate, raw_channels, encoding)
    detector = Detector(
        load_model(model), SegmenterSettings(**settings), channel, reading, merge_seconds, raw
    )
    batch = Batch(inputs)

    if output_folder:
        _write_each(batch, detector, jobs, name, output_folder, force)
        return batch.finish()
    if len(batch.inputs) > 1 and not FORMATS[name].holds_many:
        raise StapesError(f"the {name} format holds one recording: add --output-folder FOLDER")
    if output:
        batch.check_output(output, force)
    if detections := [detection for _, detection in batch.run(detector, jobs)]:
        _write(detections, name, output, force)
    batch.finish()
