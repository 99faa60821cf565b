"""Choose an export, and write its files."""

import re
from enum import StrEnum
from pathlib import Path

from stapes.errors import StapesError, require
from stapes.files import check_writable, write_file
from stapes.model import Model, load_model, model_path


class Target(StrEnum):
    C = "c"
    ONNX = "onnx"
    TFLITE = "tflite"
    TORCHSCRIPT = "torchscript"


def export_model(
    model: str | Path | None,
    target: Target | str,
    folder: Path | str,
    *,
    int8: bool = False,
    prefix: str | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a shipped model or a model file into ``folder``, and return the paths written.

    >>> export_model("tiny", "onnx", "out", int8=True)

    ``int8`` chooses ONNX's integer layers. ``prefix`` starts every C name, and is ``stapes_`` and
    the model's name by default. If any file is in the way, nothing is written without ``force``.
    """
    target = Target(target)
    if int8 and target is Target.TORCHSCRIPT:
        raise StapesError("TorchScript is float only; for INT8, export onnx, tflite or c")
    if prefix is not None and target not in (Target.C, Target.TFLITE):
        raise StapesError(f"a prefix names C code, and the {target} export has none")
    loaded = load_model(model)
    weights = model_path(model or loaded.name).with_suffix(".safetensors")
    contents = _contents(loaded, weights, target, int8, _prefix(loaded, prefix))
    files = {Path(folder, path): content for path, content in contents.items()}
    if Path(folder).is_dir() and Path(folder).samefile(weights.parent):
        files.pop(Path(folder, weights.name), None)  # It is there already.
    for path in files:
        check_writable(path, force=force)
    for path, content in files.items():
        write_file(path, content, force=force)
    return list(files)


def _prefix(model: Model, chosen: str | None) -> str:
    if chosen is None:
        words = re.findall("[a-z0-9]+", model.name.lower()) or ["custom"]
        return "_".join(["stapes", *words])
    if not re.fullmatch("[a-z][a-z0-9_]*", chosen):
        raise StapesError(
            f"the prefix {chosen!r} must be a lower-case letter, then such letters, digits or _"
        )
    return chosen


def _contents(
    model: Model, weights: Path, target: Target, int8: bool, prefix: str
) -> dict[str, bytes]:
    match target:
        case Target.C:
            from stapes.export import c_library

            return c_library.export_files(model, prefix)
        case Target.ONNX:
            require("export", "onnx")
            from stapes.export import onnx_graph

            return onnx_graph.export_files(model, int8=int8)
        case Target.TFLITE:
            require("export", "flatbuffers", "tflite")
            from stapes.export import tflite_micro

            return tflite_micro.export_files(model, prefix)
        case Target.TORCHSCRIPT:
            require("train", "torch")
            from stapes.export import torchscript

            return torchscript.export_files(model, weights)
