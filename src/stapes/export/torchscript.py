"""The TorchScript export: the float ONNX graph's twin, and the float state dict beside it."""

import io
import warnings
from pathlib import Path

import numpy as np
import torch

from stapes.errors import StapesError
from stapes.export.description import describe
from stapes.export.graph.torch_operations import TorchOperations
from stapes.export.graph.twin import Twin
from stapes.model import Model
from stapes.model_file import decode
from stapes.model_file.weights import load_weights


class TracedTwin(torch.nn.Module):
    """(audio, state) to (probability, next_state), or audio to probability if nothing is kept."""

    def __init__(self, twin: Twin) -> None:
        super().__init__()
        self.twin = twin

    def forward(
        self, audio: torch.Tensor, state: torch.Tensor | None = None
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        probability, next_state = self.twin.run(TorchOperations(), audio, state)
        return (probability, next_state) if self.twin.state_size else probability


def export_files(model: Model, weights: Path) -> dict[str, bytes]:
    """Return each file's contents by its path. ``weights`` is copied if it exists."""
    if weights.exists() and not all(
        np.isfinite(x).all() for x in load_weights(weights).state.values()
    ):
        raise StapesError(f"{weights}: some float weights are NaN or infinite")
    twin = Twin(decode(model.data))
    example = tuple(torch.zeros(1, size) for size in (model.step_samples, twin.state_size) if size)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The arrays that become constants of the trace are meant to, and the format was asked for.
        warnings.filterwarnings("ignore", "torch.from_numpy results are registered as constants")
        warnings.filterwarnings("ignore", r".*torch\.jit\..* is deprecated")
        module = torch.jit.trace(TracedTwin(twin), example, check_trace=False)  # type: ignore[no-untyped-call]
        torch.jit.save(module, buffer)
    file = f"{model.name}.pt"
    files = {file: buffer.getvalue()}
    state_dict = f"{model.name}.safetensors" if weights.exists() else None
    if state_dict:
        files[state_dict] = weights.read_bytes()
    details = {
        "file": file,
        "state_dict": state_dict,
        **twin.interface("float32"),
        "file_bytes": len(files[file]),
    }
    return files | {f"{file}.json": describe(model, "torchscript", details)}
