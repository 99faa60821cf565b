"""``stapes split``"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import counted, say, tidy_termination
from stapes.cli.detecting import Detector
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.model import load_model
from stapes.segments import SegmenterSettings, check_range
from stapes.stream import MAX_UTTERANCE_SECONDS


@options.with_settings(
    pad_seconds=options.LISTENING_PAD_SECONDS, max_segment_seconds=MAX_UTTERANCE_SECONDS
)
@options.with_reading
@tidy_termination()
def command(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Audio or video files, or folders of them.")
    ],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the files and their manifest.")
    ],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            help="Such as wav, flac or mp3. By default a lossless source's own, else wav.",
        ),
    ] = None,
    sample_rate: options.SampleRateOption = None,
    mono: options.MonoOption = False,
    bit_rate: options.BitRateOption = None,
    merge_seconds: options.MergeOption = None,
    min_clip_seconds: Annotated[float, typer.Option(min=0, help="Leave out shorter clips.")] = 0,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    jobs: options.JobsOption = 1,
    reading: ReadOptions,
    settings: SegmenterSettings,
) -> None:
    """Write one file for each utterance, and a JSON Lines manifest."""
    from stapes.audio.excerpts import check_is_file
    from stapes.audio.writing import Conversion, check_suffix
    from stapes.cli.splitting import MANIFEST_NAME, Splitter, UnfinishedClips

    suffix = format_name and f".{format_name.lstrip('.').lower()}"
    check_suffix(suffix or ".wav", bit_rate)
    check_range("--min-clip-seconds", min_clip_seconds)
    if output.exists() and not output.is_dir():
        raise StapesError(f"{output} is a file; --output names a folder")
    if merge_seconds and settings.max_segment_seconds == MAX_UTTERANCE_SECONDS:
        settings = replace(settings, max_segment_seconds=None)  # the chunks' length is the limit
    detector = Detector(load_model(model), settings, channel, reading, merge_seconds)
    unfinished = UnfinishedClips(output)
    batch = Batch(inputs, output, left_out=unfinished.read())
    for item in batch.inputs:
        check_is_file(item.path)
    batch.check_output(output / MANIFEST_NAME, force)
    output.mkdir(parents=True, exist_ok=True)

    conversion = Conversion(sample_rate, mono, bit_rate, channel)
    splitter = Splitter(batch, detector, output, suffix, conversion, min_clip_seconds, force)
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
