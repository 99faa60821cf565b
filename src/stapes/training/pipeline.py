"""Running a recipe from its data to its files.

    result = run_recipe(load_recipe(path), "tiny", Path("models"), Path("cache"))

Each finished stage is kept in ``NAME.work`` under a key made from its settings and everything it
read. A second run therefore picks up after the last stage that is finished and unchanged.
"""

import json
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from stapes import model_file
from stapes.corpus.settings import SceneSettings
from stapes.errors import StapesError
from stapes.files import check_writable, write_file
from stapes.model import Model, load_model
from stapes.model_file.layers import Frontend
from stapes.model_file.weights import load_weights
from stapes.training.comparison import compare
from stapes.training.examples import build_examples, cached_corpus, held_out_examples
from stapes.training.loop.rows import Rows
from stapes.training.loop.world import World
from stapes.training.names import stage_name
from stapes.training.network.architectures import describe_network, window_frontend
from stapes.training.network.modules import initialise
from stapes.training.recipe import Recipe
from stapes.training.settings import Adapt, Calibrate, Prune, Stage, Widen, training_of
from stapes.training.stages.run import Bench, Report, run_stage
from stapes.training.trained import Trained, find_weights

RESULT_VERSION = 1
_SAID = ("loss", "auc", "recall", "false_alarms", "settled_auc")
_SUFFIXES = (".stapes", ".safetensors", ".json", ".pareto.png", ".calibration.npz")


def run_recipe(
    recipe: Recipe,
    name: str,
    output: Path,
    cache: Path,
    *,
    jobs: int = 1,
    world: World | None = None,
    force: bool = False,
    mix_for: Collection[Frontend] = (),
) -> Report:
    """Write ``NAME.safetensors``, ``NAME.json`` and, if quantised, ``NAME.stapes``.

    Returns the contents of the JSON file. The scenes are also cached for the frontends in
    ``mix_for``, which spares a later recipe from mixing them again.
    """
    world = replace(world or World(), bfloat16=recipe.bfloat16, fused=recipe.fused)
    if not re.fullmatch(r"\w[\w.+ -]*", name):
        raise StapesError(f"{name!r} cannot name a model; use letters, digits, '.', '_' and '-'")
    sources = {model: find_weights(model, output) for model in models_read(recipe)}
    for suffix in _SUFFIXES:
        check_writable(output / f"{name}{suffix}", force=force, inputs=sources.values())
    teachers = {model: load_weights(path) for model, path in sources.items()}
    for source, path in sources.items():
        world.say(f"{source}: reading {path}")
    if recipe.network:
        model = Trained(initialise(describe_network(recipe.network), recipe.seed))
    else:
        model = Trained.load(sources[str(recipe.start)])
    miner = _miner(sources[recipe.scenes.miner]) if recipe.scenes.miner else None

    sides = cached_corpus(recipe.data, cache, jobs)
    mixed: dict[Frontend, tuple[Rows, Rows]] = {}

    def rows(frontend: Frontend) -> tuple[Rows, Rows]:
        if frontend not in mixed:
            wanted = {frontend, *mix_for, *(teachers[name].frontend for name in _teachers(recipe))}
            wanted -= mixed.keys()
            examples = build_examples(sides, recipe.scenes, wanted, cache, jobs, miner)
            for own, (train, held) in examples.items():
                mixed[own] = Rows.from_examples(train, own), Rows.from_examples(held, own)
        return mixed[frontend]

    def held_out(frontend: Frontend, scenes: SceneSettings) -> Rows:
        examples = held_out_examples(sides[1], scenes, [frontend], cache, jobs)
        return Rows.from_examples(examples[frontend], frontend)

    adapts = any(isinstance(stage, Adapt) for stage in recipe.stages)
    if adapts and not all(side.speech or side.recorded_talk for side in sides):
        raise StapesError(
            "the recordings hold too little talk to learn from and test on: add a minute or more."
            " With noise alone, use `stapes train recalibrate`"
        )

    first, unpruned, reports, predictions = model, None, [], None
    for index, stage in enumerate(recipe.stages):
        world.say(f"{name}: stage {index + 1} of {len(recipe.stages)}, {stage.kind}")
        if isinstance(stage, Prune):
            unpruned = unpruned or model.weights
        training = training_of(stage)
        teacher = teachers.get(training.teacher or "") if training else None
        teacher = teacher or unpruned or model.weights
        seed = recipe.seed * 1000 + index
        bench = Bench(rows, held_out, world, seed, teacher, cache, output / f"{name}.work")
        model, report, record = _run_or_recall(stage, model, bench)
        scores = ", ".join(
            f"{key} {value:.4f}" for key, value in report["validation"].items() if key in _SAID
        )
        world.say(f"  {report['parameters']:,} parameters; validation {scores}")
        if isinstance(stage, Calibrate) and not (report["shift"] or report.get("settled_shift")):
            world.say(
                f"  calibration changed nothing: {report['false_alarms_before']:.2%} of the audio"
                f" with no speech is flagged, and {stage.false_alarms:.2%} is allowed"
            )
        reports.append(report)
        predictions = record.with_suffix(".npz")

    result: Report = {
        "version": RESULT_VERSION,
        "name": name,
        "parameters": model.weights.parameters,
        "bytes": len(model_file.encode(model.integer)) if model.integer else None,
        "validation": reports[-1]["validation"],
        "stages": reports,
        "recipe": recipe.portable(),
    }
    if world.leads:
        if recipe.start and recipe.data.recordings:
            result["comparison"] = compare(first, model, held_out, world)
        _write_outputs(model, result, predictions, output)
    return result


