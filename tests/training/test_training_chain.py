"""Recipes run through the command line on real audio, from labelling to the engine."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import stapes
from stapes.cli.app import main
from stapes.evaluation.measures.metrics import roc_auc
from stapes.model_file.features import engine_features
from stapes.training import pipeline
from stapes.training.network.modules import SECOND_LOOK, SETTLED
from stapes.training.prerequisites import prerequisites
from stapes.training.recipe import load_recipe
from stapes.training.trained import Trained

SCENES = "[scenes]\ncount = 120\nvalidation_count = 30\n"
STREAMING = f"""version = 1
network = {{ family = "streaming", channels = 8, dilations = [1, 2, 4] }}
stages = [
    {{ kind = "fit", steps = 120, batch = 8 }},
    {{ kind = "quantise" }},
    {{ kind = "calibrate", false_alarms = 0.05 }},
]
{SCENES}"""
BRIEFLY = "steps = 60, learning_rate = 0.005"
WINDOW = f"""version = 1
network = {{ family = "window" }}
stages = [
    {{ kind = "fit", steps = 150, batch = 48, learning_rate = 0.005 }},
    {{ kind = "prune", budget = 4000, search = {{ trials = 3, training = {{ steps = 20 }} }} }},
    {{ kind = "distil", steps = 250, batch = 64 }},
    {{ kind = "quantise", bits = 4, angle = {{}}, training = {{ {BRIEFLY} }} }},
    {{ kind = "calibrate", false_alarms = 0.05 }},
]
{SCENES}"""


@pytest.fixture(scope="module")
def arguments(data_folder, tmp_path_factory):
    """The command line for a recipe's text. Every run shares one cache."""
    cache = tmp_path_factory.mktemp("cache")

    def build(recipe, folder, *more):
        (folder / "recipe.toml").write_text(recipe)
        words = ["train", folder / "recipe.toml", "-o", folder, "--cache", cache, "-j", 1]
        for role in ("speech", "noise", "music", "rooms"):
            words += [f"--{role}", data_folder / role]
        return [str(word) for word in (*words, "--device", "cpu", *more)]

    return build


@pytest.fixture(scope="module")
def streaming(arguments, tmp_path_factory):
    """The folder of a finished run."""
    folder = tmp_path_factory.mktemp("streaming")
    with pytest.raises(SystemExit) as stopped:
        main(arguments(STREAMING, folder))
    assert not stopped.value.code
    return folder


@pytest.fixture
def engine_auc(conversation, conversation_truth):
    def score(path):
        heard = stapes.probabilities(conversation, sample_rate=16_000, model=path)
        truth = [any(start <= t < end for start, end in conversation_truth) for t in heard.times]
        return roc_auc(truth, heard.values)

    return score


def test_a_streaming_recipe_makes_a_model_that_finds_speech(streaming, engine_auc):
    result = json.loads((streaming / "recipe.json").read_text())
    assert result["validation"]["auc"] > 0.8
    assert result["validation"]["false_alarms"] <= 0.05
    assert engine_auc(streaming / "recipe.stapes") > 0.85


def test_the_whole_compression_chain_learns(arguments, run_cli, tmp_path, engine_auc):
    finished = run_cli(*arguments(WINDOW, tmp_path))
    assert (finished.code, finished.out) == (0, f"{tmp_path / 'recipe.stapes'}\n")
    result = json.loads((tmp_path / "recipe.json").read_text())
    assert result["stages"][0]["parameters"] == 81_090
    assert 3900 < result["parameters"] <= 4000
    assert Trained.load(tmp_path / "recipe").integer.layers[0].bits == 4
    assert (tmp_path / "recipe.pareto.png").read_bytes().startswith(b"\x89PNG")
    assert result["validation"]["auc"] > 0.65
    assert engine_auc(tmp_path / "recipe.stapes") > 0.75


def test_an_interrupted_run_resumes_to_the_same_files(
    streaming, arguments, run_cli, tmp_path, monkeypatch
):
    run_stage, ran = pipeline.run_stage, []

    def interrupted_once(stage, *rest):
        ran.append(stage.kind)
        if len(ran) == 2:
            raise KeyboardInterrupt
        return run_stage(stage, *rest)

    monkeypatch.setattr(pipeline, "run_stage", interrupted_once)
    assert run_cli(*arguments(STREAMING, tmp_path)).code != 0
    assert not (tmp_path / "recipe.stapes").exists()
    assert run_cli(*arguments(STREAMING, tmp_path)).code == 0
    assert ran == ["fit", "quantise", "quantise", "calibrate"]
    for name in ("recipe.stapes", "recipe.safetensors"):
        assert (tmp_path / name).read_bytes() == (streaming / name).read_bytes()


