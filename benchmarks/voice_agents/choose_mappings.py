"""Choose how each host sees the scores of each shipped streaming model, and store that.

    python recipes/validation_set.py CORPUS VALIDATION
    python benchmarks/voice_agents/choose_mappings.py VALIDATION

Every mapping on a grid is rehearsed on that model-labelled set, at both of a host's rates, and
compared with the host's Silero. Of those that beat it safely on single words, missed turns, false
starts and delays, the one with the fewest false starts and split turns wins. If none does, the
closest wins. Silero's turns take about five minutes the first time, and are then kept in --cache.
Needs the dev extra.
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
from outcomes import Judge, Outcome, later_ms, pooled
from rehearsal import levels, log_odds, loud_enough, rehearse
from short_words import hurried

from stapes.compat.confidence import MAPPINGS_FILE, ScoreMapping
from stapes.model import Model, load_model

MODELS = ("base", "tiny", "nano")
SCENES_OF_EACH_CONDITION = 30
EVERYDAY = ("plain", "noisy", "codecs")
"""Our lead on whispers and distant talk must not pay for missed or late turns in these."""
SAFE_MARGIN = 1.0
FALLS = (1.2, 0.9, 0.7, 0.6, 0.5, 0.4, 0.3)
CAUTIONS = (0, 0.3, 0.6, 1)
SHIFTS = [round(shift, 1) for shift in np.arange(-1.5, 2.55, 0.1).tolist()]

Outcomes = dict[tuple[int, str], Outcome]
"""By rate and set."""


def rehearse_grid(
    framework: Framework, model: Model, sets: list[CallSet], folder: Path
) -> dict[ScoreMapping, Outcomes]:
    tried: dict[ScoreMapping, Outcomes] = defaultdict(dict)
    for rate, calls in product(framework.rates, sets):
        key = f"scores-{hashlib.sha256(model.data).hexdigest()[:16]}-{rate}"
        scores = remembered(folder, calls, key, partial(log_odds, model, calls, rate))
        judge, audible = Judge(calls), np.True_
        if framework.name == "pipecat":
            key = f"loud-{version(framework.package)}-{rate}"
            audible = remembered(folder, calls, key, partial(loud_enough, calls, rate))
        for fall, caution in product(FALLS, CAUTIONS):
            level = np.where(audible, levels(scores, fall, caution), -np.inf)
            for shift, turns in zip(SHIFTS, rehearse(framework.name, level, SHIFTS), strict=True):
                tried[ScoreMapping(fall, caution, shift)][rate, calls.name] = judge(turns)
    return tried


def at_rate(outcomes: Outcomes, rate: int) -> Outcome:
    return pooled(outcome for (own, _), outcome in outcomes.items() if own == rate)


def everyday(outcomes: Outcomes) -> Outcome:
    return pooled(outcome for (_, name), outcome in outcomes.items() if name in EVERYDAY)


def weakest_margin(ours: Outcome, theirs: Outcome, words: int) -> float:
    """How safely we beat Silero where that is closest, so that it should hold on other audio.

    Counts of mistakes are compared in standard errors. Median delays may be 30 ms longer. Each
    10 ms to spare at the end counts as one, but at the start only all 30 do: these scenes are
    mixed like those of training, where we are at our quickest.
    """
    mistakes = [
        (words - ours.words, words - theirs.words + words / 100),
        (ours.missed, theirs.missed),
        (ours.false, theirs.false),
    ]
    return min(
        (30 - ours.start_ms + theirs.start_ms) / 30,
        (30 - ours.end_ms + theirs.end_ms) / 10,
        *((b - a) / math.sqrt(a + b + 1) for a, b in mistakes),
    )


def everyday_shortfall(ours: Outcome, theirs: Outcome) -> tuple[int, float]:
    """The turns that we miss beyond Silero's, and the milliseconds by which we start later."""
    later = np.clip(later_ms(ours, theirs), -100, 100)
    return max(0, ours.missed - theirs.missed), max(0, later.sum() / max(1, len(later)))


def choose(framework: Framework, model: Model, sets: list[CallSet], folder: Path) -> ScoreMapping:
    words = sum(len(calls.calls) for calls in sets if calls.kind == "words")
    by_set = {
        (rate, calls.name): Judge(calls)(announced_by_silero(framework, calls, rate, folder))
        for rate, calls in product(framework.rates, sets)
    }
    silero = {rate: at_rate(by_set, rate) for rate in framework.rates}
    tried = rehearse_grid(framework, model, sets, folder)
    margins = {
        mapping: min(weakest_margin(at_rate(own, rate), silero[rate], words) for rate in silero)
        for mapping, own in tried.items()
    }

    def merit(mapping: ScoreMapping) -> tuple[float, ...]:
        missed, late = everyday_shortfall(everyday(tried[mapping]), everyday(by_set))
        faults = sum(outcome.false + outcome.split for outcome in tried[mapping].values())
        margin = min(margins[mapping], SAFE_MARGIN) - late / 10
        return -missed, round(margin, 1), -faults

    best = max(tried, key=merit)
    print(f"{model.name} in {framework.title}: {best}, weakest margin {margins[best]:.1f}")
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
