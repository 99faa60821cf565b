"""``stapes trim``"""

from pathlib import Path
from typing import Annotated

import typer

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import complain, say, tidy_termination
from stapes.cli.detecting import Detector, open_audio, picture_notes
from stapes.errors import StapesError
from stapes.files import atomic_path, check_writable
from stapes.model import load_model
from stapes.segments import Segment, SegmenterSettings


@options.with_settings(pad_seconds=options.LISTENING_PAD_SECONDS)
@options.with_reading
@tidy_termination()
def command(
    file: Annotated[Path, typer.Argument(readable=False, help="An audio or video file.")],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The new file. Its suffix chooses the format.")
    ],
    ends: Annotated[
        bool, typer.Option("--ends", help="Cut only before the first speech and after the last.")
    ] = False,
    sample_rate: options.SampleRateOption = None,
    mono: options.MonoOption = False,
    bit_rate: options.BitRateOption = None,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    reading: ReadOptions,
    settings: SegmenterSettings,
) -> None:
    """Write the speech only. By default it keeps the source's rate and channels."""
    from stapes.audio.excerpts import ExcerptWriter, check_is_file
    from stapes.audio.writing import Conversion

    check_is_file(file)
    check_writable(output, force=force, inputs=[file])
    detector = Detector(load_model(model), settings, channel, reading)
    conversion = Conversion(sample_rate, mono, bit_rate, channel)
    batch = Batch([file])
    with open_audio(file, reading) as reader:
        excerpts = ExcerptWriter(reader, output.suffix, conversion)  # refuses before the work
        for _, detection in batch.run(detector):
            kept = detection.segments
            if not kept:
                raise StapesError(f"{file}: no speech was found, so nothing was written")
            if ends:
                kept = [Segment(kept[0].start, kept[-1].end)]
            with atomic_path(output, force=force, inputs=[file]) as partial:
                excerpts.write(partial, kept)
            for note in picture_notes(reader):
                complain(note)
            seconds = sum(segment.duration for segment in kept)
            say(f"{output}: kept {seconds:.1f} s of {detection.duration:.1f} s")
    batch.finish()
