"""The C export: one folder that is a CMake, Arduino, PlatformIO, ESP-IDF and Zephyr library."""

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
from stapes.model_file.layers import EVIDENCE_ONE, Layer
from stapes.segments import SegmenterSettings

_SETTINGS = "start_threshold end_threshold min_speech_samples min_silence_samples pad_samples"


def export_files(
    model: Model, prefix: str, settings: Mapping[str, Any] | None = None
) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    network = decode(model.data)
    files = engine_files(network) | template_files("c")
    sources = source_paths(files, prefix)
    frontend = network.frontend
    identity = rename(f"STAPES_{frontend.name.upper()}", prefix)
    sizes = frontend.bands, frontend.step_samples, frontend.context_samples
    defaults = SegmenterSettings(**settings or {}).packed(model.step_samples)
    values = {
        **dict(zip(_SETTINGS.split(), defaults, strict=False)),
        "frontend": ", ".join(map(str, [identity, *sizes])),
        "layers": len(network.layers),
        "causal": int(network.causal),
        "takes_8khz": int(frontend.name == "frugal"),
        "settled_steps": network.settled_steps,
        "second_look_steps": network.second_look_steps,
        "second_look_weight": network.second_look_weight,
        "model_evidence": round(network.min_evidence * EVIDENCE_ONE),
        "step_samples": model.step_samples,
        "state_bytes": model.state_bytes - _engine.GATE_BYTES,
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
        "state_bytes": model.state_bytes - _engine.GATE_BYTES,
        "weight_bytes": sum(map(_weight_bytes, network.layers)),
        "file_bytes": len(model.data),
    }
    return render(files, prefix, values) | {f"{prefix}.json": describe(model, "c", details)}


def _weight_bytes(layer: Layer) -> int:
    bits = layer.weights.size * layer.bits
    if layer.skip_weights is not None:
        bits += layer.skip_weights.size * (layer.bits if layer.skip_weights.ndim == 2 else 8)
    return (bits + 7) // 8 + layer.bias.nbytes
