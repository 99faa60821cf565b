"""Recipes that must run first, because another starts from their model or is taught by it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stapes.errors import StapesError
from stapes.model import shipped_models
from stapes.training.pipeline import models_read
from stapes.training.recipe import Recipe, load_recipe, names_a_file


def prerequisites(
    path: Path, recipe: Recipe, output: Path, overrides: Mapping[str, Any]
) -> dict[str, Recipe]:
    """The recipes beside ``path`` whose models are needed and not there, in the order to run them.

    They take the overrides of ``[data]``, and the one that does without a compiler.
    """
    shared = {
        key: value
        for key, value in overrides.items()
        if key.split(".")[0] == "data" or (key == "fused" and not value)
    }
    ordered: dict[str, Recipe] = {}

    def visit(needy: Recipe, chain: tuple[str, ...]) -> None:
        for name in models_read(needy):
            beside = path.parent / f"{name}.toml"
            trained = name in shipped_models() or (output / f"{name}.safetensors").exists()
            if trained or name in ordered or names_a_file(name) or not beside.is_file():
                continue
            if name in chain:
                raise StapesError(f"these recipes need one another: {' > '.join((*chain, name))}")
            earlier = load_recipe(beside, shared)
            visit(earlier, (*chain, name))
            ordered[name] = earlier

    visit(recipe, (path.stem,))
    return ordered
