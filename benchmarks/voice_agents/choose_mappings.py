"""Choose how each host sees the scores of each shipped streaming model, and store that.

    python recipes/validation_set.py CORPUS VALIDATION
    python benchmarks/voice_agents/choose_mappings.py VALIDATION

Every mapping on a grid is rehearsed on that model-labelled set, at both of a host's rates, and
compared with the host's Silero. Of those that match it on single words, missed turns, false starts
and delays, the one with the fewest false starts wins, where a missed or split turn counts as half
of one. If none does, the closest wins. Silero's turns take about five minutes the first time, and
are then kept in --cache. Needs the dev extra.
"""

import argparse
import hashlib
import json
import math
from collections import defaultdict
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
from calls import CallSet, read_sets
from hosts import FRAMEWORKS, Framework, announced_by_silero, remembered
from outcomes import Judge, Outcome, pooled
from rehearsal import levels, log_odds, loud_enough, rehearse
from short_words import hurried

from stapes.compat.confidence import MAPPINGS_FILE, ScoreMapping
from stapes.model import Model, load_model

MODELS = ("base", "tiny", "nano")
SCENES_OF_EACH_CONDITION = 30
EVERYDAY = ("plain", "noisy", "codecs")
"""Our lead on whispers and distant talk must not pay for missed turns in these."""
FALLS = (0.9, 0.7, 0.6, 0.5, 0.4, 0.3, 0.25)
CAUTIONS = (0, 0.3, 0.6, 0.8, 1)
SHIFTS = [round(shift, 1) for shift in np.arange(-1.5, 2.05, 0.1).tolist()]

Outcomes = dict[tuple[int, str], Outcome]
"""By rate and set."""


def rehearse_grid(
    framework: Framework, model: Model, sets: list[CallSet], folder: Path
) -> dict[ScoreMapping, Outcomes]:
    tried: dict[ScoreMapping, Outcomes] = defaultdict(dict)
    for rate, calls in product(framework.rates, sets):
        key = f"peaks-{hashlib.sha256(model.data).hexdigest()[:16]}-{rate}"
        scores = remembered(folder, calls, key, partial(log_odds, model, calls, rate))
        judge, audible = Judge(calls), np.True_
        if framework.name == "pipecat":
            key = f"loud-{version(framework.package)}-{rate}"
            audible = remembered(folder, calls, key, partial(loud_enough, calls, rate))
        for fall, caution in product(FALLS, CAUTIONS):
            level = np.where(audible, levels(framework.name, scores, fall, caution), -np.inf)
            for shift, turns in zip(SHIFTS, rehearse(framework.name, level, SHIFTS), strict=True):
                tried[ScoreMapping(fall, caution, shift)][rate, calls.name] = judge(turns)
    return tried


def at_rate(outcomes: Outcomes, rate: int) -> Outcome:
    return pooled(outcome for (own, _), outcome in outcomes.items() if own == rate)


def everyday(outcomes: Outcomes) -> Outcome:
    return pooled(outcome for (_, name), outcome in outcomes.items() if name in EVERYDAY)


def shortfall(ours: Outcome, theirs: Outcome, words: int) -> float:
    """By how much we are behind Silero where that is most, or 0.

    Counts are compared in standard errors, and median delays in tens of milliseconds. An end may
    come 30 ms later. Starts and words get no such allowance: this audio is like that of training,
    where we are at our best.
    """
    mistakes = [
        (words - ours.words, words - theirs.words),
        (ours.missed, theirs.missed),
        (ours.false, theirs.false),
    ]
    return max(
        0,
        (ours.start_ms - theirs.start_ms) / 10,
        (ours.end_ms - theirs.end_ms - 30) / 10,
        *((a - b) / math.sqrt(a + b + 1) for a, b in mistakes),
    )


def choose(framework: Framework, model: Model, sets: list[CallSet], folder: Path) -> ScoreMapping:
    words = sum(len(calls.calls) for calls in sets if calls.kind == "words")
    by_set = {
        (rate, calls.name): Judge(calls)(announced_by_silero(framework, calls, rate, folder))
        for rate, calls in product(framework.rates, sets)
    }
    silero = {rate: at_rate(by_set, rate) for rate in framework.rates}
    tried = rehearse_grid(framework, model, sets, folder)

    def demerit(mapping: ScoreMapping) -> tuple[int, float, float]:
        own = tried[mapping]
        return (
            max(0, everyday(own).missed - everyday(by_set).missed),
            max(shortfall(at_rate(own, rate), silero[rate], words) for rate in silero),
            sum(each.false + (each.missed + each.split) / 2 for each in own.values()),
        )

    best = min(tried, key=demerit)
    print(f"{model.name} in {framework.title}: {best}, shortfall {demerit(best)[1]:.1f}")
    for rate, theirs in silero.items():
        ours = at_rate(tried[best], rate)
        names = ("words", "missed", "split", "false", "start_ms", "end_ms")
        pairs = (f"{name} {getattr(ours, name):.0f}/{getattr(theirs, name):.0f}" for name in names)
        print(f"  {rate} Hz, ours/Silero's:", ", ".join(pairs), flush=True)
    return best


def validation_sets(root: Path) -> list[CallSet]:
    sounds = ("noise", "music", "vocal")
    words, *others = read_sets(root / "speech", root, sounds, SCENES_OF_EACH_CONDITION)
    return [words, hurried(words), *others]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("validation", type=Path)
    parser.add_argument("--model", action="append", help=f"{', '.join(MODELS)} by default")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache/voice-agents"))
    options = parser.parse_args()

    sets = validation_sets(options.validation)
    stored = json.loads(MAPPINGS_FILE.read_text(encoding="utf-8"))
    for model in map(load_model, options.model or MODELS):
        stored[model.name] = {"model_sha256": hashlib.sha256(model.data).hexdigest()} | {
            framework.name: choose(framework, model, sets, options.cache)._asdict()
            for framework in FRAMEWORKS
        }
        MAPPINGS_FILE.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
