"""``stapes plot``"""

import warnings
from pathlib import Path
from typing import Any

from stapes.audio.reading import ReadOptions
from stapes.cli import options
from stapes.cli.batch import Batch
from stapes.cli.console import say, tidy_termination
from stapes.cli.detecting import notes_on, open_audio
from stapes.cli.jobs import Input, Outcome, Progress
from stapes.cli.overview import Overview, survey
from stapes.cli.parser import Option, Section, path
from stapes.errors import StapesError, require
from stapes.files import atomic_path, check_writable
from stapes.model import load_model
from stapes.settings import SegmenterSettings

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
_QUICK_PNG: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}}

SECTIONS = (
    Section(
        "Input and output",
        [
            Option("file", metavar="FILE", type=path, help="An audio or video file."),
            Option(
                "--output",
                "-o",
                metavar="FILE",
                type=path,
                help="A PNG, SVG or PDF file. Default: the input's name, as PNG.",
            ),
            Option(
                "--labels",
                metavar="FILE",
                type=path,
                help="True labels to draw: RTTM, CSV, Audacity or TextGrid.",
            ),
            options.SPEECH_LABEL,
            options.FORCE,
        ],
    ),
    options.DETECTOR,
    options.segment_options(),
    options.READING,
)


@tidy_termination()
def command(
    *,
    file: Path,
    output: Path | None,
    labels: Path | None,
    speech_labels: list[str],
    force: bool,
    model: str | None,
    channel: int | None,
    settings: options.Settings,
    reading: ReadOptions,
) -> None:
    """Draw the waveform, spectrogram, probability and segments."""
    require("plot", "matplotlib")
    from stapes.audio.excerpts import check_is_file
    from stapes.cli.plotting import draw_recording
    from stapes.labels import read_labels

    check_is_file(file)
    options.check_reading(reading)
    if speech_labels and not labels:
        raise StapesError("--speech-label needs --labels")
    output = output or Path(f"{file.stem}.png")
    if output.suffix.lower() not in _SUFFIXES:
        raise StapesError(f"cannot draw to '{output.name}'; use one of {' '.join(_SUFFIXES)}")
    check_writable(output, force=force, inputs=filter(None, (file, labels)))
    truth = read_labels(labels, speech_labels) if labels else None
    loaded, chosen = load_model(model), SegmenterSettings(**settings)

    def look(item: Input, outcome: Outcome[Overview], _: Progress | None) -> None:
        with open_audio(item.path, reading) as reader:
            outcome.result = survey(reader, loaded, chosen, channel)
            outcome.notes += notes_on(reader, reading)

    overview = Batch([file]).run_one(look)
    figure = draw_recording(file.name, overview, threshold=chosen.start_threshold, truth=truth)
    with atomic_path(output, force=force) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(partial, **_QUICK_PNG if output.suffix.lower() == ".png" else {})
    say(f"wrote {output}")
