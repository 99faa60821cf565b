"""The stages of a recipe. Each takes a trained model, and returns a new one with a report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stapes.corpus.settings import SceneSettings
from stapes.errors import StapesError
from stapes.files import atomic_path
from stapes.model_file.layers import LOGIT_SCALE, SAMPLE_RATE, Frontend
from stapes.model_file.weights import FloatModel
from stapes.training.loop.correction import Correction
from stapes.training.loop.fit import fit
from stapes.training.loop.objectives import AngleObjective, Objective
from stapes.training.loop.rows import Array, Rows
from stapes.training.loop.validation import check_alive, measure, score
from stapes.training.loop.world import World
from stapes.training.network.architectures import Shape, widen
from stapes.training.network.modules import (
    LIVE,
    SETTLED,
    Network,
    initialise,
    output,
    refresh_norms,
)
from stapes.training.network.simulation import SimulatedModel
from stapes.training.segmenting import Hearing
from stapes.training.settings import (
    Adapt,
    Calibrate,
    Evidence,
    Prune,
    Quantise,
    Reset,
    Stage,
    Training,
    Widen,
)
from stapes.training.stages import calibrate
from stapes.training.stages.evidence import Trials, choose_rule
from stapes.training.stages.prune import group_widths, prune, widths_from_ratios, widths_within
from stapes.training.stages.quantise import quantise
from stapes.training.stages.temper import temper
from stapes.training.trained import Trained

Report = dict[str, Any]

_FLOAT_RESOLUTION = 2.0**-10


@dataclass(frozen=True)
class Bench:
    """What a stage works with. ``rows`` gives a frontend's training and validation rows."""

    rows: Callable[[Frontend], tuple[Rows, Rows]]
    held_out: Callable[[Frontend, SceneSettings], Rows]
    """Other scenes from the validation side."""
    world: World
    seed: int
    teacher: FloatModel
    cache: Path
    work: Path
    name: str = "stage"
    study: str = "study"

    @property
    def checkpoint(self) -> Path:
        return self.work / f"{self.name}.checkpoint"

    @property
    def predictions(self) -> Path:
        """Where a calibration keeps the logits that it was made from."""
        return self.checkpoint.with_suffix(".npz")


def run_stage(stage: Stage, model: Trained, bench: Bench) -> tuple[Trained, Report]:
    """Run one stage, refuse a collapsed result, and score it on the validation rows."""
    weights, report = model.weights, Report()
    match stage:
        case Training():
            network = Network.from_model(weights, bench.world.fused)
            report["history"] = _train(Objective(network, stage), weights.frontend, bench)
            model = Trained(network.to_model())
        case Adapt():
            model, report = _adapt(stage, weights, bench)
        case Prune():
            model, report = _prune(stage, weights, bench)
        case Widen():
            model = _refreshed(widen(weights, stage.context_ms), bench)
        case Reset():
            model = _refreshed(initialise(Shape.of(weights), bench.seed), bench)
        case Quantise():
            model, report = _quantise(stage, weights, bench)
        case Calibrate():
            model, report = _calibrate(stage, model, bench)
            if stage.evidence:
                model, report["evidence"] = _choose_evidence(stage.evidence, model, bench)
    _, validation = bench.rows(model.weights.frontend)
    check_alive(model.module(), validation.sample())
    report["validation"] = measure(model.module(), validation, bench.world.device)
    return model, {"kind": stage.kind, "parameters": model.weights.parameters, **report}


def _refreshed(weights: FloatModel, bench: Bench) -> Trained:
    return Trained(refresh_norms(weights, bench.rows(weights.frontend)[0].sample()))


def _teacher_logits(settings: Training, frontend: Frontend, bench: Bench) -> Array | None:
    """The teacher hears the same scenes once, through its own frontend."""
    if not settings.teacher_weight:
        return None
    teacher = bench.teacher
    if teacher.frontend.family != frontend.family:
        raise StapesError(f"a {frontend.family} network needs a teacher of the same family")
    every, rest = divmod(frontend.step_samples, teacher.frontend.step_samples)
    if rest:
        raise StapesError("a teacher's step cannot be longer than its student's")
    train, _ = bench.rows(teacher.frontend)
    path = bench.cache / "teachers" / f"{Trained(teacher).digest()}-{train.digest}.outputs.npy"
    if not path.exists():
        with atomic_path(path, force=True) as partial:
            network = Network.from_model(teacher, bench.world.fused)
            np.save(partial, train.logits(network, bench.world.device))
    return np.asarray(np.load(path, "r"))[:, every - 1 :: every]


def _rows_with_speech(frontend: Frontend, bench: Bench) -> tuple[Rows, Rows]:
    train, validation = bench.rows(frontend)
    if not all(rows.labels.any() and not rows.labels.all() for rows in (train, validation)):
        raise StapesError("training needs both speech and its absence; add audio or more scenes")
    return train, validation


