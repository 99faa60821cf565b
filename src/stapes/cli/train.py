"""``stapes train``: run a recipe."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from stapes.cli.options import ForceOption
from stapes.errors import StapesError, require

_ONLY_FLOATS = "The recipe does not end with a quantised model, so there are only float weights."


def _folders(kind: str) -> Any:
    text = f"A folder of {kind}, in place of the recipe's. Repeat for more."
    return typer.Option(help=text, show_default=False, rich_help_panel="Data")


def command(
    recipes: Annotated[
        list[Path],
        typer.Argument(help="A TOML recipe, or several to run in turn.", show_default=False),
    ],
    speech: Annotated[list[Path] | None, _folders("speech")] = None,
    noise: Annotated[list[Path] | None, _folders("noise")] = None,
    music: Annotated[list[Path] | None, _folders("instrumental music")] = None,
    rooms: Annotated[list[Path] | None, _folders("room impulse responses")] = None,
    recordings: Annotated[list[Path] | None, _folders("whole recordings")] = None,
    speech_label: Annotated[
        list[str] | None,
        typer.Option(
            help="A label that means speech in the recordings' label files. Repeat for more.",
            show_default=False,
            rich_help_panel="Data",
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the model and its result.")
    ] = Path("runs"),
    name: Annotated[
        str | None, typer.Option(help="The model's name. The default is the recipe's.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The model to start from: a name or a path.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting: `stages.0.steps=500`."),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(help="The folder for labels and scenes. The default is OUTPUT/cache."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, help="Processes that prepare data. Default: all cores."
        ),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    force: ForceOption = False,
) -> None:
    """Train, compress or fine-tune a model from a recipe. Run it again to resume."""
    require("train", "torch", "pydantic", "safetensors")
    from stapes.training.recipe import FOLDER_KEYS, Recipe, load_recipe, parse_override

    folders = zip(FOLDER_KEYS, (speech, noise, music, rooms, recordings), strict=True)
    given: dict[str, Any] = {f"data.{key}": paths for key, paths in folders} | {
        "seed": seed,
        "start": start,
    }
    given["data.speech_labels"] = speech_label
    overrides: dict[str, Any] = {
        key: value for key, value in given.items() if value not in (None, [])
    }
    overrides |= dict(map(parse_override, settings or []))
    named = {name or path.stem: (path, load_recipe(path, overrides)) for path in recipes}
    if len(named) < len(recipes):
        raise StapesError("these recipes would write models of the same name")
    if any(stage.kind == "prune" for _, recipe in named.values() for stage in recipe.stages):
        require("train", "torch_pruning", "optuna", "matplotlib")

    from stapes.training.loop.world import join_world
    from stapes.training.pipeline import frontends_sharing, run_recipe
    from stapes.training.prerequisites import prerequisites

    plans: dict[str, Recipe] = {}
    for model, (path, recipe) in named.items():
        for needed, plan in prerequisites(path, recipe, output, overrides).items():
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
