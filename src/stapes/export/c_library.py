"""The C export: one folder that is a CMake, Arduino, PlatformIO, ESP-IDF and Zephyr library."""

import re
from collections.abc import Mapping
from typing import Any

from stapes import _engine
from stapes.export.c_sources import (
    c_array,
    engine_files,
    rename,
    render,
    source_paths,
    template_files,
)
from stapes.export.description import describe
from stapes.model import Model
from stapes.model_file import decode
from stapes.model_file.layers import EVIDENCE_ONE, SAMPLE_RATE, Layer
from stapes.settings import DEFAULT_SETTINGS, SegmenterSettings
from stapes.stream import Stream

_DEFAULTS = "src/stapes_defaults.h"
_FEATURE_BYTES = {"GATE": _engine.GATE_BYTES, "SLEEP": _engine.SLEEP_BYTES}


def export_files(
    model: Model, prefix: str, settings: Mapping[str, Any] | None = None
) -> dict[str, bytes]:
    """Return each file's contents by its path. ``settings`` become the library's defaults."""
    chosen = DEFAULT_SETTINGS.changed(settings or {})
    Stream(model, SAMPLE_RATE, **vars(chosen))  # It refuses what this model cannot do.
    wanted = {"GATE": model.family == "streaming", "SLEEP": chosen.sleep}
    features = [name for name in wanted if wanted[name]]
    state_bytes = model.state_bytes - sum(_FEATURE_BYTES[n] for n in wanted if not wanted[n])
    network = decode(model.data)
    files = engine_files(network, features) | template_files("c")
    files[_DEFAULTS] = _with_defaults(files[_DEFAULTS], chosen, model.step_samples)
    sources = source_paths(files, prefix)
    frontend = network.frontend
    identity = rename(f"STAPES_{frontend.name.upper()}", prefix)
    sizes = frontend.bands, frontend.step_samples, frontend.context_samples
    values = {
        **chosen.packed(model.step_samples)._asdict(),
        **{name: None if value is None else float(value) for name, value in vars(chosen).items()},
        "sleep": bool(chosen.sleep),
        "has_gate": wanted["GATE"],
        "frontend": ", ".join(map(str, [identity, *sizes])),
        "layers": len(network.layers),
        "causal": int(network.causal),
        "takes_8khz": int(frontend.name == "frugal"),
        "settled_steps": network.settled_steps,
        "second_look_steps": network.second_look_steps,
        "second_look_weight": network.second_look_weight,
        "model_evidence": round(network.min_evidence * EVIDENCE_ONE),
        "step_samples": model.step_samples,
        "state_bytes": state_bytes,
        "model_bytes": len(model.data),
        "model_array": c_array(model.data),
        "sources": "\n".join(f"    {source}" for source in sources),
    }
    details = {
        "prefix": prefix,
        "header": f"src/{prefix}_vad.h",
        "sources": sources,
        "inputs": [{"name": "samples", "dtype": "int16", "scale": 2**-15}],
        "outputs": [{"name": "probability", "dtype": "uint16", "scale": 2**-16}],
        "state_bytes": state_bytes,
        "weight_bytes": sum(map(_weight_bytes, network.layers)),
        "file_bytes": len(model.data),
    }
    return render(files, prefix, values) | {f"{prefix}.json": describe(model, "c", details)}


def _with_defaults(header: str, settings: SegmenterSettings, step_samples: int) -> str:
    fields: dict[str, object] = settings.packed(step_samples)._asdict()
    for name in ("end_threshold", "min_evidence"):
        if getattr(settings, name) is None:
            fields[name] = "STAPES_AUTO"
    return re.sub(
        r"(#define STAPES_DEFAULT_(\w+)) \w+",
        lambda line: f"{line[1]} {fields[line[2].lower()]}",
        header,
    )


def _weight_bytes(layer: Layer) -> int:
    bits = layer.weights.size * layer.bits
    if layer.skip_weights is not None:
        bits += layer.skip_weights.size * (layer.bits if layer.skip_weights.ndim == 2 else 8)
    return (bits + 7) // 8 + layer.bias.nbytes
