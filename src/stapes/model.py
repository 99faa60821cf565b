"""Loading model files."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.layers import EVIDENCE_ONE, FRONTENDS, Family, Frontend

MODEL_FOLDER = Path(__file__).parent / "models"
MODEL_SUFFIX = ".stapes"
DEFAULT_MODEL = "base"
"""The most accurate shipped streaming model."""


@dataclass(frozen=True)
class Model:
    """A checked model file. It is immutable, so any number of streams and threads may share it.

    >>> Model("mine", Path("mine.stapes").read_bytes()).parameters
    """

    name: str
    data: bytes = field(repr=False)
    family: Family = field(init=False)
    frontend: Frontend = field(init=False)
    step_samples: int = field(init=False)
    settled_steps: int = field(init=False)
    """How many steps late the settled probability is. At 0, the live one serves as both."""
    second_look_steps: int = field(init=False)
    """How many steps late the second look is, or 0 if there is none."""
    second_look_weight: int = field(init=False)
    min_evidence: float = field(init=False)
    """The default of that setting, with this model."""
    causal: bool = field(init=False)
    parameters: int = field(init=False)
    macs_per_step: int = field(init=False)
    state_bytes: int = field(init=False)
    """The RAM that one detector needs in C."""
    handle: Any = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        handle, (identity, bands, step, context, causal, evidence, *sizes) = _engine.load(self.data)
        frontend = Frontend(FRONTENDS[identity], bands, step, context)
        timing = ("settled_steps", "second_look_steps", "second_look_weight")
        names = (*timing, "parameters", "macs_per_step", "state_bytes")
        vars(self).update(
            zip(names, sizes, strict=True),
            family=frontend.family,
            frontend=frontend,
            step_samples=step,
            causal=bool(causal),
            min_evidence=evidence / EVIDENCE_ONE,
            handle=handle,
        )

    @property
    def lag_steps(self) -> int:
        """From a settled probability to the same step's second look, or 0 if there is none."""
        return self.second_look_steps and self.second_look_steps - self.settled_steps

    def __reduce__(self) -> tuple[type, tuple[str, bytes]]:
        return Model, (self.name, self.data)


ModelChoice = str | os.PathLike[str] | Model | None


def shipped_models() -> list[str]:
    """The names of the models in the package."""
    return sorted(path.stem for path in MODEL_FOLDER.glob(f"*{MODEL_SUFFIX}"))


def model_path(model: str | os.PathLike[str]) -> Path:
    """The file for a shipped model's name, or for a path. A name wins; ``./tiny`` is a path."""
    if isinstance(model, str) and model.lower() in shipped_models():
        return MODEL_FOLDER / f"{model.lower()}{MODEL_SUFFIX}"
    path = Path(model).expanduser()
    if not path.is_file():
        raise StapesError(
            f"'{model}' is neither a model file nor a shipped model ({', '.join(shipped_models())})"
        )
    return path


_shipped: dict[str, Model] = {}


def load_model(model: ModelChoice = None) -> Model:
    """Load by name or path. None gives the default, and a loaded model is passed through."""
    if isinstance(model, Model):
        return model
    if model is None:
        model = DEFAULT_MODEL
    if isinstance(model, str) and model in _shipped:
        return _shipped[model]
    path = model_path(model)
    with path.open("rb") as file:
        data = file.read(_engine.MAX_MODEL_BYTES + 1)
    try:
        loaded = Model(path.stem, data)
    except StapesError as error:
        raise StapesError(f"{path}: {error}") from None
    if path.parent == MODEL_FOLDER:
        _shipped[loaded.name] = loaded
    return loaded