def models_read(recipe: Recipe) -> list[str]:
    """The names or paths of the recipe's start model, miner and teachers."""
    return [model for model in (recipe.start, recipe.scenes.miner, *_teachers(recipe)) if model]


def _teachers(recipe: Recipe) -> list[str]:
    trainings = filter(None, map(training_of, recipe.stages))
    return [training.teacher for training in trainings if training.teacher]


def frontends_sharing(recipe: Recipe, others: Iterable[Recipe]) -> set[Frontend]:
    """The frontends of the new networks among ``others`` that learn from the same scenes."""
    return {
        describe_network(other.network).frontend
        for other in others
        if other.network and (other.data, other.scenes) == (recipe.data, recipe.scenes)
    }


def _miner(weights: Path) -> Model:
    path = weights.with_suffix(".stapes")
    if not path.exists():
        raise StapesError(f"a miner runs on the engine, but there is no {path}; quantise it first")
    return load_model(path)


def _recalled(record: Path) -> tuple[Trained, Report] | None:
    """A finished stage, unless its files are missing or damaged."""
    try:
        report = json.loads(record.read_text(encoding="utf-8"))
        return (Trained.load(record), report) if "validation" in report else None
    except (OSError, ValueError, TypeError, StapesError):
        return None


def _run_or_recall(stage: Stage, model: Trained, bench: Bench) -> tuple[Trained, Report, Path]:
    frontend, world = model.weights.frontend, bench.world
    if isinstance(stage, Widen) and frontend.family == "window":
        frontend = window_frontend(stage.context_ms)
    scenes = [rows.digest for rows in bench.rows(frontend)]
    inputs = [model.digest(), Trained(bench.teacher).digest(), scenes, bench.seed]
    inputs += ["bfloat16"] * world.bfloat16 + ["fused"] * world.fused
    key = stage_name(inputs, stage)
    # A search may be given more trials, or more workers, and carry on from the same storage.
    study = stage_name(inputs, stage, ignored=("trials", "storage"))
    bench = replace(bench, name=f"{stage.kind}-{key}", study=study)
    record = bench.checkpoint.with_suffix(".json")
    finished = _recalled(record)
    world.wait()
    if finished:
        world.say("  already done")
    elif world.leads or (training_of(stage) and not isinstance(stage, Prune)):
        started = time.monotonic()
        model, report = run_stage(stage, model, bench)
        if world.leads:
            model.save(record)
            report["seconds"] = round(time.monotonic() - started, 1)
            write_file(record, json.dumps(report), force=True)
            bench.checkpoint.unlink(missing_ok=True)
    world.wait()
    if finished:
        return *finished, record
    return Trained.load(record), json.loads(record.read_text(encoding="utf-8")), record


def _write_outputs(model: Trained, result: Report, predictions: Path | None, output: Path) -> None:
    """The JSON file comes last: where it exists, the run is complete."""
    record = output / f"{result['name']}.json"
    plot = record.with_suffix(".pareto.png")
    record.unlink(missing_ok=True)
    plot.unlink(missing_ok=True)
    model.save(record)
    calibration = record.with_suffix(".calibration.npz")
    calibration.unlink(missing_ok=True)
    if predictions and predictions.exists():  # the last stage was a calibration
        write_file(calibration, predictions.read_bytes())
    if searches := [report["trials"] for report in result["stages"] if "trials" in report]:
        from stapes.training.stages.search import plot_front

        plot_front(searches[-1], plot)
    write_file(record, json.dumps(result, indent=1) + "\n", force=True)
