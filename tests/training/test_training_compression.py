"""Pruning, the search, quantisation and calibration, on both families."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from toy_examples import toy_model, toy_rows, untrained

from stapes import model_file
from stapes.errors import StapesError
from stapes.model_file.features import engine_features
from stapes.model_file.layers import real_factor
from stapes.scoring import Scorer
from stapes.training.loop.validation import CollapseError
from stapes.training.loop.world import World
from stapes.training.network.architectures import describe_network
from stapes.training.network.modules import Network, initialise, refresh_norms
from stapes.training.network.simulation import SimulatedModel, split_factor
from stapes.training.settings import (
    Angle,
    Calibrate,
    Prune,
    Quantise,
    Search,
    Training,
    WindowNetwork,
)
from stapes.training.stages import prune as pruning
from stapes.training.stages.quantise import quantise
from stapes.training.stages.run import Bench, run_stage
from stapes.training.stages.search import search_widths
from stapes.training.trained import Trained


@pytest.fixture(scope="module", params=["streaming", "window"])
def model(request):
    return toy_model(request.param)


@pytest.fixture(scope="module")
def full():
    return initialise(describe_network(WindowNetwork(family="window")), seed=0)


@pytest.fixture
def stage(model, tmp_path):
    rows = toy_rows(model.frontend, 128), toy_rows(model.frontend, 128, seed=1)
    bench = Bench(lambda _: rows, None, World(), 0, model, tmp_path, tmp_path)
    return lambda settings, start=None: run_stage(settings, start or Trained(model), bench)


@pytest.mark.parametrize("budget", [622, 2118, 10_000])
def test_a_budget_is_nearly_filled_and_never_exceeded(full, budget):
    for shares in np.random.default_rng(budget).uniform(0.3, 3, (3, 8)):
        pruned = pruning.prune(full, pruning.widths_within(full, budget, shares))
        counted = sum(value.numel() for value in Network.from_model(pruned).parameters())
        assert 0.97 * budget < counted <= budget


def test_ratios_are_followed_as_given(full):
    ratios = [0.5, 0.75, 0, 0.5, 0.25, 0.5, 0.875, 0.5]
    assert pruning.widths_from_ratios(full, 81_090, ratios) == [64, 32, 64, 32, 48, 32, 16, 64]
    with pytest.raises(StapesError, match="needs 8 pruning ratios"):
        pruning.widths_from_ratios(full, 81_090, [0.5])


def test_pruning_removes_the_channel_of_least_norm(model):
    state = {name: array.copy() for name, array in model.state.items()}
    widths = pruning.group_widths(model)
    for name, array in state.items():  # silence channel 2 of the first group everywhere
        if "running" not in name and (len(widths) == 1 or name[7:9] in ("0.", "1.", "2.")):
            if len(array) == widths[0] and not (len(widths) > 1 and name[7] == "2"):
                array[2] = 0
            if array.ndim == 3 and array.shape[1] == widths[0]:
                array[:, 2] = 0
    model = replace(model, state=state)
    pruned = pruning.prune(model, [widths[0] - 1, *widths[1:]])
    features = toy_rows(model.frontend).sample()
    assert pruned.parameters < model.parameters
    torch.testing.assert_close(*(Network.from_model(m)(features) for m in (pruned, model)))


def test_a_pruned_model_can_be_pruned_again(full):
    narrow = pruning.prune(full, [4, 1, 3, 1, 1, 2, 5, 5])
    again = pruning.prune(narrow, [1, 1, 2, 1, 1, 1, 2, 3])
    assert Network.from_model(again)(torch.zeros(1, 21, 64)).shape == (1, 1)


def test_a_collapsed_layer_is_never_emitted(model, stage):
    with pytest.raises(CollapseError, match="would remove a whole layer"):
        stage(Prune(kind="prune", budget=40))
    with pytest.raises(CollapseError, match="would remove a whole layer"):
        stage(Prune(kind="prune", budget=999, ratios=[1.0] * len(pruning.group_widths(model))))
    name = "layers.0.norm.bias"
    dead = replace(model, state={**model.state, name: model.state[name] - 1000})
    for settings in (Prune(kind="prune", budget=400), Quantise(kind="quantise")):
        with pytest.raises(CollapseError, match="layer 0 has collapsed"):
            stage(settings, Trained(dead))


def test_the_search_resumes_and_is_shared_between_workers(tmp_path):
    model, scored = untrained("window"), []

    def score(widths):
        scored.append(widths)
        if len(scored) == 2:
            raise CollapseError
        return 1 / widths[0]

    def work(trials, seed=0):
        settings = Search(trials=trials, storage=str(tmp_path / "shared" / "journal"))
        return search_widths(model, 1200, settings, score, "study", tmp_path / "unused", seed)

    assert len(work(4)) == 3  # the collapsed trial counts, but can never win
    assert len(work(4)) == 3
    assert len(scored) == 4
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [14, 14]))
    assert len(scored) in (14, 15)
    trials = work(14)
    assert trials[0]["widths"][0] == max(trial["widths"][0] for trial in trials)
    assert trials[0]["pareto"]
    assert all(trial["parameters"] <= 1200 for trial in trials)


def test_a_killed_search_draws_the_same_trials(tmp_path):
    model, calls = untrained("window"), []

    def score(widths):
        calls.append(widths)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return 1 / widths[0]

    def work(journal):
        return search_widths(model, 1200, Search(trials=12), score, "study", tmp_path / journal, 0)

    with pytest.raises(KeyboardInterrupt):
        work("killed")
    assert work("killed") == work("whole")


def test_factors_split_into_a_normalised_multiplier():
    factors = np.geomspace(1e-6, 0.99, 5000)
    multiplier, shift = split_factor(factors)
    assert multiplier.min() >= 128
    excess = real_factor(multiplier, shift) / factors
    assert excess.min() >= 1
    assert excess.max() <= 129 / 128


def test_int8_costs_almost_no_auc(stage):
    _, report = stage(Quantise(kind="quantise"))
    assert report["float"]["auc"] > 0.9
    assert report["validation"]["auc"] == pytest.approx(report["float"]["auc"], abs=0.002)


@pytest.mark.parametrize("bits", [8, 4])
def test_the_engine_agrees_with_the_simulation(model, bits, conversation, tmp_path):
    features = torch.tensor(engine_features(model.frontend, conversation))
    if model.frontend.family == "streaming":
        features = features.transpose(0, 1)
    integer, _ = quantise(refresh_norms(model, features), features, bits)
    Trained(model, integer).save(tmp_path / "model")
    probabilities = Scorer(tmp_path / "model.stapes", sample_rate=16_000).push(conversation)
    simulated = SimulatedModel(integer)(features).detach().sigmoid().flatten().numpy()
    assert simulated.std() > 0.1
    assert np.abs(probabilities - simulated).mean() < 0.01


def test_an_untrained_simulation_gives_its_model_back(model):
    integer, _ = quantise(model, toy_rows(model.frontend).sample(), 4)
    assert model_file.encode(SimulatedModel(integer).to_model()) == model_file.encode(integer)


@pytest.mark.parametrize("angle", [None, Angle()])
def test_int4_training_recovers_from_rounding(model, stage, angle):
    training = Training(steps=60, batch=32, learning_rate=0.01)
    rounded, _ = stage(Quantise(kind="quantise", bits=4))
    trained, report = stage(Quantise(kind="quantise", bits=4, training=training, angle=angle))
    *backbone, classifier = trained.integer.layers
    assert all(np.abs(layer.weights).max(initial=0) <= 7 for layer in backbone)
    assert not np.array_equal(backbone[0].weights, rounded.integer.layers[0].weights)
    frozen = np.array_equal(classifier.weights, rounded.integer.layers[-1].weights)
    assert frozen == (angle is not None)
    assert report["validation"]["auc"] > report["float"]["auc"] - 0.02


@pytest.mark.parametrize("quantised", [False, True])
def test_calibration_sets_the_false_alarms_and_keeps_the_auc(stage, quantised):
    start = stage(Quantise(kind="quantise"))[0] if quantised else None
    _, report = stage(Calibrate(kind="calibrate", false_alarms=0.02, threshold=0.4), start)
    assert report["false_alarms_before"] > 0.04
    assert 0.01 < report["false_alarms_after"] <= 0.02
    assert report["threshold"] == 0.4
    assert report["negative_set"]["decisions"] > 0
    tolerance = 1e-3 if quantised else 1e-6  # integer logits saturate
    assert report["validation"]["auc"] == pytest.approx(report["before"]["auc"], abs=tolerance)


def test_easy_negatives_raise_the_scores_only_so_far(stage):
    _, report = stage(Calibrate(kind="calibrate", false_alarms=0.9, max_raise=0.25))
    assert report["shift"] == 0.25


def test_clipping_the_largest_values_gives_finer_steps():
    model = toy_model("streaming")
    sample = toy_rows(model.frontend).sample()
    whole, clipped = (quantise(model, sample, clipped_share=share)[1] for share in (0, 0.05))
    assert np.median(clipped / whole) < 0.8