@pytest.mark.parametrize(("pattern", "left"), [("*.json", b""), ("*.json", b"{}"), ("*.saf*", b"")])
def test_a_stage_with_a_damaged_file_is_redone(
    streaming, arguments, run_cli, tmp_path, pattern, left
):
    shutil.copytree(streaming / "recipe.work", tmp_path / "recipe.work")
    next((tmp_path / "recipe.work").glob(f"quantise{pattern}")).write_bytes(left)
    done = run_cli(*arguments(STREAMING, tmp_path))
    assert done.code == 0 and done.err.count("already done") == 2
    assert (tmp_path / "recipe.stapes").read_bytes() == (streaming / "recipe.stapes").read_bytes()


def test_no_model_is_replaced_unasked_and_no_input_ever(streaming, arguments, run_cli):
    before = (streaming / "recipe.stapes").read_bytes()
    assert "already exists" in run_cli(*arguments(STREAMING, streaming)).err
    onto_itself = f'version = 1\nstart = "recipe"\nstages = [{{ kind = "reset" }}]\n{SCENES}'
    assert "also an input" in run_cli(*arguments(onto_itself, streaming, "--force")).err
    assert (streaming / "recipe.stapes").read_bytes() == before


def test_recalibration_changes_only_the_output_bias(streaming, arguments, run_cli, tmp_path):
    recipe = f'version = 1\nstages = [{{ kind = "calibrate", false_alarms = 0.005 }}]\n{SCENES}'
    assert run_cli(*arguments(recipe, tmp_path, "--start", streaming / "recipe.stapes")).code == 0
    old, new = (Trained.load(folder / "recipe").integer.layers for folder in (streaming, tmp_path))
    assert all(np.array_equal(a.weights, b.weights) for a, b in zip(old, new, strict=True))
    assert new[-1].bias < old[-1].bias


def test_a_named_teacher_may_have_another_frontend(streaming, arguments, run_cli, tmp_path):
    teacher = json.dumps(str(streaming / "recipe.stapes"))
    recipe = STREAMING.replace("channels = 8", "bands = 16, channels = 6").replace(
        '"fit", steps = 120', f'"distil", teacher = {teacher}, teacher_weight = 1, steps = 80'
    )
    assert run_cli(*arguments(recipe, tmp_path)).code == 0
    assert json.loads((tmp_path / "recipe.json").read_text())["validation"]["auc"] > 0.75


def test_two_processes_train_together_under_torchrun(streaming, arguments, tmp_path, engine_auc):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launch, "-m", "stapes", *arguments(STREAMING, tmp_path)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout == f"{tmp_path / 'recipe.stapes'}\n"
    assert engine_auc(tmp_path / "recipe.stapes") > 0.85
    # Each process normalises its own half of a batch, so the result differs from one process's.
    assert (tmp_path / "recipe.stapes").read_bytes() != (streaming / "recipe.stapes").read_bytes()


def test_the_fine_tuning_recipe_adapts_to_labelled_recordings(
    streaming, run_cli, tmp_path, conversation_path, engine_auc
):
    (recordings := tmp_path / "recordings").mkdir()
    for suffix in (".flac", ".rttm"):
        shutil.copy(conversation_path.with_suffix(suffix), recordings)
    start = streaming / "recipe.stapes"
    small = [
        "scenes.count=60",
        "scenes.validation_count=10",
        "stages.0.steps=400",
        "stages.0.batch=8",
    ]
    options = ["--start", start, "--recordings", recordings, "-o", tmp_path, "-j", 1]
    done = run_cli("train", "fine-tune", *options, *(f"--set={text}" for text in small))
    assert done.code == 0 and re.search(r"their AUC +0\.\d+ +[01]\.\d+\n", done.err)
    assert 1 - engine_auc(tmp_path / "fine-tune.stapes") < 0.8 * (1 - engine_auc(start))
    compared = json.loads((tmp_path / "fine-tune.json").read_text())["comparison"]
    before, after = (compared[when]["other_sounds"]["false_alarms"] for when in compared)
    assert after < 1.5 * before


def test_a_recalibration_says_when_it_changed_nothing(streaming, arguments, run_cli, tmp_path):
    stage = '{ kind = "calibrate", false_alarms = 0.9, max_raise = 0 }'
    recipe = f"version = 1\nstages = [{stage}]\n{SCENES}"
    done = run_cli(*arguments(recipe, tmp_path, "--start", streaming / "recipe.stapes"))
    assert "changed nothing" in done.err
    assert (tmp_path / "recipe.stapes").read_bytes() == (streaming / "recipe.stapes").read_bytes()


