"""Choose an export, and write its files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Any

from stapes.errors import StapesError, require
from stapes.files import check_writable, write_file
from stapes.model import Model, load_model, model_path


@dataclass(frozen=True)
class _Writer:
    """A module of this package. Its ``export_files`` takes the model, and ``options`` by name."""

    module: str
    options: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The extra to install, then the modules that it brings."""
    integer: bool = False
    """Whether its layers are always integer ones."""


_WRITERS = {
    "c": _Writer("c_library", ("prefix", "settings"), integer=True),
    "js": _Writer("javascript", integer=True),
    "onnx": _Writer("onnx_graph", ("int8",), ("export", "onnx")),
    "silero-onnx": _Writer("silero_slot", (), ("export", "onnx")),
    "tflite": _Writer("tflite_micro", ("prefix",), ("export", "flatbuffers", "tflite"), True),
    "torchscript": _Writer("torchscript", ("weights",), ("train", "torch", "safetensors")),
}

Target = StrEnum("Target", {name.upper().replace("-", "_"): name for name in _WRITERS})  # type: ignore[misc]


def export_model(
    model: str | Path | None,
    target: Target | str,
    folder: Path | str,
    *,
    int8: bool = False,
    prefix: str | None = None,
    force: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write a shipped model or a model file into ``folder``, and return the paths written.

    >>> export_model("tiny", "onnx", "out", int8=True)

    ``int8`` chooses ONNX's integer layers. ``prefix`` starts every C name, and is ``stapes_`` and
    the model's name by default. ``settings`` are keywords of ``stapes.detect``, and become the C
    export's defaults. If any file is in the way, nothing is written without ``force``.
    """
    if target not in _WRITERS:
        raise StapesError(f"'{target}' is no export format ({', '.join(_WRITERS)})")
    writer = _WRITERS[target]
    if int8 and not (writer.integer or "int8" in writer.options):
        raise StapesError(f"the {target} export is float only; for INT8, export onnx, tflite or c")
    if prefix is not None and "prefix" not in writer.options:
        raise StapesError(f"a prefix names C code, and the {target} export has none")
    if settings and "settings" not in writer.options:
        raise StapesError(
            f"only the c export stores settings ({', '.join(settings)}); "
            f"with {target}, your program chooses them"
        )
    loaded = load_model(model)
    weights = model_path(model or loaded.name).with_suffix(".safetensors")
    options = {
        "int8": int8,
        "prefix": _prefix(loaded, prefix),
        "weights": weights,
        "settings": settings or {},
    }
    if writer.needs:
        require(*writer.needs)
    module = import_module(f"stapes.export.{writer.module}")
    contents = module.export_files(loaded, **{name: options[name] for name in writer.options})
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
