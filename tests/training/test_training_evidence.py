"""The figures that calibration chooses by, on outputs whose right answers are plain."""

from dataclasses import replace

import numpy as np
import pytest

from stapes.model_file.weights import encode_weights, load_weights
from stapes.training.loop.rows import Rows
from stapes.training.network.architectures import describe_network
from stapes.training.network.modules import initialise
from stapes.training.segmenting import Hearing, Rule
from stapes.training.settings import Evidence, StreamingNetwork
from stapes.training.stages.evidence import Trials, choose_rule

NETWORK = StreamingNetwork(family="streaming", frontend="frugal", settled_ms=64, second_look_ms=512)
MODEL = initialise(describe_network(NETWORK), seed=0)


def hearing(*scenes):
    """Each scene has one sound of (settled logit, second look, is speech) from 1.6 to 1.92 s."""
    logits = np.full((len(scenes), 250, 3), -6, np.float32)
    labels = np.zeros((len(scenes), 250), np.uint8)
    for row, (settled, look, spoken) in enumerate(scenes):
        logits[row, 50:60], labels[row, 50:60] = (settled, settled, look), spoken
    return Hearing(MODEL, logits, Rows(logits, labels, labels, ~labels.any(1, keepdims=True), 250))


SURE, DOUBTFUL_WORD, COUGH, MISSED = (4, 4, 1), (0.25, 2, 1), (0.25, -5, 0), (-2, -2, 1)


def test_the_figures_count_what_the_segmenter_did():
    heard = hearing(SURE, DOUBTFUL_WORD, COUGH, COUGH, MISSED, SURE)
    plain, strict = heard.outcome(Rule()), heard.outcome(Rule(0.3))
    assert (plain.false_segments, plain.turns_found, plain.speech_kept) == (2, 0.75, 0.75)
    assert plain.start_delay == pytest.approx((3 + 2) * 0.032)
    assert (strict.false_segments, strict.turns_found) == (0, 0.75)
    assert heard.outcome(Rule(0.3, 1, -3)).turns_found == 0.5


def test_the_chosen_rule_drops_the_coughs_and_keeps_the_words():
    trials = Trials(hearing(SURE), hearing(SURE, DOUBTFUL_WORD), hearing(COUGH, COUGH))
    rule, report = choose_rule(trials, Evidence(), second_look=True)
    assert rule.min_evidence > 0.08
    assert report["without_evidence"]["false_segments"] == 2
    assert report["with_evidence"]["false_segments"] == 0
    assert report["with_evidence"]["single_words_found"] == 1
    assert report["false_segments_at_97_percent_of_words"] == 0


@pytest.mark.parametrize(
    ("talk", "words"),
    [(SURE, (0.25, -5, 1)), (SURE, MISSED), (DOUBTFUL_WORD, SURE)],
    ids=["words sound like coughs", "words are missed anyway", "starts would be late"],
)
def test_words_and_promptness_come_before_false_segments(talk, words):
    trials = Trials(hearing(talk), hearing(words), hearing((0.25, -5, 0)))
    _, report = choose_rule(trials, Evidence(), second_look=True)
    assert report["with_evidence"]["false_segments"] == 1


def test_float_weights_keep_the_rule(tmp_path):
    path = tmp_path / "a.safetensors"
    path.write_bytes(encode_weights(replace(MODEL, min_evidence=0.25, second_look_weight=3)))
    read = load_weights(path)
    assert (read.second_look_steps, read.min_evidence, read.second_look_weight) == (16, 0.25, 3)
