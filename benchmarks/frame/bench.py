"""What a benchmark is given: where the audio lies, which models to measure, and a cache."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from stapes.errors import StapesError
from stapes.evaluation.detectors.interface import all_models
from stapes.files import atomic_path

ROOT = Path(__file__).resolve().parents[2]

Result = TypeVar("Result")


class Unavailable(StapesError):
    """This machine lacks audio or a tool that a benchmark needs. Its old figures stay."""


@dataclass(frozen=True)
class Bench:
    sets_folder: Path
    corpus_folder: Path
    cache_folder: Path
    chosen_models: Sequence[str] = ()

    @property
    def models(self) -> list[str]:
        """Those of ``--model``, or else the shipped streaming models, the largest first."""
        shipped = (name for name in all_models() if not name.startswith("kilo-"))
        return list(self.chosen_models or shipped)

    def test_set(self, name: str) -> Path:
        """A folder of test audio, such as ``labelled/ten`` or ``noise``."""
        advice = "run python -m benchmarks --fetch, or give --sets"
        return _existing(self.sets_folder / name, advice)

    def corpus(self, name: str) -> Path:
        """``speech``, ``noise``, ``music`` or ``rooms`` of the training corpus."""
        return _existing(self.corpus_folder / name, "give the training corpus with --corpus")

    def cached(self, compute: Callable[[], Result], *key: object) -> Result:
        """An array or a JSON value that does not depend on our models, and is never a time.

        ``key`` holds all that it does depend on: words, versions, arrays, files and folders.
        Tuples come back as lists.
        """
        stem = self.cache_folder / _digest(key)
        array, text = stem.with_suffix(".npy"), stem.with_suffix(".json")
        if not array.exists() and not text.exists():
            result = compute()
            is_array = isinstance(result, np.ndarray)
            self.cache_folder.mkdir(parents=True, exist_ok=True)
            with atomic_path(array if is_array else text, force=True) as path, path.open("wb") as f:
                if is_array:
                    np.save(f, np.asarray(result), allow_pickle=False)
                else:
                    f.write(json.dumps(result).encode())
        return cast(Result, np.load(array) if array.exists() else json.loads(text.read_bytes()))


def _existing(folder: Path, advice: str) -> Path:
    if not folder.is_dir():
        raise Unavailable(f"there is no {folder}; {advice}")
    return folder


def _digest(part: object) -> str:
    if isinstance(part, np.ndarray):
        content = f"{part.dtype}{part.shape}".encode() + part.tobytes()
    elif isinstance(part, Path) and part.is_dir():
        content = _digest([(path.name, path) for path in sorted(part.iterdir())]).encode()
    elif isinstance(part, Path):
        content = part.read_bytes()
    elif isinstance(part, list | tuple):
        content = " ".join(map(_digest, part)).encode()
    else:
        content = json.dumps(part).encode()
    return hashlib.sha256(content).hexdigest()[:32]
