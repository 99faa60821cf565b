"""Saving a training loop part way, as safetensors, so that it resumes exactly."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor
from torch.optim import Optimizer

from stapes.errors import StapesError
from stapes.files import write_file

FORMAT_VERSION = 1


def save_checkpoint(
    path: Path, values: dict[str, Tensor], optimiser: Optimizer, progress: dict[str, Any]
) -> None:
    """``values`` holds every tensor that the loop changes, apart from the optimiser's."""
    tensors = dict(values)
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    metadata = {"version": str(FORMAT_VERSION), "progress": json.dumps(progress)}
    write_file(path, safetensors.torch.save(tensors, metadata), force=True)


def load_checkpoint(path: Path, values: dict[str, Tensor], optimiser: Optimizer) -> dict[str, Any]:
    """Fill ``values`` and the optimiser in place, and return the saved progress."""
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            metadata = file.metadata()
            if int(metadata["version"]) > FORMAT_VERSION:
                raise StapesError(
                    f"{path}: checkpoint format {metadata['version']} is newer than this release"
                    f" reads ({FORMAT_VERSION}); upgrade stapes"
                )
            for name, value in values.items():
                value.copy_(file.get_tensor(name))
            for name in set(file.keys()) - set(values):
                _, index, key = name.split(".")
                state[int(index)][key] = file.get_tensor(name).clone()
    except safetensors.SafetensorError as error:
        raise StapesError(f"{path} is damaged ({error}); delete it to redo this stage") from error
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
    progress: dict[str, Any] = json.loads(metadata["progress"])
    return progress
