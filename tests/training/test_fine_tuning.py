"""The default fine-tuning of a shipped model, as a user runs it."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import stapes
from benchmarks.fine_tuning import record, winch
from stapes.audio import find_audio, read_mono
from stapes.model import model_path
from stapes.model_file.layers import Frontend
from stapes.model_file.weights import load_weights
from stapes.training.loop.correction import Correction
from stapes.training.loop.rows import Batch
from stapes.training.segmenting import Hearing, Rule
from stapes.training.settings import Adapt
from stapes.training.stages import calibrate
from stapes.training.stages.temper import temper
from stapes.training.trained import Trained
from stapes.training.word_test import word_test


def test_it_halves_a_places_false_segments_and_keeps_words(run_cli, tmp_path, monkeypatch, clips):
    monkeypatch.chdir(tmp_path)
    for side in (0, 1):
        record(tmp_path / str(side), winch, side)
    smaller = "--set=scenes.count=500", "--set=stages.0.steps=400"
    done = run_cli("train", "fine-tune", "--start", "tiny", "--recordings", "0", "-j", 1, *smaller)
    assert done.code == 0, done.err
    for figure in ("false segments in your", "recall", "single words found"):
        assert re.search(rf"{figure}\D+[\d.]+%? +[\d.]+%?\n", done.err)

    noises = [read_mono(path) for path in find_audio(tmp_path / "1/noise")]
    words = [np.pad(word, 16_000) for word in clips("words/*")]
    (false, found), (false_after, found_after) = (
        [
            sum(len(stapes.detect(samples, 16_000, model=model)) for samples in audio)
            for audio in (noises, words)
        ]
        for model in ("tiny", "runs/fine-tune.stapes")
    )
    assert false >= 10 and false_after <= false / 2
    assert found_after == found == len(words)
    before, after = json.loads((tmp_path / "runs/fine-tune.json").read_text())[
        "comparison"
    ].values()
    assert before["words"]["turns_found"] > 0.9
    assert after["words"]["turns_found"] >= before["words"]["turns_found"] - 0.02
    assert after["words"]["turns_found"] > 0.9


@pytest.mark.xfail(reason="a weak spot: it finds 90.6%", raises=AssertionError, strict=True)
def test_tiny_finds_over_92_in_100_of_the_built_in_words():
    tiny = Trained.load(model_path("tiny").with_suffix(".safetensors"))
    rows = word_test(tiny.weights.frontend)
    hearing = Hearing(tiny.weights, rows.logits(tiny.module(), torch.device("cpu")), rows)
    assert hearing.outcome(Rule.of(tiny.weights)).turns_found > 0.92


def test_noise_alone_is_refused_before_any_scene_is_mixed(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record(tmp_path, winch, 0)
    done = run_cli("train", "fine-tune", "--recordings", "noise", "-j", 1)
    assert done.code != 0 and "too little talk" in done.err and "recalibrate" in done.err
    assert (tmp_path / "runs/cache").exists() and not (tmp_path / "runs/cache/scenes").exists()


def tempered(shifts):
    start = load_weights(model_path("tiny").with_suffix(".safetensors"))
    return temper(start, calibrate.shift_float(start, shifts), 0.01, torch.device("cpu"))


def test_a_change_that_costs_words_is_mostly_taken_back():
    assert tempered([-6] * 3).share_kept <= 0.15
    assert tempered([1] * 3).share_kept == 1


def test_a_second_look_that_has_grown_lax_is_made_strict_again():
    assert tempered([0, 0, 0.5]).second_look_shift == pytest.approx(-0.5, abs=0.125)
    assert tempered([0, 0, 0]).second_look_shift == 0


def pulls(old, labels):
    """How the loss moves each step of a network that still gives its old answers."""
    logits = old[None, :, None].clone().requires_grad_()
    network = SimpleNamespace(aligned=lambda given: given, frontend=Frontend())
    batch = Batch(logits, labels[None], torch.zeros(1, 1), logits.detach())
    Correction(network, Adapt(kind="adapt").training)(batch).backward()
    return -logits.grad[0, :, 0]


def test_old_answers_move_only_where_the_labels_contradict_them():
    old, labels = torch.full((500,), -9.0), torch.zeros(500)
    false, missed, right, quiet = (slice(at, at + 20) for at in (50, 150, 250, 400))
    old[false], old[right] = 3, 9
    labels[missed] = labels[right] = 1
    pull = pulls(old, labels) * 500
    assert pull[false].max() < -0.5 and pull[missed].min() > 0.5
    assert pull[right].abs().max() < 0.01 and pull[quiet].abs().max() < 0.01
