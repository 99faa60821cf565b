"""``stapes trim``"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stapes.audio.reading import AudioReader
from stapes.cli import options
from stapes.cli.batch import Batch, Detector
from stapes.cli.console import tidy_termination
from stapes.errors import StapesError
from stapes.escaping import printable
from stapes.files import check_writable
from stapes.model import load_model
from stapes.segments import Segment, SegmenterSettings


@options.with_settings(pad_seconds=options.LISTENING_PAD_SECONDS)
def command(
    file: Annotated[Path, typer.Argument(readable=False, help="An audio or video file.")],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The new file. Its suffix chooses the format.")
    ],
    ends: Annotated[
        bool, typer.Option("--ends", help="Cut only before the first speech and after the last.")
    ] = False,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    settings: SegmenterSettings,
) -> None:
    """Write the speech only, at the source's rate and with its channels."""
    from stapes.audio.excerpts import check_rereadable, write_excerpts
    from stapes.audio.writing import encoding_like

    check_rereadable(file)
    check_writable(output, force=force, inputs=[file])
    with AudioReader(file) as reader:
        encoding_like(reader, output.suffix)  # refuse a format before the work, not after

    batch = Batch([file])
    for _, detection in batch.run(Detector(load_model(model), settings, channel)):
        kept = detection.segments
        if not kept:
            raise StapesError(f"{file}: no speech was found, so nothing was written")
        if ends:
            kept = [Segment(kept[0].start, kept[-1].end)]
        with tidy_termination():
            [written] = write_excerpts(file, [(output, kept)], output.suffix, force=force)
        seconds = sum(segment.duration for segment in kept)
        summary = f"{written}: kept {seconds:.1f} s of {detection.duration:.1f} s"
        print(printable(summary), file=sys.stderr)
    batch.finish()
