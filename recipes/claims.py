"""Train the kilo models, and the runs that test the papers' claims over three seeds.

    python recipes/claims.py runs/claims --speech SPEECH --noise NOISE --music MUSIC --rooms ROOMS
    python -m benchmarks claims

The shipped models come first. Each run of the study is one of their recipes on fewer scenes, with a
few settings changed. Run the command again to resume.
"""

import argparse
import itertools
import json
import sys
import time
import traceback
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from stapes.training.recipe import FOLDER_KEYS, Recipe, load_recipe, parse_override

RECIPES = Path(__file__).parent
SEEDS = (0, 1, 2)
STUDY_SCENES = 6000
ANGLES = {
    f"sweep-m{margin}-r{repel}-t{task}": {
        "margin": margin,
        "repel_weight": repel,
        "task_weight": task,
    }
    for margin, repel, task in itertools.product((0.3, 1.0), (1.0, 4.0), (0.0, 1.0))
}


@dataclass(frozen=True)
class Run:
    """A recipe with some settings changed, and the runs that must finish before it."""

    name: str
    recipe: str
    after: tuple[str, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    best_angle: bool = False


def seeded(name: str, seed: int) -> str:
    return f"{name}-seed{seed}"


def runs_of_seed(seed: int) -> list[Run]:
    def run(name: str, recipe: str, start: str, changes: Any = (), angle: bool = False) -> Run:
        after = (start, *ANGLES) if angle else (start,)
        changes = {"seed": seed, "start": start, "scenes.count": STUDY_SCENES, **dict(changes)}
        return Run(seeded(name, seed), recipe, after, changes, angle)

    two, ten = seeded("searched-2k", seed), seeded("uniform-10k", seed)
    uniform, plain = {"stages.0.search": None}, {"stages.0.angle": None}
    scratch = {"stages.0": {"kind": "reset"}, "stages.1.teacher_weight": 0, "stages.1.kind": "fit"}
    uncalibrated = {"stages.3": None}
    return [
        run("searched-2k", "kilo-2k", "kilo-81k"),
        run("searched-622", "kilo-622", "kilo-81k"),
        run("uniform-2k", "kilo-2k", "kilo-81k", uniform),
        run("scratch-2k", "kilo-2k", two, scratch),
        run("uniform-10k", "kilo-10k", "kilo-81k", uniform),
        run("angle-int4-10k", "kilo-10k-int4", ten, angle=True),
        run("plain-int4-10k", "kilo-10k-int4", ten, plain),
        run("angle-int4-2k", "kilo-10k-int4", two, angle=True),
        run("plain-int4-2k", "kilo-10k-int4", two, plain),
        run("context-360", "kilo-81k-360ms", "kilo-81k", uncalibrated),
        run(
            "context-200", "kilo-81k-360ms", "kilo-81k", uncalibrated | {"stages.0.context_ms": 200}
        ),
    ]


def plan() -> list[Run]:
    """Every run, the most important first."""
    sweep = [
        Run(name, "kilo-10k-int4", ("kilo-10k",), {"stages.0.angle": angle, "stages.1": None})
        for name, angle in ANGLES.items()
    ]
    return [
        Run("kilo-teacher", "kilo-teacher"),
        Run("kilo-81k", "kilo-81k", ("kilo-teacher",)),
        *(Run(name, name, ("kilo-81k",)) for name in ("kilo-2k", "kilo-622", "kilo-10k")),
        *sweep,
        Run("kilo-10k-int4", "kilo-10k-int4", ("kilo-10k", *ANGLES), best_angle=True),
        *itertools.chain(*map(runs_of_seed, SEEDS)),
    ]


def best_angle(output: Path) -> str:
    """The sweep's run with the highest validation AUC."""

    def auc(name: str) -> float:
        return float(json.loads((output / f"{name}.json").read_text())["validation"]["auc"])

    return max(ANGLES, key=auc)


def shortened(recipe: Recipe, share: float) -> Recipe:
    """The recipe with this share of its scenes, steps and trials."""

    def shorten(node: Any) -> Any:
        if isinstance(node, list):
            return [shorten(item) for item in node]
        if not isinstance(node, dict):
            return node
        least = {"count": 20, "validation_count": 20, "steps": 2, "trials": 2}
        return {
            key: max(least[key], round(value * share)) if key in least else shorten(value)
            for key, value in node.items()
        }

    return Recipe.model_validate(shorten(recipe.model_dump(exclude_unset=True)))


def execute(run: Run, options: argparse.Namespace) -> float:
    """Do one run in a worker, with its messages in NAME.log, and return the seconds it took."""
    import torch

    from stapes.training.loop.world import join_world
    from stapes.training.pipeline import run_recipe

    started, output = time.monotonic(), options.output
    torch.set_num_threads(1)
    changes = {f"data.{key}": paths for key in FOLDER_KEYS if (paths := getattr(options, key))}
    changes |= dict(map(parse_override, options.set)) | run.changes
    if run.best_angle:
        changes["stages.0.angle"] = ANGLES[best_angle(output)]
    recipe = shortened(load_recipe(RECIPES / f"{run.recipe}.toml", changes), options.share)
    cache = options.cache or output / "cache"
    with (
        (output / f"{run.name}.log").open("a", encoding="utf-8") as log,
        redirect_stderr(log),
        join_world(options.device) as world,
    ):
        run_recipe(recipe, run.name, output, cache, jobs=options.jobs, world=world, force=True)
    return time.monotonic() - started


def train_all(options: argparse.Namespace) -> list[str]:
    """Keep the workers busy with runs whose inputs are ready. Returns those that did not finish."""
    options.output.mkdir(parents=True, exist_ok=True)
    runs = plan()
    done = {run.name for run in runs if (options.output / f"{run.name}.json").exists()}
    waiting = [run for run in runs if run.name not in done]
    running: dict[Future[float], Run] = {}
    started = time.monotonic()
    with ProcessPoolExecutor(options.parallel, get_context("spawn")) as pool:
        while True:
            ready = [run for run in waiting if done.issuperset(run.after)]
            for run in ready[: options.parallel - len(running)]:
                waiting.remove(run)
                running[pool.submit(execute, run, options)] = run
            if not running:
                return [run.name for run in runs if run.name not in done]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name = running.pop(future).name
                if error := future.exception():
                    print(f"{name} failed:", *traceback.format_exception(error), file=sys.stderr)
                    continue
                done.add(name)
                clock = f"{time.monotonic() - started:5.0f} s"
                print(
                    f"{clock} {len(done)}/{len(runs)} {name}: {future.result():.0f} s", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path, help="the folder for models, results and logs")
    for key in FOLDER_KEYS:
        parser.add_argument(f"--{key}", type=Path, action="append", help="a folder; repeatable")
    parser.add_argument("--cache", type=Path, help="for labels and scenes (default OUTPUT/cache)")
    parser.add_argument("--parallel", type=int, default=2, help="runs at once, one core each")
    parser.add_argument("--jobs", type=int, default=2, help="processes that mix scenes")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--set", action="append", default=[], help="KEY=VALUE for every recipe")
    parser.add_argument(
        "--share", type=float, default=1.0, help="0.01 rehearses at 1%% of the size"
    )
    if unfinished := train_all(parser.parse_args()):
        sys.exit(f"not finished: {', '.join(unfinished)}")


if __name__ == "__main__":
    main()
