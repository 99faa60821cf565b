"""An Optuna search for per-layer pruning ratios, with two objectives: size and false positives."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from stapes.files import atomic_path
from stapes.model_file.weights import FloatModel
from stapes.training.loop.validation import CollapseError
from stapes.training.settings import Search
from stapes.training.stages.prune import group_widths, parameters_at, widths_within

_SHARE_RANGE = (0.3, 3.0)
"""How many channels a group keeps, relative to uniform pruning."""
_SIZE_RANGE = (0.6, 1.4)
"""A trial's part of the budget. Above 1 counts as 1, so half the trials use all of it."""
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


def search_widths(
    model: FloatModel,
    budget: int,
    settings: Search,
    score: Callable[[list[int]], float],
    name: str,
    journal: Path,
    seed: int,
) -> list[dict[str, Any]]:
    """Run trials until the study called ``name`` has enough, and return them, best first.

    ``score`` gives the false-positive rate at 95% recall. ``journal`` is the default storage.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    shared = settings.storage is not None
    study = optuna.create_study(
        storage=_open_storage(settings.storage or str(journal)),
        study_name=name,
        directions=["minimize", "minimize"],
        load_if_exists=True,
    )
    full = group_widths(model)
    keys = [f"share_{group}" for group in range(len(full))]
    widths_within(model, budget, [1.0] * len(full))  # refuse an impossible budget now
    least = parameters_at(model, [1] * len(full))
    while (done := len(study.get_trials(False, _FINISHED))) < settings.trials:
        if not (study.trials if shared else done):
            study.enqueue_trial(dict.fromkeys(keys, 1.0) | {"size": 1.0})
        trial = study.ask()
        # Alone, a trial lost to a kill is drawn again. Workers that share must draw differently.
        draw = np.random.SeedSequence([seed, trial.number if shared else done])
        study.sampler = optuna.samplers.TPESampler(
            seed=int(draw.generate_state(1)[0]), multivariate=False, constant_liar=shared
        )
        shares = [trial.suggest_float(key, *_SHARE_RANGE, log=True) for key in keys]
        size = min(1.0, trial.suggest_float("size", *_SIZE_RANGE))
        widths = widths_within(model, max(least, int(budget * size)), shares)
        trial.set_user_attr("widths", widths)
        try:
            study.tell(trial, [parameters_at(model, widths), score(widths)])
        except CollapseError:
            study.tell(trial, state=TrialState.PRUNED)
    front = {trial.number for trial in study.best_trials}
    trials = [
        {
            "widths": trial.user_attrs["widths"],
            "parameters": int(trial.values[0]),
            "fpr_at_95_recall": trial.values[1],
            "pareto": trial.number in front,
        }
        for trial in study.get_trials(False, [TrialState.COMPLETE])
    ]
    if not trials:
        raise CollapseError(f"a layer collapsed in every trial; raise the budget of {budget}")
    return sorted(trials, key=lambda trial: (trial["fpr_at_95_recall"], trial["parameters"]))


def _open_storage(place: str) -> str | JournalStorage:
    if "://" in place:
        return place
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    return JournalStorage(JournalFileBackend(place))


def plot_front(trials: list[dict[str, Any]], path: Path) -> None:
    """Draw every trial, and the Pareto front through the best."""
    from matplotlib.figure import Figure

    def points(chosen: list[dict[str, Any]]) -> list[tuple[float, ...]]:
        pairs = sorted((trial["parameters"], trial["fpr_at_95_recall"]) for trial in chosen)
        return list(zip(*pairs, strict=True))

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*points(trials), "o", color="0.7", label="trials")
    front = [trial for trial in trials if trial["pareto"]]
    axes.plot(*points(front), "o-", drawstyle="steps-post", label="Pareto front")
    axes.set(xlabel="parameters", ylabel="false-positive rate at 95% recall")
    axes.legend()
    with atomic_path(path, force=True) as partial:
        figure.savefig(partial, dpi=110)
