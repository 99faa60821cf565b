"""The training loop, shared by every stage that trains.

Batches and learning rates are functions of the seed and the step alone, so a run that resumes from
a checkpoint ends exactly where an unbroken one does.
"""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import nn

from stapes.errors import StapesError
from stapes.training.loop.checkpoint import load_checkpoint, save_checkpoint
from stapes.training.loop.objectives import Objective
from stapes.training.loop.rows import Array, Rows
from stapes.training.loop.soap import Soap
from stapes.training.loop.world import World
from stapes.training.settings import Training

CHECKPOINT_SECONDS = 20.0
_CHUNK_STEPS = 25
"""Steps between visits to the host. Nothing within a chunk waits for a GPU."""
_WARM_UP = 0.15


def fit(
    objective: Objective,
    rows: Rows,
    seed: int,
    world: World,
    teacher: Array | None = None,
    checkpoint: Path | None = None,
    validate: Callable[[], dict[str, float]] | None = None,
    reports: int = 5,
) -> list[dict[str, float]]:
    """Train ``objective.network`` in place, and return the reports made along the way."""
    settings, device = objective.settings, world.device
    steps = settings.total_steps(len(rows))
    if settings.batch % world.size:
        raise StapesError(
            f"a batch of {settings.batch} does not divide among {world.size} processes"
        )
    objective.to(device)
    optimiser = _make_optimiser(objective, settings)
    live = {name: v for name, v in objective.state_dict().items() if v.is_floating_point()}
    averaged = {f"average.{name}": value.clone() for name, value in live.items()}
    first_averaged = steps - round(steps * settings.average_share)
    progress: dict[str, Any] = {"step": 0, "history": []}
    if checkpoint and checkpoint.exists():
        progress = load_checkpoint(checkpoint, live | averaged, optimiser)
        world.say(f"  resuming at step {progress['step']} of {steps}")
    learner = nn.parallel.DistributedDataParallel(objective) if world.size > 1 else objective

    saved_at = time.monotonic()
    hidden = not (validate and world.leads and sys.stderr.isatty())
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("  training", total=steps, completed=progress["step"])
        for start in range(progress["step"], steps, _CHUNK_STEPS):
            end = min(start + _CHUNK_STEPS, steps)
            random = np.random.default_rng([seed, start])
            drawn = random.integers(len(rows), size=(end - start, settings.batch))
            mine = np.sort(drawn[:, world.rank :: world.size])
            batches = rows.batches(mine, settings.targets == "hard", teacher, device)
            objective.train(not settings.freeze_norms)  # only batch norm heeds the mode
            total = torch.zeros((), device=device)
            for step, batch in enumerate(batches, start):
                optimiser.zero_grad()
                with torch.autocast(device.type, torch.bfloat16, world.bfloat16):
                    batch_loss = learner(batch)
                batch_loss.backward()
                total += batch_loss.detach()
                for group in optimiser.param_groups:
                    group["lr"] = learning_rate(settings, step, steps)
                optimiser.step()
                if step >= first_averaged:
                    weight = 1 / (step - first_averaged + 1)
                    torch._foreach_lerp_(list(averaged.values()), list(live.values()), weight)
            loss = total.item() / len(batches)
            if not math.isfinite(loss):
                raise StapesError(f"training diverged by step {end}; lower the learning_rate")
            bar.update(task, completed=end)
            progress["step"] = end
            if validate and end * reports // steps > start * reports // steps:
                scores = validate()
                progress["history"].append({"step": end, "training_loss": loss, **scores})
                world.say(
                    f"  step {end}/{steps}: loss {loss:.4f}, validation loss {scores['loss']:.4f},"
                    f" AUC {scores['auc']:.4f}"
                )
            if checkpoint and world.leads and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, live | averaged, optimiser, progress)
                saved_at = time.monotonic()
    if first_averaged < steps:
        for value, average in zip(live.values(), averaged.values(), strict=True):
            value.copy_(average)
    objective.eval()
    return list(progress["history"])


def learning_rate(settings: Training, step: int, steps: int) -> float:
    """SGD rises and falls in a triangle. The others warm up and fall along a cosine."""
    phase = (step + 0.5) / steps * settings.cycles % 1
    if settings.optimiser == "sgd":
        height = 1 - abs(2 * phase - 1)
    elif phase < _WARM_UP:
        height = phase / _WARM_UP
    else:
        height = (1 + math.cos(math.pi * (phase - _WARM_UP) / (1 - _WARM_UP))) / 2
    return settings.learning_rate * height


def _make_optimiser(objective: Objective, settings: Training) -> torch.optim.Optimizer:
    """Only float kernels decay. An integer model's weights must keep filling their range."""
    trained = [value for value in objective.parameters() if value.requires_grad]
    if settings.optimiser == "soap":
        return Soap(trained, settings.learning_rate, settings.weight_decay)
    kernels = [value for value in trained if value.ndim == 3]
    groups = [{"params": [value for value in trained if value.ndim < 3], "weight_decay": 0.0}]
    if kernels:
        groups.append({"params": kernels, "weight_decay": settings.weight_decay})
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, momentum=0.9, nesterov=True)
    return torch.optim.AdamW(groups, settings.learning_rate, betas=(0.9, 0.99), fused=True)
