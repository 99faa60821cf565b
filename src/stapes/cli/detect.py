"""``stapes detect``"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stapes.cli import options
from stapes.cli.batch import STDIN, Batch, Detector
from stapes.cli.console import emit
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.labels.writing import FORMATS, Format
from stapes.model import load_model
from stapes.segments import SegmenterSettings

FormatName = StrEnum("FormatName", list(FORMATS))  # type: ignore[misc]


def _chosen_format(name: str | None, output: Path | None, folder: Path | None) -> str:
    if name:
        return name
    suffix = output.suffix[1:].lower() if output else ""
    return suffix if suffix in FORMATS else "rttm" if folder else "table"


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
        int, typer.Option("--raw-channels", "--channels", help="The channels in the raw PCM.")
    ] = 1,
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
    if STDIN in inputs and sys.stdin.isatty():
        raise StapesError("standard input is a terminal: pipe audio in, or name a file")
    output = None if output == STDIN else output
    name = _chosen_format(format_name, output, output_folder)
    form = FORMATS[name]
    detector = Detector(load_model(model), settings, channel, raw_rate, raw_channels)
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
