"""The TFLite export: the integer network, with the engine's C frontend beside it."""

import re

from stapes.export.c_sources import (
    c_array,
    engine_files,
    rename,
    render,
    source_paths,
    template_files,
)
from stapes.export.description import describe
from stapes.export.graph.tflite_arena import arena_bytes
from stapes.export.graph.tflite_file import Tensor, serialise
from stapes.export.graph.tflite_network import build_graph
from stapes.model import Model
from stapes.model_file import decode
from stapes.model_file.features import frontend_bytes

# The engine's files whose work the interpreter does, and those that only they use.
_NETWORK_FILES = re.compile("detector|scorer|gate|sleep|model|network|causal|centred|layer|int4")


def export_files(model: Model, prefix: str) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    network = decode(model.data)
    frontend = network.frontend
    graph = build_graph(network)
    data = serialise(graph)
    files = template_files("tflite") | {
        path: text
        for path, text in engine_files(network).items()
        if not _NETWORK_FILES.search(path)
    }
    sizes = {
        "feature_bytes": graph.inputs[0].size,
        "frontend_bytes": frontend_bytes(frontend),
        "arena_bytes": arena_bytes(graph),
    }
    values = sizes | {
        "family": rename(f"STAPES_{frontend.name.upper()}", prefix),
        "bands": frontend.bands,
        "step_samples": frontend.step_samples,
        "context_samples": frontend.context_samples,
        "model_bytes": len(data),
        "model_array": c_array(data),
    }
    states = [
        _port(state) | {"initial": state.zero_point, "fed_from": following.name}
        for state, following in zip(graph.inputs[1:], graph.outputs[1:], strict=True)
    ]
    file = f"{model.name}.tflite"
    details = {
        "file": file,
        "prefix": prefix,
        "header": f"src/{prefix}_tflite.h",
        "sources": source_paths(files, prefix),
        "inputs": [_port(graph.inputs[0]), *states],
        "outputs": [_port(tensor) for tensor in graph.outputs],
        "zero_features_are_silence": frontend.name == "window",
        "operators": graph.operator_names,
        **sizes,
        "weight_bytes": sum(
            t.data.nbytes for t in graph.tensors if t.data is not None and t.scales
        ),
        "file_bytes": len(data),
    }
    return render(files, prefix, values) | {
        file: data,
        f"{file}.json": describe(model, "tflite", details),
    }


def _port(tensor: Tensor) -> dict[str, object]:
    return {
        "name": tensor.name,
        "dtype": "int8",
        "shape": tensor.shape,
        "scale": tensor.scales[0],
        "zero_point": tensor.zero_point,
    }
