"""A segment needs evidence, and a doubtful one waits for the second look."""

from dataclasses import replace

import numpy as np
import pytest
import reference_frontend
import reference_network
from random_models import random_frugal_model, random_streaming_model

import stapes
from stapes.model_file import encode
from stapes.segments import SecondLook, announced_segments, segment_scores, to_segments

STEP, LAG = 256, 26
SURE, DOUBTFUL, SILENT = 0.99, 0.6, 0.01
LOOKS = {"second_look_weight": 3, "min_evidence": 0.1}
DESIGNS = {
    "16 ms": random_streaming_model(0, settled_steps=6, second_look_steps=32, **LOOKS),
    "32 ms": random_frugal_model(0, second_look_steps=16, **LOOKS),
}


def runs(*parts):
    return np.concatenate([np.full(steps, value) for value, steps in parts])


def found(values, looks, **settings):
    """Each segment's first step, the step after its last, and the step that announced it."""
    settings = stapes.SegmenterSettings(**{"min_evidence": 0.5, "pad_seconds": 0, **settings})
    segments = announced_segments(values, STEP, settings, second_look=SecondLook(looks, LAG, 2))
    return [(round(start / 0.016), round(end / 0.016), step) for (start, end), step in segments]


def test_evidence_is_the_logits_height_times_seconds():
    values = [1 / (1 + np.exp(-2.01))] * 50  # for 0.8 s, one above the threshold's logit
    for needed, count in ((0.79, 1), (0.81, 0)):
        settings = stapes.SegmenterSettings(start_threshold=0.732, min_evidence=needed)
        assert len(segment_scores(values, STEP, settings)) == count


def test_sure_speech_does_not_wait():
    values = runs((SILENT, 10), (SURE, 40), (SILENT, 60))
    assert found(values, np.zeros(110)) == [(10, 50, 16)]


def test_the_second_look_decides_a_doubtful_sound():
    values = runs((SILENT, 10), (DOUBTFUL, 10), (SILENT, 60))
    word = runs((SILENT, 16), (SURE, 4), (SILENT, 60))
    assert found(values, word) == [(10, 20, 19 + LAG)]
    assert found(values, np.zeros(80)) == []
    assert found(values, runs((SURE, 10), (SILENT, 10), (SURE, 60))) == []


@pytest.mark.parametrize("pause", [0, 10, LAG - 1])
def test_a_word_at_the_very_end_has_its_second_look_or_else_is_kept(pause):
    values = runs((SILENT, 10), (DOUBTFUL, 10), (SILENT, pause))
    word = runs((SILENT, 16), (SURE, 4), (SILENT, pause))
    assert found(values, word) == found(values, np.zeros(19)) == [(10, 20, len(values))]
    assert found(values, np.zeros(len(values))) == []


@pytest.mark.parametrize("settings", [{"min_silence_seconds": 0}, {"max_segment_seconds": 0.3}])
def test_settings_that_leave_no_time_for_a_second_look_lose_no_word(settings):
    values = runs((0.75, 20), (SILENT, 2), (SURE, 15), (SILENT, 60))
    assert found(values, np.zeros(len(values)), **settings)[0][0] == 0


def test_a_long_doubtful_sound_is_forgotten_and_speech_after_it_is_not():
    values = runs((0.51, 1000), (SURE, 40), (SILENT, 60))
    ((start, end, step),) = found(values, np.zeros(len(values)))
    assert end == 1040
    assert start <= 1000
    assert (step - start) * STEP <= 24_000


def test_each_pad_has_its_own_end():
    values = runs((SILENT, 50), (SURE, 50), (SILENT, 50))
    pads = {"pad_start_seconds": 0.16, "pad_end_seconds": 0.48}
    assert found(values, values, **pads)[0][:2] == (40, 130)
    assert found(values, values, pad_seconds=0.32, pad_end_seconds=0)[0][:2] == (30, 100)
    stream = stapes.Stream(sample_rate=16_000, **pads)
    stream.configure(pad_seconds=0.01)
    assert stream.settings.packed(STEP)[4:6] == (160, 160)


@pytest.mark.parametrize("look", [SecondLook([0.5], 0), SecondLook([0.5] * 2, 1)])
def test_a_second_look_that_does_not_fit_is_refused(look):
    with pytest.raises(stapes.StapesError, match="second look"):
        segment_scores([0.5], STEP, second_look=look)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_files_streams_and_stored_scores_agree(design, conversation):
    model, audio = stapes.Model("mine", encode(design)), conversation[:200_077]
    scores = stapes.probabilities(audio, 16_000, model=model)
    features = reference_frontend.features(design.frontend, audio)
    looks = reference_network.second_looks(design, features)
    np.testing.assert_array_equal(scores.second_look.values[: len(looks)] * 65536, looks)

    settings = {"start_threshold": np.quantile(scores.values, 0.85), "min_silence_seconds": 0.1}
    answers = set()
    for evidence in (0, None, 1):
        settings["min_evidence"] = evidence
        whole = stapes.detect(audio, 16_000, model=model, **settings)
        stream = stapes.Stream(model, 16_000, **settings)
        events = []
        for chunk in np.array_split(audio, 700):
            horizon, new = stream.horizon, stream.push(chunk)
            assert all(event.time >= horizon for event in new)
            events += new
        assert whole == scores.segments(**settings) == to_segments(events + stream.flush())
        answers.add(tuple(whole))
    assert len(answers) == 3
    assert stapes.detect(np.c_[audio, audio], 16_000, model=model, **settings) == whole


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_last_second_looks_hear_silence(design, conversation):
    model, kept = stapes.Model("mine", encode(design)), 0
    for end in range(30_720, 130_000, 2048):
        audio = np.r_[conversation[end - 30_720 : end - 16], np.zeros(16, np.int16)]
        scores = stapes.probabilities(audio, 16_000, model=model)
        longer = stapes.probabilities(np.pad(audio, (0, 16_000)), 16_000, model=model)
        last = slice(len(scores.values) - model.lag_steps, len(scores.values))
        assert list(scores.second_look.values[last]) == list(longer.second_look.values[last])

        settings = {"start_threshold": np.quantile(scores.values, 0.8), "min_speech_seconds": 0}
        whole = stapes.detect(audio, 16_000, model=model, **settings)
        assert whole == scores.segments(**settings)
        short = scores.second_look._replace(values=scores.second_look.values[:-1])
        kept += whole != replace(scores, second_look=short).segments(**settings)
    assert kept > 2


def test_an_unknown_setting_names_those_that_exist():
    with pytest.raises(stapes.StapesError, match=r"'threshold'.*start_threshold.*min_evidence"):
        stapes.detect(np.zeros(100, np.int16), 16_000, threshold=0.6)
    with pytest.raises(TypeError, match="pad_seconds"):
        stapes.Stream(sample_rate=16_000).configure(pad=1)
