"""``stapes plot``"""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.console import complain, say, tidy_termination
from stapes.cli.detecting import notes_on, open_audio
from stapes.errors import StapesError, require
from stapes.files import atomic_path, check_writable
from stapes.model import load_model
from stapes.segments import SegmenterSettings

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
_QUICK_PNG: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}}


@options.with_settings()
@options.with_reading
@tidy_termination()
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
    speech_labels: options.SpeechLabels = None,
    force: options.ForceOption = False,
    model: options.ModelOption = None,
    channel: options.ChannelOption = None,
    reading: ReadOptions,
    settings: SegmenterSettings,
) -> None:
    """Draw the waveform, spectrogram, probability and segments."""
    require("plot", "matplotlib")
    from stapes.audio.excerpts import check_is_file
    from stapes.cli.overview import survey
    from stapes.cli.plotting import draw_recording
    from stapes.labels import read_labels

    check_is_file(file)
    if speech_labels and not labels:
        raise StapesError("--speech-label needs --labels")
    output = output or Path(f"{file.stem}.png")
    if output.suffix.lower() not in _SUFFIXES:
        raise StapesError(f"cannot draw to '{output.name}'; use one of {' '.join(_SUFFIXES)}")
    check_writable(output, force=force, inputs=filter(None, (file, labels)))
    truth = read_labels(labels, speech_labels or ()) if labels else None

    with open_audio(file, reading) as reader:
        overview = survey(reader, load_model(model), settings, channel)
        for note in notes_on(reader, reading):
            complain(note)
    figure = draw_recording(file.name, overview, threshold=settings.start_threshold, truth=truth)
    with atomic_path(output, force=force) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(partial, **_QUICK_PNG if output.suffix.lower() == ".png" else {})
    say(f"wrote {output}")
