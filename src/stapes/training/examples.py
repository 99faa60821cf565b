"""Scenes turned into the engine's own features and their targets, cached on disk."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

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

_VERSION = 3
"""Part of the cache key: raise it when the mixing or the targets change."""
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
    corpus: Corpus
    scenes: SceneSettings
    frontend: Frontend
    side: int
    count: int

    def key(self) -> str:
        probe = np.random.default_rng(0).integers(-999, 999, 16_000, dtype=np.int16)
        arithmetic = engine_features(self.frontend, probe).tobytes()
        settings = self.scenes.model_dump(exclude={"count", "validation_count", "miner"})
        parts = _VERSION, self.corpus.fingerprint(), settings, self.frontend, self.side, self.count
        return hashlib.sha256(repr(parts).encode() + arithmetic).hexdigest()[:24]


def _allocate(plan: _Plan, folder: Path) -> None:
    frontend = plan.frontend
    rows = plan.count, SCENE_SAMPLES // frontend.step_samples
    shapes = (*rows, frontend.frames, frontend.features), rows, rows, rows[:1]
    for name, dtype, shape in zip(_ARRAYS, ("i1", "f2", "u1", "?"), shapes, strict=True):
        open_memmap(folder / f"{name}.npy", "w+", np.dtype(dtype), shape).flush()


def _fill(plan: _Plan, folder: Path, first: int) -> None:
    arrays = Examples(*(np.load(folder / f"{name}.npy", "r+") for name in _ARRAYS))
    for row in range(first, min(first + _BATCH_SCENES, plan.count)):
        rng = np.random.default_rng((plan.scenes.seed, plan.side, row))
        scene = mix_scene(plan.corpus, plan.scenes, rng)
        arrays.features[row] = engine_features(plan.frontend, scene.samples)
        arrays.targets[row] = per_step(soft_target(scene, plan.scenes.targets), plan.frontend)
        arrays.labels[row] = per_step(scene.scores[:, 2], plan.frontend) >= 0.5
        arrays.negative[row] = not scene.scores[:, 2].any()
    (folder / f"{first}.done").touch()


def _build(plan: _Plan, cache: Path, jobs: int) -> Examples:
    folder = cache / plan.key()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        batches = range(0, plan.count, _BATCH_SCENES)
        todo = [first for first in batches if not (folder / f"{first}.done").exists()]
        if len(todo) == len(batches):
            _allocate(plan, folder)
        run_all(partial(_fill, plan, folder), todo, jobs, f"Mixing {plan.count} scenes")
    return Examples(*(np.load(folder / f"{name}.npy", "r") for name in _ARRAYS))


def build_examples(
    data: DataSettings,
    scenes: SceneSettings,
    frontend: Frontend,
    cache: Path,
    jobs: int = 1,
    miner: Model | None = None,
) -> tuple[Examples, Examples]:
    """The training and validation examples. An interrupted call goes on where it stopped.

    Only the training side is mined, so that validation still tells how common false alarms are.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "clips.lock"):
        train, validation = load_corpus(data, cache / "clips", jobs)
    train = replace(train, miner=miner)
    return (
        _build(_Plan(train, scenes, frontend, 0, scenes.count), cache / "scenes", jobs),
        _build(
            _Plan(validation, scenes, frontend, 1, scenes.validation_count), cache / "scenes", jobs
        ),
    )
