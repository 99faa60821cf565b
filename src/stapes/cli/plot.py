"""``stapes plot``"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from stapes.cli import options
from stapes.detection import probabilities
from stapes.errors import StapesError, require
from stapes.escaping import printable
from stapes.files import atomic_path, check_writable
from stapes.model import load_model
from stapes.segments import Segment, SegmenterSettings, segment_scores

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")


@options.with_settings()
def command(
    file: Annotated[Path, typer.Argument(readable=False, help="An audio or video file.")],
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A PNG, SVG or PDF file.", show_default="the file's name, as PNG"
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="True labels to draw: RTTM, CSV, Audacity or TextGrid.")
    ] = None,
    start: Annotated[float, typer.Option("--start-seconds", min=0, help="Draw from here.")] = 0,
    end: Annotated[float | None, typer.Option("--end-seconds", help="Draw up to here.")] = None,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    settings: SegmenterSettings,
) -> None:
    """Draw the waveform, spectrogram, probability and segments."""
    require("plot", "matplotlib")
    from stapes.audio.excerpts import check_rereadable
    from stapes.cli.plotting import draw_recording
    from stapes.labels import read_labels

    check_rereadable(file)
    output = output or Path(f"{file.stem}.png")
    if output.suffix.lower() not in _SUFFIXES:
        raise StapesError(f"cannot draw to '{output.name}'; use one of {' '.join(_SUFFIXES)}")
    check_writable(output, force=force, inputs=filter(None, (file, labels)))
    truth = read_labels(labels) if labels else None

    loaded = load_model(model)
    scores = probabilities(file, model=loaded, channel=channel)
    length = len(scores.values) * scores.step_seconds
    view = Segment(start, length if end is None else min(end, length))
    if not view.duration >= 0.01:
        raise StapesError(f"{file}: nothing to draw in that range; it is {length:.2f} s long")
    segments = segment_scores(scores.values, loaded.step_samples, settings)
    figure = draw_recording(
        file,
        view,
        scores,
        segments,
        threshold=settings.start_threshold,
        truth=truth,
        channel=channel,
    )
    with atomic_path(output, force=force) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(partial)
    print(printable(f"wrote {output}"), file=sys.stderr)
