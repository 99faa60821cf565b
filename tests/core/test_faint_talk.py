"""``ignore_below_db`` drops talk far below the main talker's, and keeps the user."""

import copy

import numpy as np
import pytest
from random_models import random_streaming_model, random_window_model

import stapes
from stapes.model_file import encode
from stapes.scoring import Scorer

RATE = 16_000


def at(samples, dbfs):
    return samples * 10 ** (dbfs / 20) / samples.std()


def pause(seconds):
    return np.zeros(int(seconds * RATE))


@pytest.fixture(scope="module")
def voices(clips):
    """Each adult's talk, from its first sound to its last."""
    loud = [(x, np.flatnonzero(np.abs(x) > np.abs(x).max() / 10)) for x in clips("speech/adult*")]
    return [x[where[0] : where[-1]].astype(float) for x, where in loud]


def talk(voices, first, dbfs, seconds):
    """Several people in turn, with pauses that end a segment."""
    parts = [np.r_[at(x, dbfs), pause(0.7)] for x in voices[first:] + voices[:first]]
    return np.resize(np.concatenate(parts), seconds * RATE)


def after(before, then, db=25, **options):
    """The segments that start in `then`, timed from there."""
    audio, edge = np.concatenate([*before, pause(1), then]), sum(map(len, before)) / RATE + 0.8
    audio += np.random.default_rng(0).normal(0, 2e-5, len(audio))
    found = stapes.detect(audio.clip(-1, 1), RATE, ignore_below_db=db, **options)
    return [(start - edge, end - edge) for start, end in found if start >= edge]


def seconds(spans):
    return sum(end - start for start, end in spans)


@pytest.mark.parametrize("model", ["base", "tiny"])
@pytest.mark.parametrize(("first", "dbfs"), [(0, -16), (2, -26), (4, -20)])
def test_a_faint_television_is_ignored_only_on_request(voices, model, first, dbfs):
    user, others = [talk(voices, first, dbfs, 6)], talk(voices, first + 3, dbfs - 36, 15)
    assert after(user, others, model=model) == []
    assert seconds(after(user, others, None, model=model)) > 8


def test_a_short_turn_is_enough_but_is_soon_forgotten(voices):
    (start, _), *_ = after([at(voices[0][:RATE], -26)], talk(voices, 3, -62, 30))
    assert 10 < start < 26


def test_before_anyone_has_spoken_only_the_floor_applies(voices):
    assert after([], talk(voices, 0, -77, 30)) == []
    assert seconds(after([], talk(voices, 0, -77, 30), None)) > 10
    assert all(after([], at(voice, -55)) for voice in voices)


def test_a_user_who_drops_by_15_db_is_kept(voices):
    for first in range(0, 10, 2):
        loud, soft = [talk(voices, first, -26, 6)], talk(voices, first + 1, -41, 6)
        assert seconds(after(loud, soft)) > 0.9 * seconds(after(loud, soft, None))


def test_talk_near_the_margin_is_not_chopped(voices):
    user = [talk(voices, 0, -20, 6)]
    for down in range(20, 33, 3):
        others = talk(voices, 3, -20 - down, 20)
        assert len(after(user, others)) <= len(after(user, others, None)) + 1


@pytest.mark.parametrize("spoken_before", [False, True])
def test_a_shout_or_a_knock_does_not_deafen(voices, clips, spoken_before):
    user = talk(voices, 0, -45, 6)
    for sound in (voices[2][:RATE], *clips("noise/knock*")):
        before = [user[: spoken_before * len(user)], pause(1), at(sound.astype(float), -8)]
        assert seconds(after(before, user)) > 0.95 * seconds(after(before, user, None))


def test_a_much_quieter_speaker_is_heard_after_30_seconds(voices):
    (start, _), *_ = after([talk(voices, 0, -14, 6)], talk(voices, 3, -54, 40))
    assert 27 < start < 31


def test_a_louder_speaker_takes_over(voices):
    television = talk(voices, 3, -56, 10)
    assert after([television], television)
    assert after([television, talk(voices, 0, -20, 5)], television) == []


def test_every_output_is_silenced_and_chunks_do_not_matter(conversation):
    design = random_streaming_model(0, settled_steps=6, second_look_steps=32)
    model = stapes.Model("mine", encode(design))
    audio = np.r_[conversation[:100_000], conversation[:100_000] // 1000]

    def scores(chunks, method, db=25):
        scorer = Scorer(model, sample_rate=RATE, ignore_below_db=db)
        return np.frombuffer(b"".join(map(getattr(scorer, method), chunks)), np.uint16)

    for method in ("push_codes", "look_codes"):
        whole = scores([audio], method)
        np.testing.assert_array_equal(scores(np.array_split(audio, 901), method), whole)
        np.testing.assert_array_equal(scores([np.c_[audio * 0, audio]], method), whole)
        assert whole[-200:].max() < 30 < np.median(scores([audio], method, None)[-200:])
        assert whole.max() > 30_000


def test_late_outputs_keep_the_soft_start_before_a_peak(conversation):
    design = random_streaming_model(0, settled_steps=6, second_look_steps=32)
    model = stapes.Model("mine", encode(design))
    audio = np.r_[np.zeros(RATE, np.int16), conversation[24_000:56_000]]
    scores = stapes.probabilities(audio, RATE, model=model, ignore_below_db=25)
    live = Scorer(model, sample_rate=RATE, ignore_below_db=25).push(audio)
    firsts = [np.argmax(x > 0.001) for x in (live, scores.values, scores.second_look.values)]
    assert firsts == [62, 62 - 6, 62 - 32]


def test_it_changes_while_running_and_is_copied_and_forgotten(voices):
    stream, faint = stapes.Stream(sample_rate=RATE), talk(voices, 3, -56, 5)
    stream.configure(ignore_below_db=25)
    stream.push(np.r_[talk(voices, 0, -20, 6), pause(2)].clip(-1, 1))
    off, flushed = copy.copy(stream), copy.copy(stream)
    off.configure(ignore_below_db=None)
    flushed.flush()
    assert [bool(each.push(faint)) for each in (stream, off, flushed)] == [False, True, True]


@pytest.mark.parametrize("db", [0, -25, 91, "25", float("nan")])
def test_a_bad_margin_is_refused(db):
    with pytest.raises(stapes.StapesError, match="ignore_below_db"):
        stapes.Stream(sample_rate=RATE, ignore_below_db=db)


def test_a_window_model_refuses_it():
    model = stapes.Model("mine", encode(random_window_model(0)))
    with pytest.raises(stapes.StapesError, match="needs a streaming model"):
        stapes.probabilities(pause(1), RATE, model=model, ignore_below_db=25)
