"""The default fine-tuning of a shipped model, as a user runs it."""

import json
import re

import numpy as np
import torch

import stapes
from benchmarks.fine_tuning import record, winch
from stapes.audio import find_audio, read_mono
from stapes.model import model_path
from stapes.model_file.weights import load_weights
from stapes.training.stages import calibrate
from stapes.training.stages.temper import temper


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
    assert after["words"]["turns_found"] >= before["words"]["turns_found"] - 0.02 > 0.9


def test_a_change_that_costs_words_is_mostly_taken_back():
    start = load_weights(model_path("tiny").with_suffix(".safetensors"))
    cpu = torch.device("cpu")
    assert temper(start, calibrate.shift_float(start, [-6] * 3), 0.01, cpu)[1] <= 0.15
    assert temper(start, calibrate.shift_float(start, [1] * 3), 0.01, cpu)[1] == 1
