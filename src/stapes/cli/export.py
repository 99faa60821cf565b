"""``stapes export``"""

from pathlib import Path

from stapes.cli import options
from stapes.cli.parser import Option, Section, one_of, path
from stapes.escaping import printable
from stapes.export.targets import Target, export_model

SECTIONS = (
    Section(
        "Options",
        [
            Option(
                "--format",
                "-f",
                dest="target",
                metavar="NAME",
                required=True,
                **one_of(Target),
                help=f"The runtime to write for: {', '.join(Target)}.",
            ),
            Option(
                "--out",
                "-o",
                metavar="FOLDER",
                required=True,
                type=path,
                help="The folder to write into.",
            ),
            options.MODEL,
            Option("--int8", help="Give ONNX integer layers. C, JS and TFLite always have them."),
            Option("--prefix", metavar="NAME", help="Starts every C name. Default: stapes_MODEL."),
            options.FORCE,
        ],
    ),
    options.segment_options()._replace(title="Segments, as the defaults of --format c"),
)


def command(
    *,
    target: str,
    out: Path,
    model: str | None,
    int8: bool,
    prefix: str | None,
    force: bool,
    settings: options.Settings,
) -> None:
    """Write a model as C or JavaScript, or for ONNX, a Silero slot, TFLite or TorchScript.

    stapes export --format c --model tiny --out firmware/vad
    """
    files = export_model(
        model, target, out, int8=int8, prefix=prefix, force=force, settings=settings
    )
    for file in files:
        print(printable(str(file)))
