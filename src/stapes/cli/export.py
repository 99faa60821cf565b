"""``stapes export``"""

from pathlib import Path
from typing import Annotated

import typer

from stapes.cli.options import ForceOption, ModelOption
from stapes.export.targets import Target, export_model


def command(
    target: Annotated[
        Target,
        typer.Option("--format", "-f", case_sensitive=False, help="The runtime to write for."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write into.")],
    model: ModelOption = None,
    int8: Annotated[
        bool,
        typer.Option("--int8", help="Give ONNX integer layers. C, JS and TFLite always have them."),
    ] = False,
    prefix: Annotated[
        str | None, typer.Option(help="Starts every C name.", show_default="stapes_MODEL")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a model as C or JavaScript, or for ONNX, a Silero slot, TFLite or TorchScript."""
    for path in export_model(model, target, out, int8=int8, prefix=prefix, force=force):
        print(path)
