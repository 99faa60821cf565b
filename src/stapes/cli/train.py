"""``stapes train``: run a recipe."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from stapes.cli.options import ForceOption
from stapes.errors import require


def _folders(kind: str) -> Any:
    text = f"A folder of {kind}, in place of the recipe's. Repeat for more."
    return typer.Option(help=text, show_default=False, rich_help_panel="Data")


def command(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe.", show_default=False)],
    speech: Annotated[list[Path] | None, _folders("speech")] = None,
    noise: Annotated[list[Path] | None, _folders("noise")] = None,
    music: Annotated[list[Path] | None, _folders("instrumental music")] = None,
    rooms: Annotated[list[Path] | None, _folders("room impulse responses")] = None,
    recordings: Annotated[list[Path] | None, _folders("whole recordings")] = None,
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
    from stapes.training.recipe import FOLDER_KEYS, load_recipe, parse_override

    folders = zip(FOLDER_KEYS, (speech, noise, music, rooms, recordings), strict=True)
    given = {f"data.{key}": paths for key, paths in folders} | {"seed": seed, "start": start}
    overrides: dict[str, Any] = {
        key: value for key, value in given.items() if value not in (None, [])
    }
    overrides |= dict(map(parse_override, settings or []))
    loaded = load_recipe(recipe, overrides)
    if any(stage.kind == "prune" for stage in loaded.stages):
        require("train", "torch_pruning", "optuna", "matplotlib")

    from stapes.training.loop.world import join_world
    from stapes.training.pipeline import run_recipe
    from stapes.training.prerequisites import prerequisites

    name = name or recipe.stem
    earlier = prerequisites(recipe, loaded, output, overrides)
    cache, jobs = cache or output / "cache", jobs or os.cpu_count() or 1
    with join_world(device) as world:
        if earlier:
            world.say(f"{name} needs {' and '.join(earlier)}, which will be trained first")
        for model, plan in (*earlier.items(), (name, loaded)):
            world.wait()
            result = run_recipe(plan, model, output, cache, jobs=jobs, world=world, force=force)
    if not world.leads:
        return
    if result["bytes"] is None:
        world.say(
            "The recipe does not end with a quantised model, so there are only float weights."
        )
    print(output / f"{name}.{'stapes' if result['bytes'] else 'safetensors'}")
