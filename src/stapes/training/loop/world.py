"""Where training runs: the device, and this process's place among those that torchrun started."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import torch
from torch import distributed

from stapes.errors import StapesError

_LONGEST_WAIT = timedelta(days=2)
"""The others wait while the first process runs a search."""


@dataclass(frozen=True)
class World:
    """Every process trains. Only the first one prints and writes."""

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    rank: int = 0
    size: int = 1
    bfloat16: bool = False
    fused: bool = False

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def say(self, message: str) -> None:
        """Report progress on standard error."""
        if self.leads:
            print(message, file=sys.stderr, flush=True)

    def wait(self) -> None:
        """Return once every process has come this far."""
        if self.size > 1:
            distributed.barrier()


@contextmanager
def join_world(device_name: str = "auto") -> Iterator[World]:
    """``auto`` takes a CUDA GPU if there is one."""
    device = _choose_device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield World(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", None, _LONGEST_WAIT)
    try:
        yield World(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if name in ("auto", "cuda"):
        name = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in present:
        raise StapesError(f"no device {name!r} here; there is {', '.join(['cpu', *present])}")
    return torch.device(name)
