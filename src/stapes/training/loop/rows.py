"""Examples as the rows that networks train on: whole scenes, or single windows."""

import hashlib
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stapes.model_file.layers import Frontend
from stapes.training.examples import Examples
from stapes.training.network.modules import Scoring

_FRAMES_AT_ONCE = {"cpu": 1 << 14, "cuda": 1 << 18}
_SAMPLE_FRAMES = 1 << 16
_RESIDENT_SHARE = 0.25
"""Rows move to a GPU whole if they need less than this share of its free memory."""

Array = NDArray[Any]


class Batch(NamedTuple):
    """What one step of training learns from."""

    features: Tensor
    """(rows, time, features)"""
    targets: Tensor
    """(rows, steps)"""
    negative: Tensor
    """(rows, 1): 1 for a scene with no speech."""
    teacher: Tensor | None = None
    """(rows, steps, outputs): its aligned logits."""


@dataclass(eq=False)
class Rows:
    """The arrays stay on disk, so memory does not grow with the corpus."""

    features: Array
    targets: Array
    labels: Array
    negative: Array
    scene_steps: int = 0
    """Steps in a scene, while the rows still make up whole scenes."""
    _resident: dict[torch.device, Tensor] = field(default_factory=dict)

    @classmethod
    def from_examples(cls, examples: Examples, frontend: Frontend) -> "Rows":
        """A streaming row is a scene, and a window row is one step of a scene."""
        steps = examples.targets.shape[1]
        decisions = steps if frontend.family == "streaming" else 1
        return cls(
            examples.features.reshape(-1, decisions * frontend.frames, frontend.features),
            examples.targets.reshape(-1, decisions),
            examples.labels.reshape(-1, decisions),
            np.repeat(examples.negative, steps // decisions)[:, None],
            steps,
        )

    def __len__(self) -> int:
        return len(self.features)

    def subset(self, chosen: Array) -> "Rows":
        """A copy, in memory, of the rows where ``chosen`` is true."""
        arrays = self.features, self.targets, self.labels, self.negative
        features, targets, labels, negative = (array[chosen] for array in arrays)
        return Rows(features, targets, labels, negative)

    @cached_property
    def digest(self) -> str:
        """Tells sets of examples apart, by all their targets and a sample of their features."""
        digest = hashlib.sha256(np.ascontiguousarray(self.targets).data)
        digest.update(self.sample().numpy().tobytes())
        return digest.hexdigest()[:16]

    def sample(self) -> Tensor:
        """The features of evenly spaced rows, on the CPU, for measuring ranges and statistics."""
        count = min(len(self), max(2, _SAMPLE_FRAMES // self.features.shape[1]))
        return torch.tensor(self.features[np.linspace(0, len(self) - 1, count).astype(np.int64)])

    def resident(self, device: torch.device) -> Tensor | None:
        """All the features on ``device``, if it is a GPU with room for them."""
        if device.type == "cuda" and device not in self._resident:
            if self.features.nbytes > torch.cuda.mem_get_info(device)[0] * _RESIDENT_SHARE:
                return None
            copy = torch.empty(self.features.shape, dtype=torch.int8, device=device)
            for part in self._parts(device):
                copy[part] = torch.tensor(self.features[part], device=device)
            self._resident[device] = copy
        return self._resident.get(device)

    def _parts(self, device: torch.device) -> list[slice]:
        size = max(1, _FRAMES_AT_ONCE[device.type] // self.features.shape[1])
        return [slice(start, start + size) for start in range(0, len(self), size)]

    @torch.no_grad()
    def logits(self, network: Scoring, device: torch.device) -> NDArray[np.float32]:
        """The network's aligned outputs for every row, backed by a temporary file."""
        network.to(device).eval()
        resident = self.resident(device)
        shape = (*self.targets.shape, len(network.delays))
        with tempfile.TemporaryFile() as file:
            logits = np.memmap(file, np.float32, "w+", shape=shape)
        for part in self._parts(device):
            features = torch.tensor(self.features[part]) if resident is None else resident[part]
            logits[part] = network.aligned(features.to(device)).cpu().numpy()
        return np.asarray(logits)

    def batches(
        self, indices: NDArray[np.int64], hard: bool, teacher: Array | None, device: torch.device
    ) -> "list[Batch]":
        """One batch for each row of ``indices``, sent to the device together."""

        def gather(array: Array) -> Tensor:
            return torch.from_numpy(np.asarray(array[indices])).to(device)

        resident = self.resident(device)
        if resident is None:
            features = gather(self.features)
        else:
            features = resident[torch.from_numpy(indices).to(device)]
        columns = [features, gather(self.labels if hard else self.targets).float()]
        columns.append(gather(self.negative).float())
        if teacher is not None:
            columns.append(gather(teacher))
        return [Batch(*values) for values in zip(*columns, strict=True)]
