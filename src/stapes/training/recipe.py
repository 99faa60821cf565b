"""Recipes: TOML files that name the data, the network and the stages.

recipe = load_recipe(Path("recipes/tiny.toml"), {"seed": 1, "data.speech": ["speech/"]})
"""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationError, model_validator

from stapes.corpus.settings import DataSettings, SceneSettings, Table
from stapes.errors import StapesError
from stapes.training.settings import NetworkSettings, Stage, StreamingNetwork, training_of

FORMAT_VERSION = 2
FOLDER_KEYS = ("speech", "noise", "music", "rooms", "recordings", "wordless")

_VERSION_1_DEFAULTS: dict[str, dict[str, Any]] = {
    "data": {"trust_categories": False},
    "scenes": {"murmur_share": 0.5, "loud_share": 0.18}
    | {
        f"{kind}_share": 0.0
        for kind in ("distant", "whisper", "shout", "high_voice", "codec", "hard", "lookalike")
    },
}
"""What a recipe of format 1 means by the keys that it leaves out."""


class Recipe(Table):
    """Either ``network`` describes a new network, or ``start`` names a trained one."""

    version: Literal[2]
    seed: NonNegativeInt = 0
    bfloat16: bool = False
    fused: bool = False
    start: str | None = None
    network: NetworkSettings | None = None
    data: DataSettings
    scenes: SceneSettings = SceneSettings.model_validate({})
    stages: Annotated[list[Stage], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.start is None) == (self.network is None):
            raise ValueError("give either a [network] table or a start model")
        if self.fused and self.bfloat16:
            raise ValueError("fused training is float32: give fused or bfloat16, not both")
        if self.scenes.rehearsal_share and not all(
            training.teacher_weight
            and training.targets == "soft"
            and not getattr(stage, "angle", 0)
            for stage in self.stages
            if (training := training_of(stage))
        ):
            raise ValueError(
                "rehearsal scenes have no labels, so every stage that trains needs a"
                " teacher_weight, soft targets and no angle"
            )
        hears_ahead = isinstance(self.network, StreamingNetwork) and not self.network.causal
        if hears_ahead and any(stage.kind == "quantise" for stage in self.stages):
            raise ValueError("a network with causal = false cannot be quantised for the engine")
        return self

    def portable(self) -> dict[str, Any]:
        """The settings as JSON, with each data folder cut down to its name."""
        settings = self.model_dump(mode="json", exclude_none=True)
        for key in FOLDER_KEYS:
            settings["data"][key] = [path.name for path in getattr(self.data, key)]
        return settings


def recipe_folder() -> Path:
    """The recipes that come with Stapes: a checkout's, else the wheel's copy."""
    package = Path(__file__).resolve().parents[1]
    return package / "recipes" if (package / "recipes").is_dir() else package.parents[1] / "recipes"


def find_recipe(recipe: str) -> Path:
    """The file for a shipped recipe's name, or for a path. A name wins; ``./tiny`` is a path."""
    shipped = {path.stem: path for path in sorted(recipe_folder().glob("*.toml"))}
    path = shipped.get(recipe.lower()) or Path(recipe).expanduser()
    if not path.is_file():
        raise StapesError(
            f"'{recipe}' is neither a recipe file nor a shipped recipe ({', '.join(shipped)})"
        )
    return path


def load_recipe(path: Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a recipe, whose own paths are relative to its folder.

    ``overrides`` maps dotted keys such as ``stages.0.steps`` to values. None removes a key.
    """
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise StapesError(f"{path} is not UTF-8 text, which TOML must be") from error
    except tomllib.TOMLDecodeError as error:
        raise StapesError(f"{path} is not valid TOML: {error}") from error
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StapesError(
            f"{path}: recipe format {version} is newer than this release reads"
            f" ({FORMAT_VERSION}); upgrade stapes"
        )
    document.setdefault("data", {})
    _anchor_paths(document, path.parent)
    for key, value in (overrides or {}).items():
        _override(document, key, value)
    if document.get("version") == 1:
        _migrate(document)
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise StapesError(f"{path}: {problems}") from error


def _migrate(document: dict[str, Any]) -> None:
    document["version"] = 2
    for name, defaults in _VERSION_1_DEFAULTS.items():
        if isinstance(table := document.get(name, {}), dict):
            document[name] = defaults | table


def parse_override(text: str) -> tuple[str, Any]:
    """Split ``KEY=VALUE``. The value is TOML, or else plain text, or nothing to remove the key."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise StapesError(f"{text!r} is not KEY=VALUE, such as stages.0.steps=500")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value or None


def names_a_file(model: str) -> bool:
    """Whether a start, teacher or miner is a path, and not the name of a model."""
    return model.endswith((".stapes", ".safetensors"))


def _anchor_paths(node: Any, folder: Path, key: str = "") -> Any:
    if isinstance(node, dict):
        for name, value in node.items():
            if name in FOLDER_KEYS and key == "data":
                paths = value if isinstance(value, list) else [value]
                node[name] = [_anchor_paths(path, folder, "folder") for path in paths]
            else:
                node[name] = _anchor_paths(value, folder, name)
    elif isinstance(node, list):
        return [_anchor_paths(value, folder) for value in node]
    elif isinstance(node, str) and (
        key == "folder"
        or (key in ("start", "teacher", "miner") and names_a_file(node))
        or (key == "storage" and "://" not in node)
    ):
        return str(folder / Path(node).expanduser())
    return node


def _override(document: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    node: Any = document
    try:
        for part in parents:
            node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
        place: Any = int(last) if isinstance(node, list) else last
        if value is not None:
            node[place] = value
        elif isinstance(node, list) or place in node:
            del node[place]
    except (ValueError, IndexError, TypeError, AttributeError) as error:
        raise StapesError(f"the recipe has no place for {key}") from error


def _describe(problem: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "unknown setting"
    return f"{place}: {message}" if place else str(message)
