"""The engine's C sources and our templates, trimmed to one model and renamed for it.

Every external symbol, type, macro and file of the engine starts with ``stapes`` or ``STAPES``. An
export puts its own prefix there, so that any number of exports link into one firmware.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from stapes import __version__
from stapes.export.runtime_sources import runtime_folder
from stapes.model_file.layers import IntegerModel

_TEMPLATES = Path(__file__).with_name("templates")
_PREFIX = re.compile(r"(?<![A-Za-z0-9])(stapes|STAPES)(?=_|\.h\b)")
# Each switch in stapes_config.h, and how the names of the files that it needs begin.
_OPTIONAL_FILES = {
    "STREAMING": ("stapes_streaming",),
    "WINDOW": ("stapes_window",),
    "FRUGAL": ("stapes_frugal",),
    "CAUSAL": ("stapes_network_causal",),
    "CENTRED": ("stapes_network_centred",),
    "INT4": ("stapes_int4",),
    "DENSE": (),
    "GATE": ("stapes_gate",),
    "SLEEP": ("stapes_sleep",),
    "HOST_SIMD": ("stapes_avx2", "stapes_neon", "stapes_wasm"),
}


def engine_files(model: IntegerModel, features: Iterable[str] = ()) -> dict[str, str]:
    """The sources that ``model`` needs on a microcontroller, by their paths in an export.

    ``features`` are more switches to leave on, such as ``SLEEP``.
    """
    runtime = runtime_folder()
    needed = {model.frontend.name.upper(), *(f"INT{layer.bits}" for layer in model.layers)}
    needed.update(["CAUSAL" if model.causal else "CENTRED", *features])
    if any(each.skip_weights is not None and each.skip_weights.ndim == 2 for each in model.layers):
        needed.add("DENSE")
    unneeded = [switch for switch in _OPTIONAL_FILES if switch not in needed]
    left_out = tuple(start for switch in unneeded for start in _OPTIONAL_FILES[switch])
    if model.frontend.name == "window":
        left_out += ("stapes_cues",)
    files = {
        f"src/{path.name}": path.read_text(encoding="utf-8")
        for path in sorted([*runtime.glob("include/*.h"), *runtime.glob("src/*.[ch]")])
        if not path.name.startswith(left_out)
    }
    files["src/stapes_LICENSE.txt"] = (_TEMPLATES / "LICENSE").read_text(encoding="utf-8")
    switches = rf"(#define STAPES_WITH_(?:{'|'.join(unneeded)})) 1"
    files["src/stapes_config.h"] = re.sub(switches, r"\1 0", files["src/stapes_config.h"])
    files["src/stapes.h"] = re.sub(
        r"(?<=#define STAPES_MAX_SETTLED_STEPS )\d+",
        str(model.settled_steps),
        files["src/stapes.h"],
    )
    return files


def template_files(target: str) -> dict[str, str]:
    """The files under ``templates/target``, by their paths in an export.

    Templates of Python files end in ``.py.in``, so that no tool takes them for our modules.
    """
    folder = _TEMPLATES / target
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix().removesuffix(".in"): path.read_text(encoding="utf-8")
        for path in paths
    }


def rename(text: str, prefix: str) -> str:
    """Put ``prefix`` in place of the engine's own."""
    return _PREFIX.sub(lambda match: prefix if match[0].islower() else prefix.upper(), text)


def render(files: Mapping[str, str], prefix: str, values: Mapping[str, object]) -> dict[str, bytes]:
    """Rename ``files``, and fill in each ``@key@``. ``prefix`` and ``version`` are always keys."""
    values = {"prefix": prefix, "version": __version__, **values}
    placeholder = re.compile(f"@({'|'.join(values)})@")
    return {
        rename(path, prefix): placeholder.sub(
            lambda key: str(values[key[1]]), rename(text, prefix)
        ).encode()
        for path, text in files.items()
    }


def c_array(data: bytes) -> str:
    """The lines of an initialiser for an array of bytes."""
    rows = (data[start : start + 16] for start in range(0, len(data), 16))
    return "\n".join("    " + " ".join(f"0x{byte:02x}," for byte in row) for row in rows)


def source_paths(files: Iterable[str], prefix: str) -> list[str]:
    """The renamed paths of the files that a user compiles."""
    return [rename(path, prefix) for path in sorted(files) if re.fullmatch(r"src/.*\.c", path)]