def _train(objective: Objective, frontend: Frontend, bench: Bench) -> list[dict[str, float]]:
    train, validation = _rows_with_speech(frontend, bench)
    settings = objective.settings
    passes = settings.total_steps(len(train)) * settings.batch // len(validation)
    return fit(
        objective,
        train,
        bench.seed,
        bench.world,
        _teacher_logits(settings, frontend, bench),
        bench.checkpoint,
        lambda: measure(objective.network, validation, bench.world.device),
        reports=min(5, 1 + passes // 10),  # validating must not outweigh training
    )


def _adapt(stage: Adapt, weights: FloatModel, bench: Bench) -> tuple[Trained, Report]:
    network = Network.from_model(weights)
    rate = stage.learning_rate * min(1, 2000 / weights.parameters)
    objective = Correction(network, stage.training.model_copy(update={"learning_rate": rate}))
    history = _train(objective, weights.frontend, replace(bench, teacher=weights))
    tuned, kept, shift = temper(weights, network.to_model(), stage.words_lost, bench.world.device)
    if kept < 1:
        bench.world.say(f"  keeping {kept:.0%} of the change, as more would cost words")
    return Trained(tuned), {"history": history, "share_kept": kept, "second_look_shift": shift}


def _prune(stage: Prune, weights: FloatModel, bench: Bench) -> tuple[Trained, Report]:
    report = Report()
    if stage.search:
        from stapes.training.stages.search import search_widths

        settings, alone = stage.search.training, replace(bench.world, rank=0, size=1)
        train, validation = _rows_with_speech(weights.frontend, bench)
        teacher = _teacher_logits(settings, weights.frontend, replace(bench, world=alone))
        sample = train.sample()

        def try_widths(widths: list[int]) -> float:
            network = Network.from_model(prune(weights, widths))
            fit(Objective(network, settings), train, bench.seed, alone, teacher)
            rate = measure(network, validation, alone.device)["fpr_at_95_recall"]
            check_alive(network, sample)
            alone.say(f"  widths {widths}: false positives {rate:.4f} at 95% recall")
            return rate

        journal = bench.checkpoint.with_name("search.journal")
        report["trials"] = search_widths(
            weights, stage.budget, stage.search, try_widths, bench.study, journal, bench.seed
        )
        # A small trial can win by learning sooner, so its proportions are grown to the budget.
        shares = np.divide(report["trials"][0]["widths"], group_widths(weights))
        report["widths"] = widths_within(weights, stage.budget, shares.tolist())
    else:
        report["widths"] = widths_from_ratios(weights, stage.budget, stage.ratios)
    return _refreshed(prune(weights, report["widths"]), bench), report


def _quantise(stage: Quantise, weights: FloatModel, bench: Bench) -> tuple[Trained, Report]:
    train, validation = bench.rows(weights.frontend)
    device = bench.world.device
    integer, scale = quantise(weights, train.sample(), stage.bits, stage.clipped_share)
    report: Report = {"float": measure(Network.from_model(weights), validation, device)}
    if stage.training:
        simulated = SimulatedModel(integer)
        report["rounded"] = measure(simulated, validation, device)
        objective = (
            AngleObjective(simulated, stage.training, stage.angle, weights, scale)
            if stage.angle
            else Objective(simulated, stage.training)
        )
        exact = replace(bench, world=replace(bench.world, bfloat16=False))
        report["history"] = _train(objective, weights.frontend, exact)
        integer = simulated.to_model()
    return Trained(weights, integer), report


def _calibrate(stage: Calibrate, model: Trained, bench: Bench) -> tuple[Trained, Report]:
    """The float network and the integer model each get their own shift for each output."""
    frontend, device = model.weights.frontend, bench.world.device
    _, validation = bench.rows(frontend)
    negative = validation.negative[:, 0]
    if not negative.any():
        raise StapesError("calibration needs validation scenes with no speech; there are none")
    silent = validation.subset(negative)

    def negatives(scored: Trained) -> Array:
        return silent.logits(scored.module(), device)

    def flagged(logits: Array) -> float:
        return round(float(np.mean(output(logits, SETTLED) >= calibrate.threshold_logit(stage))), 6)

    def shifts_for(logits: Array, resolution: float) -> list[float]:
        """A second look moves with the settled output."""
        own = [calibrate.find_shift(output(logits, k), stage, resolution) for k in (LIVE, SETTLED)]
        return [*own, own[SETTLED]][: logits.shape[-1]]

    logits = validation.logits(model.module(), device)
    before = logits[negative]
    floats = negatives(Trained(model.weights)) if model.integer else before
    shifts = shifts_for(floats, _FLOAT_RESOLUTION)
    result = Trained(calibrate.shift_float(model.weights, shifts))
    if model.integer:
        shifts = shifts_for(before, LOGIT_SCALE)
        result = Trained(result.weights, calibrate.shift_integer(model.integer, shifts))
    with atomic_path(bench.predictions, force=True) as partial:
        np.savez_compressed(partial, logits=before, shifts=shifts, threshold=stage.threshold)
    decisions = before[..., LIVE].size
    return result, {
        "threshold": stage.threshold,
        "shift": shifts[LIVE],
        "settled_shift": shifts[min(SETTLED, len(shifts) - 1)],
        "negative_set": {
            "description": "validation scenes with no speech",
            "examples": validation.digest,
            "decisions": decisions,
            "seconds": decisions * frontend.step_samples / SAMPLE_RATE,
        },
        "false_alarms_before": flagged(before),
        "false_alarms_after": flagged(negatives(result)),
        "before": score(logits, validation),
    }


def _choose_evidence(limits: Evidence, model: Trained, bench: Bench) -> tuple[Trained, Report]:
    weights = model.weights

    def alone(no_speech_share: int) -> Rows:
        count = -(-limits.scenes * (1 + no_speech_share) // 3)
        scenes = SceneSettings(
            style="alone", no_speech_share=no_speech_share, validation_count=count
        )
        return bench.held_out(weights.frontend, scenes)

    hearings = (
        Hearing(weights, rows.logits(model.module(), bench.world.device), rows)
        for rows in (bench.rows(weights.frontend)[1], alone(0), alone(1))
    )
    rule, report = choose_rule(Trials(*hearings), limits, bool(weights.second_look_steps))
    before, after = report["without_evidence"], report["with_evidence"]
    bench.world.say(
        f"  min_evidence {rule.min_evidence}: false segments from {before['false_segments']} to"
        f" {after['false_segments']}, single words from {before['single_words_found']:.1%} to"
        f" {after['single_words_found']:.1%}"
    )
    return calibrate.with_rule(model, rule), report