def test_a_missing_start_model_is_trained_from_the_recipe_beside(arguments, tmp_path, run_cli):
    (tmp_path / "first.toml").write_text(STREAMING)
    second = f'version = 1\nstart = "first"\nstages = [{{ kind = "quantise" }}]\n{SCENES}'
    assert run_cli(*arguments(second, tmp_path)).code == 0
    assert stapes.load_model(tmp_path / "recipe.stapes").parameters == (
        stapes.load_model(tmp_path / "first.stapes").parameters
    )


def test_a_fused_recipe_learns_from_what_its_miner_chose(arguments, tmp_path, run_cli, engine_auc):
    (tmp_path / "first.toml").write_text(STREAMING)
    settings = ["fused=true", "scenes.miner=first", "stages.0.optimiser=soap"]
    words = arguments(STREAMING, tmp_path, *(f"--set={text}" for text in settings))
    assert run_cli(*words).code == 0
    assert engine_auc(tmp_path / "recipe.stapes") > 0.85
    (tmp_path / "first.stapes").unlink()
    refused = run_cli(*words, "--force")
    assert refused.code == 1 and "quantise it first" in refused.err


def test_recipes_that_need_one_another_are_refused(arguments, tmp_path, run_cli):
    needs = 'version = 1\nstart = "{}"\nstages = [{{ kind = "quantise" }}]\n'
    (tmp_path / "first.toml").write_text(needs.format("recipe"))
    finished = run_cli(*arguments(needs.format("first"), tmp_path))
    assert finished.code == 1 and "recipe > first > recipe" in finished.err


@pytest.mark.parametrize("name", stapes.shipped_models())
def test_every_shipped_model_has_a_recipe_that_can_start(name, tmp_path):
    path = Path(__file__).parents[2] / "recipes" / f"{name}.toml"
    recipe = load_recipe(path)
    available = set(stapes.shipped_models()) - {name}
    for model, plan in (*prerequisites(path, recipe, tmp_path, {}).items(), (name, recipe)):
        assert available.issuperset(pipeline.models_read(plan))
        available.add(model)


@pytest.mark.parametrize("fused", [True, False, None])
def test_the_recipes_that_run_first_can_do_without_a_compiler(fused, tmp_path):
    (tmp_path / "first.toml").write_text(f"fused = true\n{STREAMING}")
    path = tmp_path / "second.toml"
    path.write_text('version = 2\nstart = "first"\nstages = [{ kind = "quantise" }]')
    earlier = prerequisites(path, load_recipe(path), tmp_path, {"fused": fused, "seed": 77})
    assert {plan.fused for plan in earlier.values()} == {bool(fused)}
    assert all(plan.seed != 77 for plan in earlier.values())


def test_a_calibration_keeps_its_raw_predictions(streaming):
    stage = json.loads((streaming / "recipe.json").read_text())["stages"][-1]
    with np.load(streaming / "recipe.calibration.npz") as kept:
        logits, shifts = kept["logits"], kept["shifts"]
    assert logits.size == stage["negative_set"]["decisions"]
    assert np.mean(logits >= 0) == pytest.approx(stage["false_alarms_before"], abs=1e-6)
    assert shifts.tolist() == [stage["shift"]]


def test_a_frugal_student_learns_a_settled_output_and_a_second_look(
    arguments, streaming, run_cli, tmp_path, engine_auc, conversation
):
    network = [f"--set=network.{key}" for key in ("frontend=frugal", "settled_ms=64")]
    network += ["--set=network.second_look_ms=256", "--set=stages.2.evidence={words=0,scenes=60}"]
    teacher = f"stages.0.teacher={streaming / 'recipe.safetensors'}"
    taught = ("--set", teacher, "--set", "stages.0.teacher_weight=0.3")
    done = run_cli(*arguments(STREAMING, tmp_path, *network, *taught))
    assert done.code == 0, done.err
    model = stapes.load_model(tmp_path / "recipe.stapes")
    assert (model.step_samples, model.settled_steps, model.second_look_steps) == (512, 2, 8)
    chosen = json.loads((tmp_path / "recipe.json").read_text())["stages"][-1]["evidence"]
    assert model.min_evidence == chosen["min_evidence"] > 0
    assert engine_auc(tmp_path / "recipe.stapes") > 0.85

    trained = Trained.load(tmp_path / "recipe.stapes")
    features = torch.tensor(engine_features(trained.weights.frontend, conversation)).transpose(0, 1)
    simulated = trained.module().aligned(features)[0].sigmoid().detach().numpy()
    heard = stapes.probabilities(conversation, 16_000, model=model)
    assert np.abs(heard.values - simulated[:, SETTLED]).mean() < 0.01
    assert np.abs(heard.second_look.values[:-8] - simulated[:-8, SECOND_LOOK]).mean() < 0.01
    assert roc_auc(heard.values[:-8] > 0.5, simulated[:-8, SECOND_LOOK]) > 0.9
