"""``stapes train``: run a recipe."""

import os
from pathlib import Path
from typing import Any

from stapes.cli.options import FORCE, SPEECH_LABEL
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError, require

_ONLY_FLOATS = "The recipe does not end with a quantised model, so there are only float weights."


def _folders(flag: str, kind: str) -> Option:
    text = f"A folder of {kind}, in place of the recipe's. Repeatable."
    return Option(flag, metavar="FOLDER", action="append", type=path, help=text)


SECTIONS = (
    Section(
        "Data",
        [
            _folders("--speech", "speech"),
            _folders("--noise", "noise"),
            _folders("--music", "instrumental music"),
            _folders("--rooms", "room impulse responses"),
            _folders("--recordings", "whole recordings"),
            _folders("--wordless", "laughs, coughs and other wordless voices"),
            SPEECH_LABEL,
        ],
    ),
    Section(
        "The run",
        [
            Option(
                "recipes",
                metavar="RECIPE",
                nargs="+",
                help="A recipe's name or TOML file, or several to run in turn.",
            ),
            Option(
                "--output",
                "-o",
                metavar="FOLDER",
                type=path,
                default=Path("runs"),
                help="The folder for the model and its result. Default: runs.",
            ),
            Option("--name", metavar="NAME", help="The model's name. Default: the recipe's."),
            Option("--start", metavar="MODEL", help="The model to start from: a name or a path."),
            Option("--seed", metavar="N", type=number(int, 0), help="In place of the recipe's."),
            Option(
                "--set",
                dest="settings",
                metavar="KEY=VALUE",
                action="append",
                default=[],
                help="Change a setting: `stages.0.steps=500`. Repeatable.",
            ),
            Option(
                "--cache",
                metavar="FOLDER",
                type=path,
                help="The folder for labels and scenes. Default: OUTPUT/cache.",
            ),
            Option(
                "--jobs",
                "-j",
                metavar="N",
                type=number(int, 1),
                help="Processes that prepare data. Default: all cores.",
            ),
            Option(
                "--device",
                metavar="NAME",
                default="auto",
                help="auto, cpu, cuda or cuda:N. Default: auto.",
            ),
            FORCE,
        ],
    ),
)


def command(
    *,
    recipes: list[str],
    speech: list[Path] | None,
    noise: list[Path] | None,
    music: list[Path] | None,
    rooms: list[Path] | None,
    recordings: list[Path] | None,
    wordless: list[Path] | None,
    speech_labels: list[str],
    output: Path,
    name: str | None,
    start: str | None,
    seed: int | None,
    settings: list[str],
    cache: Path | None,
    jobs: int | None,
    device: str,
    force: bool,
) -> None:
    """Train, compress or fine-tune a model from a recipe. Run it again to resume.

    stapes train fine-tune --start tiny --recordings FOLDER
    """
    require("train", "torch", "pydantic", "safetensors")
    from stapes.training.recipe import FOLDER_KEYS, Recipe, find_recipe, load_recipe, parse_override

    folders = zip(FOLDER_KEYS, (speech, noise, music, rooms, recordings, wordless), strict=True)
    given: dict[str, Any] = {f"data.{key}": paths for key, paths in folders} | {
        "seed": seed,
        "start": start,
    }
    given["data.speech_labels"] = speech_labels
    overrides: dict[str, Any] = {
        key: value for key, value in given.items() if value not in (None, [])
    }
    overrides |= dict(map(parse_override, settings))
    files = map(find_recipe, recipes)
    named = {name or file.stem: (file, load_recipe(file, overrides)) for file in files}
    if len(named) < len(recipes):
        raise StapesError("these recipes would write models of the same name")
    if any(stage.kind == "prune" for _, recipe in named.values() for stage in recipe.stages):
        require("train", "torch_pruning", "optuna", "matplotlib")

    from stapes.training.loop.world import join_world
    from stapes.training.pipeline import frontends_sharing, run_recipe
    from stapes.training.prerequisites import prerequisites

    plans: dict[str, Recipe] = {}
    for model, (file, recipe) in named.items():
        for needed, plan in prerequisites(file, recipe, output, overrides).items():
            plans.setdefault(needed, plan)
        plans[model] = recipe
    cache, jobs = cache or output / "cache", jobs or os.cpu_count() or 1
    with join_world(device) as world:
        if earlier := [model for model in plans if model not in named]:
            needy = next(iter(named)) if len(named) == 1 else "this run"
            world.say(f"{needy} needs {' and '.join(earlier)}, which will be trained first")
        for model, plan in plans.items():
            world.wait()
            also = frontends_sharing(plan, plans.values())
            result = run_recipe(
                plan, model, output, cache, jobs=jobs, world=world, force=force, mix_for=also
            )
            if model in named and world.leads:
                if result["bytes"] is None:
                    world.say(_ONLY_FLOATS)
                print(output / f"{model}.{'stapes' if result['bytes'] else 'safetensors'}")
