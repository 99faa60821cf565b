"""The training loop and its losses."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from toy_examples import toy_rows, untrained

from stapes.errors import StapesError
from stapes.model_file.layers import Frontend
from stapes.training.examples import TEACHER_ONLY
from stapes.training.loop import fit as fitting
from stapes.training.loop.objectives import Objective
from stapes.training.loop.rows import Batch
from stapes.training.loop.soap import Soap
from stapes.training.loop.validation import measure
from stapes.training.loop.world import World
from stapes.training.network.modules import Network, Scoring
from stapes.training.settings import Training


def train(settings, seed=0, **options):
    network = Network.from_model(untrained("streaming"))
    fitting.fit(Objective(network, settings), toy_rows(network.frontend), seed, World(), **options)
    return network


def scores(network):
    return measure(network, toy_rows(network.frontend, seed=1), torch.device("cpu"))


@pytest.mark.parametrize("optimiser", ["adamw", "soap", "sgd"])
def test_a_killed_run_resumes_to_the_same_weights(optimiser, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    settings = Training(steps=100, batch=4, optimiser=optimiser, average_share=0.8)
    checkpoint, allowed = tmp_path / "checkpoint", [2]

    def validate():
        allowed[0] -= 1
        if allowed[0] < 0:
            raise KeyboardInterrupt
        return {"loss": 0.0, "auc": 0.0}

    with pytest.raises(KeyboardInterrupt):
        train(settings, checkpoint=checkpoint, validate=validate)
    allowed[0] = 2  # enough for the second half, but not for starting again
    resumed = train(settings, checkpoint=checkpoint, validate=validate)
    np.testing.assert_equal(resumed.to_model().state, train(settings).to_model().state)
    assert scores(resumed)["auc"] > 0.85


def test_soap_sees_through_correlated_inputs_that_hold_adam_back():
    generator = torch.Generator().manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(8, 8, generator=generator)).Q
    inputs = mixing @ (torch.logspace(0, -2, 8)[:, None] * torch.randn(8, 256, generator=generator))
    wanted = torch.randn(4, 8, generator=generator)

    def error(make):
        kernel = torch.zeros(4, 8, 1, requires_grad=True)
        optimiser = make([kernel])
        for _ in range(300):
            optimiser.zero_grad()
            ((kernel[..., 0] - wanted) @ inputs).square().mean().backward()
            optimiser.step()
        return (kernel[..., 0] - wanted).norm()

    adam = error(lambda values: torch.optim.Adam(values, 0.03, (0.95, 0.99)))
    assert error(lambda values: Soap(values, 0.03, 0)) < adam / 3


def test_another_seed_gives_another_model():
    first, second = (train(Training(steps=3, batch=4), seed).to_model() for seed in (0, 1))
    assert not np.allclose(*(model.state["layers.0.conv.weight"] for model in (first, second)))


@pytest.mark.parametrize("extra", [{"negative_weight": 8.0}, {"hard_negative_weight": 0.5}])
def test_weight_on_negatives_cuts_false_alarms(extra):
    plain, wary = (scores(train(Training(steps=60, batch=8, **more))) for more in ({}, extra))
    assert wary["false_alarms"] < plain["false_alarms"] / 2


def test_a_student_follows_its_teacher_over_the_targets():
    rows = toy_rows(untrained("streaming").frontend)
    contrary = (2 - 4 * rows.targets[..., None]).astype(np.float32)
    student = train(Training(steps=60, batch=8, teacher_weight=1.0), teacher=contrary)
    assert scores(student)["auc"] < 0.15


class Echo(Scoring):
    """Its logits are its input."""

    frontend, settled_steps, second_look_steps = Frontend(), 0, 0

    def outputs(self, features):
        return features[..., None]


def test_a_settled_output_is_taught_the_target_of_its_own_time():
    network = Echo()
    network.settled_steps = 3
    network.outputs = lambda features: features
    targets = torch.tensor([[0.0] * 5 + [1.0] * 5 + [0.0] * 5])
    outputs = torch.zeros(1, 15, 2, requires_grad=True)
    Objective(network, Training())(Batch(outputs, targets, torch.zeros(1, 1))).backward()
    assert (-outputs.grad[0, :, 1].sign()).tolist() == [0] * 3 + [-1] * 5 + [1] * 5 + [-1] * 2


def test_a_false_segment_is_the_worst_stretch_of_a_scene_with_no_speech():
    logits = torch.full((2, 30, 1), -20.0)
    logits[:, 3], logits[:, 10:18] = 9, 1  # a click, and a lower sound that lasts
    negative = torch.tensor([[1.0], [0.0]])
    batch = Batch(logits[..., 0], torch.zeros(2, 30), negative)
    extra = Objective(Echo(), Training(false_segment_weight=2))(batch)
    assert extra - Objective(Echo(), Training())(batch) == pytest.approx(np.log1p(np.e), abs=1e-4)


def test_rehearsed_steps_follow_the_teacher_alone():
    logits = torch.ones(1, 2, requires_grad=True)
    batch = Batch(
        logits, torch.tensor([[TEACHER_ONLY, 0.0]]), torch.zeros(1, 1), torch.ones(1, 2, 1)
    )
    Objective(Echo(), Training(teacher_weight=0.2))(batch).backward()
    assert logits.grad[0, 0] == pytest.approx(0, abs=1e-6) and logits.grad[0, 1] > 0.1


def test_the_loss_is_smoothed_two_class_cross_entropy_plus_kl():
    torch.manual_seed(0)
    student, teacher = torch.randn(2, 50, 1) * 3
    labels = (torch.rand(50, 1) < 0.5).float()
    settings = Training(label_smoothing=0.09, teacher_weight=0.25, temperature=2)
    loss = Objective(Echo(), settings)(Batch(student, labels, labels, teacher[..., None]))
    ours, theirs = (torch.cat([0 * logits, logits], 1) for logits in (student, teacher))
    entropy = torch.nn.functional.cross_entropy(ours, labels[:, 0].long(), label_smoothing=0.09)
    divergence = torch.nn.functional.kl_div(
        (ours / 2).log_softmax(1), (theirs / 2).softmax(1), reduction="batchmean"
    )
    torch.testing.assert_close(loss, 0.75 * entropy + 0.25 * 4 * divergence)


def test_the_papers_rate_is_a_triangle_that_peaks_at_the_setting():
    settings = Training(optimiser="sgd", learning_rate=3.5e-3, cycles=2)
    rates = [fitting.learning_rate(settings, step, 1000) for step in (0, 125, 250, 500, 750)]
    assert rates == pytest.approx([0, 1.75e-3, 3.5e-3, 0, 3.5e-3], abs=1e-5)


def test_divergence_stops_with_a_message():
    network = Network.from_model(untrained("streaming"))
    rows = toy_rows(network.frontend)
    broken = replace(rows, targets=np.full_like(rows.targets, np.nan))
    with pytest.raises(StapesError, match="diverged"):
        fitting.fit(Objective(network, Training(steps=2, batch=2)), broken, 0, World())


def test_onset_weight_falls_on_the_first_six_steps_of_speech():
    targets = torch.tensor([[0.0] * 10 + [1.0] * 10 + [0.0] * 10])
    logits = torch.zeros(1, 30, requires_grad=True)
    objective = Objective(Echo(), Training(onset_weight=3))
    objective(Batch(logits, targets, torch.zeros(1, 1))).backward()
    weights = (logits.grad / logits.grad[0, 0]).abs()
    assert weights[0].tolist() == pytest.approx([1] * 10 + [4] * 6 + [1] * 14)


@pytest.mark.parametrize("family", ["streaming", "window"])
def test_bfloat16_training_learns(family):
    network = Network.from_model(untrained(family))
    settings = Training(steps=80, batch=32, learning_rate=0.01)
    rows = toy_rows(network.frontend, 256)
    fitting.fit(Objective(network, settings), rows, 0, World(bfloat16=True))
    assert scores(network)["auc"] > 0.85
