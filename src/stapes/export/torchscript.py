"""The TorchScript export: the float ONNX graph's twin, and the float state dict beside it."""

import io
import warnings
from functools import partial
from pathlib import Path

import torch

from stapes.export.description import describe
from stapes.export.tensors import State
from stapes.export.torch_operations import TorchOperations
from stapes.export.twin import detect_step, float_layer, interface
from stapes.model import Model
from stapes.model_file import decode
from stapes.model_file.layers import IntegerModel


class Detector(torch.nn.Module):
    """(audio, state) to (probability, next_state), or audio to probability if nothing is kept."""

    def __init__(self, network: IntegerModel) -> None:
        super().__init__()
        self.network = network
        self.state_size = 0

    def forward(
        self, audio: torch.Tensor, state: torch.Tensor | None = None
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        ops = TorchOperations()
        parts = State(ops, state)
        probability: torch.Tensor = detect_step(
            ops, self.network, audio, parts, partial(float_layer, ops)
        )
        self.state_size = parts.size
        return (probability, parts.following()) if parts.size else probability


def export_files(model: Model, weights: Path) -> dict[str, bytes]:
    """Return each file's contents by its path. ``weights`` is copied if it exists."""
    detector = Detector(decode(model.data))
    audio = torch.zeros(1, model.step_samples)
    detector(audio, torch.zeros(1, 1).expand(1, 2**30))  # An endless state, to learn its size.
    example = (audio, torch.zeros(1, detector.state_size)) if detector.state_size else (audio,)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The arrays that become constants of the trace are meant to, and the format was asked for.
        warnings.filterwarnings("ignore", "torch.from_numpy results are registered as constants")
        warnings.filterwarnings("ignore", r".*torch\.jit\..* is deprecated")
        torch.jit.save(torch.jit.trace(detector, example), buffer)  # type: ignore[no-untyped-call]
    file = f"{model.name}.pt"
    files = {file: buffer.getvalue()}
    state_dict = f"{model.name}.safetensors" if weights.exists() else None
    if state_dict:
        files[state_dict] = weights.read_bytes()
    details = {
        "file": file,
        "state_dict": state_dict,
        **interface(detector.network, detector.state_size, "float32"),
        "file_bytes": len(files[file]),
    }
    return files | {f"{file}.json": describe(model, "torchscript", details)}
