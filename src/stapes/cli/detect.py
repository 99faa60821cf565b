"""``stapes detect``"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import STDIN, Batch
from stapes.cli.console import emit, tidy_termination
from stapes.cli.detecting import Detector, RawInput
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.labels.writing import FORMATS, Format
from stapes.model import load_model
from stapes.segments import SegmenterSettings

FormatName = StrEnum("FormatName", list(FORMATS))  # type: ignore[misc]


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


def _write_each(
    batch: Batch, detector: Detector, jobs: int, form: Format, folder: Path, force: bool
) -> None:
    targets = {}
    for item in batch.inputs:
        target = folder / f"{item.stem}{form.suffix}"
        try:
            batch.check_output(target, force)
            targets[item] = target
        except StapesError as error:
            batch.fail(error)
    batch.inputs = list(targets)
    for item, detection in batch.run(detector, jobs):
        try:
            alone = detection._replace(name=item.stem.name)
            write_file(targets[item], form.render([alone]), force=force)
        except (StapesError, OSError) as error:
            batch.fail(error)


@options.with_settings()
@options.with_reading
@tidy_termination()
def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            readable=False, help="Audio or video files, folders of them, or - for standard input."
        ),
    ],
    *,
    format_name: Annotated[
        FormatName | None,
        typer.Option(
            "--format",
            "-f",
            case_sensitive=False,
            help="By default the suffix of --output, rttm for --output-folder, else table.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file, and print nothing.")
    ] = None,
    output_folder: Annotated[
        Path | None, typer.Option(help="Write one file for each input into this folder.")
    ] = None,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    jobs: options.JobsOption = 1,
    raw_rate: options.RawRateOption = None,
    raw_channels: Annotated[
        int, typer.Option("--raw-channels", "--channels", help="The channels in raw samples.")
    ] = 1,
    raw_encoding: options.RawEncodingOption = None,
    merge_seconds: options.MergeOption = None,
    reading: ReadOptions,
    settings: SegmenterSettings,
) -> None:
    """Print the times at which there is speech, in seconds."""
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
    form = FORMATS[name]
    raw = None if raw_rate is None else RawInput(raw_rate, raw_channels, encoding)
    detector = Detector(load_model(model), settings, channel, reading, merge_seconds, raw)
    batch = Batch(inputs)

    if output_folder:
        _write_each(batch, detector, jobs, form, output_folder, force)
        return batch.finish()
    if len(batch.inputs) > 1 and not form.holds_many:
        raise StapesError(f"the {name} format holds one recording: add --output-folder FOLDER")
    if output:
        batch.check_output(output, force)
    detections = [detection for _, detection in batch.run(detector, jobs)]
    if detections and output:
        write_file(output, form.render(detections), force=force)
    elif detections:
        emit(form.render(detections))
    batch.finish()
