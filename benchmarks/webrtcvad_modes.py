"""Measure the four thresholds of stapes.compat.webrtcvad for the default model, and store them.

    python benchmarks/webrtcvad_modes.py --speech DIR --noise DIR --music DIR --rooms DIR

Scenes are mixed from the speakers and noises that the model's recipe holds out. Each mode's
threshold has the lowest cost there, where a missed frame of speech costs 4, 2, 1 and 1/2 of a
false one in modes 0 to 3. Needs the train extra.
"""

import argparse
import hashlib
import json
from pathlib import Path

import numpy as np

import stapes
from stapes.compat import webrtcvad
from stapes.corpus.pools import load_corpus
from stapes.corpus.scenes import mix_scene
from stapes.corpus.targets import per_step
from stapes.model_file.layers import Frontend
from stapes.scoring import Scorer
from stapes.training.recipe import load_recipe

MISS_COSTS = (4, 2, 1, 0.5)
ROLES = ("speech", "noise", "music", "rooms")


def best_modes(scores: np.ndarray, speech: np.ndarray) -> list[dict[str, float]]:
    thresholds = np.arange(1, 100) / 100
    missed = np.searchsorted(np.sort(scores[speech]), thresholds)
    false = (~speech).sum() - np.searchsorted(np.sort(scores[~speech]), thresholds)
    return [
        {
            "threshold": float(thresholds[best]),
            "recall": round(float(1 - missed[best] / speech.sum()), 3),
            "false_alarm_rate": round(float(false[best] / (~speech).sum()), 3),
        }
        for best in (np.argmin(cost * missed + false) for cost in MISS_COSTS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for role in ROLES:
        parser.add_argument(f"--{role}", type=Path, action="append", default=[])
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"), help="as for training")
    parser.add_argument("--scenes", type=int, default=1000)
    arguments = parser.parse_args()

    model = stapes.load_model()
    folders = {f"data.{role}": getattr(arguments, role) for role in ROLES}
    recipe = load_recipe(Path(__file__).parents[1] / "recipes" / f"{model.name}.toml", folders)
    _, held_out = load_corpus(recipe.data, arguments.cache / "clips", jobs=1)
    scores, labels = [], []
    for seed in range(arguments.scenes):
        scene = mix_scene(held_out, recipe.scenes, np.random.default_rng(seed))
        scores.append(Scorer().push(scene.samples))
        labels.append(per_step(scene.labels, Frontend()) >= 0.5)

    measured = {
        "model": model.name,
        "model_sha256": hashlib.sha256(model.data).hexdigest(),
        "scenes": arguments.scenes,
        "modes": best_modes(np.concatenate(scores), np.concatenate(labels)),
    }
    text = json.dumps(measured, indent=2) + "\n"
    webrtcvad.MODES_FILE.write_text(text, encoding="utf-8")
    print(text, end="")


if __name__ == "__main__":
    main()
