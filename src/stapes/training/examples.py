"""Scenes turned into the engine's own features and their targets, cached on disk."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from stapes.corpus.pools import Corpus, load_corpus
from stapes.corpus.scenes import mix_scene
from stapes.corpus.settings import DataSettings, SceneSettings
from stapes.corpus.signals import SCENE_SAMPLES
from stapes.corpus.targets import per_step, soft_target
from stapes.corpus.workers import run_all
from stapes.model import Model
from stapes.model_file.features import engine_features
from stapes.model_file.layers import Frontend

_VERSION = 5
"""Part of the cache key: raise it when the mixing, the targets or their defaults change."""
TEACHER_ONLY = -1
"""The target of a step whose truth is unknown."""
_BATCH_SCENES = 100
_ARRAYS = ("features", "targets", "labels", "negative")


@dataclass(frozen=True)
class Examples:
    """Arrays on disk, with a row for each scene."""

    features: NDArray[np.int8]
    """(scenes, steps, frames, features)"""
    targets: NDArray[np.float16]
    """(scenes, steps): what to learn."""
    labels: NDArray[np.uint8]
    """(scenes, steps): the clean speech's hard labels."""
    negative: NDArray[np.bool_]
    """(scenes,): no speech at all."""


@dataclass(frozen=True)
class _Plan:
    """One side's scenes."""

    corpus: Corpus
    scenes: SceneSettings
    side: int
    count: int

    def key(self, frontend: Frontend) -> str:
        """Each frontend has a folder, so a run finds its own whatever else was mixed with it."""
        settings = self.scenes.model_dump(
            exclude={"count", "validation_count", "miner"}, exclude_defaults=True
        )
        parts = _VERSION, self.corpus.fingerprint(), settings, frontend, self.side, self.count
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _allocate(plan: _Plan, frontend: Frontend, folder: Path) -> None:
    rows = plan.count, SCENE_SAMPLES // frontend.step_samples
    shapes = (*rows, frontend.frames, frontend.features), rows, rows, rows[:1]
    for name, dtype, shape in zip(_ARRAYS, ("i1", "f2", "u1", "?"), shapes, strict=True):
        open_memmap(folder / f"{name}.npy", "w+", np.dtype(dtype), shape).flush()


def _open(folder: Path, mode: Literal["r", "r+"]) -> Examples:
    return Examples(*(np.load(folder / f"{name}.npy", mode) for name in _ARRAYS))


def _fill(plan: _Plan, folders: Mapping[Frontend, Path], first: int) -> None:
    opened = {frontend: _open(folder, "r+") for frontend, folder in folders.items()}
    for row in range(first, min(first + _BATCH_SCENES, plan.count)):
        rng = np.random.default_rng((plan.scenes.seed, plan.side, row))
        scene = mix_scene(plan.corpus, plan.scenes, rng)
        target = soft_target(scene, plan.scenes.targets)
        rehearsed = scene.rehearsed and plan.side == 0
        for frontend, arrays in opened.items():
            arrays.features[row] = engine_features(frontend, scene.samples)
            arrays.targets[row] = TEACHER_ONLY if rehearsed else per_step(target, frontend)
            arrays.labels[row] = per_step(scene.labels, frontend) >= 0.5
            arrays.negative[row] = not (rehearsed or scene.labels.any())
    for folder in folders.values():
        (folder / f"{first}.done").touch()


def _build(
    plan: _Plan, frontends: Collection[Frontend], cache: Path, jobs: int
) -> dict[Frontend, Examples]:
    folders = {frontend: cache / "scenes" / plan.key(frontend) for frontend in frontends}
    batches = range(0, plan.count, _BATCH_SCENES)
    with ExitStack() as locks:
        unfinished, todo = {}, set()
        for frontend, folder in sorted(folders.items(), key=lambda item: item[1]):
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(folder / "lock"))
            missing = {first for first in batches if not (folder / f"{first}.done").exists()}
            if len(missing) == len(batches):
                _allocate(plan, frontend, folder)
            if missing:
                unfinished[frontend] = folder
                todo |= missing
        run_all(partial(_fill, plan, unfinished), sorted(todo), jobs, f"Mixing {plan.count} scenes")
    return {frontend: _open(folder, "r") for frontend, folder in folders.items()}


def cached_corpus(data: DataSettings, cache: Path, jobs: int) -> tuple[Corpus, Corpus]:
    """The training side and the validation side, which one process labels for all."""
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "clips.lock"):
        return load_corpus(data, cache / "clips", jobs)


def held_out_examples(
    corpus: Corpus, scenes: SceneSettings, frontends: Collection[Frontend], cache: Path, jobs: int
) -> dict[Frontend, Examples]:
    """Each frontend's examples from the validation side. Rehearsals count as having no speech."""
    return _build(_Plan(corpus, scenes, 1, scenes.validation_count), frontends, cache, jobs)


def build_examples(
    sides: tuple[Corpus, Corpus],
    scenes: SceneSettings,
    frontends: Collection[Frontend],
    cache: Path,
    jobs: int = 1,
    miner: Model | None = None,
) -> dict[Frontend, tuple[Examples, Examples]]:
    """Each frontend's training and validation examples, from one mix of each scene.

    An interrupted call goes on where it stopped. Only the training side is mined, so that
    validation still tells how common false alarms are.
    """
    train, validation = sides
    plan = _Plan(replace(train, miner=miner), scenes, 0, scenes.count)
    learned = _build(plan, frontends, cache, jobs)
    # A rehearsal with speech has no truth to validate against.
    unrehearsed = scenes.model_copy(update={"rehearsal_share": 0.0})
    held = held_out_examples(validation, unrehearsed, frontends, cache, jobs)
    return {frontend: (learned[frontend], held[frontend]) for frontend in frontends}
