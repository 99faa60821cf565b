"""``stapes split``"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from stapes.cli import options
from stapes.cli.batch import Batch, Detector, Input
from stapes.cli.console import tidy_termination
from stapes.errors import StapesError, describe
from stapes.escaping import printable
from stapes.files import atomic_path
from stapes.model import load_model
from stapes.segments import Segment, SegmenterSettings
from stapes.stream import MAX_UTTERANCE_SECONDS

MANIFEST_NAME = "manifest.jsonl"


def _split_one(
    batch: Batch, item: Input, segments: list[Segment], folder: Path, suffix: str, force: bool
) -> Iterator[dict[str, object]]:
    """Write one input's utterances, and yield each one's line of the manifest."""
    from stapes.audio.excerpts import write_excerpts

    digits = max(4, len(str(len(segments))))
    targets = [folder / f"{item.stem}-{n + 1:0{digits}}{suffix}" for n in range(len(segments))]
    for target in targets:
        batch.check_output(target, force)
    excerpts = zip(targets, ([segment] for segment in segments), strict=True)
    written = write_excerpts(item.path, excerpts, suffix, force=force)
    for target, segment in zip(written, segments, strict=True):
        yield {
            "audio_filepath": target.relative_to(folder).as_posix(),
            "duration": round(segment.duration, 7),
            "source": str(item.path),
            **segment._asdict(),
        }


@options.with_settings(
    pad_seconds=options.LISTENING_PAD_SECONDS, max_segment_seconds=MAX_UTTERANCE_SECONDS
)
def command(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Audio or video files, or folders of them.")
    ],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help=f"The folder for the files and {MANIFEST_NAME}.")
    ],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            help="Such as wav, flac or mp3. By default a lossless source's own, else wav.",
        ),
    ] = None,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    jobs: options.JobsOption = 1,
    settings: SegmenterSettings,
) -> None:
    """Write one file for each utterance, and a JSON Lines manifest."""
    from stapes.audio.excerpts import check_rereadable
    from stapes.audio.writing import check_suffix, lossless_suffix

    chosen = format_name and f".{format_name.lstrip('.').lower()}"
    if chosen:
        check_suffix(chosen)
    if output.exists() and not output.is_dir():
        raise StapesError(f"{output} is a file; --output names a folder")
    detector = Detector(load_model(model), settings, channel)
    batch = Batch(inputs, output)
    for item in batch.inputs:
        check_rereadable(item.path)
    batch.check_output(output / MANIFEST_NAME, force)

    count = 0
    with (
        tidy_termination(),
        atomic_path(output / MANIFEST_NAME, force=force) as partial,
        partial.open("w", encoding="utf-8", newline="\n") as manifest,
    ):
        for item, detection in batch.run(detector, jobs):
            suffix = chosen or lossless_suffix(item.path)
            try:
                for line in _split_one(batch, item, detection.segments, output, suffix, force):
                    print(json.dumps(line), file=manifest)
                    count += 1
            except (StapesError, OSError) as error:
                batch.fail(f"{item.path}: {describe(error)}")
        if not count:
            batch.finish()  # a run that only failed leaves any earlier manifest as it was
    print(printable(f"{output}: wrote {count} utterance{'s' * (count != 1)}"), file=sys.stderr)
    batch.finish()
