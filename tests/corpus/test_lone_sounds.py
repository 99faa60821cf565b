"""Single words, wordless voices, held vowels and telephone lines in scenes."""

import shutil

import numpy as np
import pytest
from scipy import signal

from stapes.corpus import adapting, codecs
from stapes.corpus.labellers import Column
from stapes.corpus.lone import lone_sounds
from stapes.corpus.pools import load_corpus
from stapes.corpus.settings import DataSettings
from stapes.corpus.signals import SCENE_SAMPLES, frame_power, levelled
from stapes.corpus.voices import drawn_out, inflected
from stapes.labels.grid import runs

rng = np.random.default_rng


@pytest.fixture(scope="module")
def sides(data_folder, conversation_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    for name in ("wordless", "recordings"):
        (folder / name).mkdir()
    rows = ["path,speaker,category"]
    for number in range(12):
        shutil.copy(data_folder / "noise/cough-1.opus", folder / f"wordless/take{number}x.opus")
        rows.append(f"take{number}x.opus,person{number % 4},cough")
    (folder / "wordless/clips.csv").write_text("\n".join(rows))
    for suffix in (".flac", ".rttm"):
        shutil.copy(conversation_path.with_suffix(suffix), folder / "recordings")
    shutil.copy(data_folder / "noise/machine.opus", folder / "recordings")
    (folder / "recordings/machine.txt").write_text("")
    data = DataSettings(
        speech=[data_folder / "speech", data_folder / "words"],
        wordless=[folder / "wordless"],
        recordings=[folder / "recordings"],
        validation_share=0.3,
    )
    return load_corpus(data, folder / "cache", 1)


def test_wordless_voices_are_held_out_by_person(sides):
    learned, held = ({clip.clip.speaker for clip in side.wordless.clips} for side in sides)
    assert learned and held and not learned & held


def test_short_speech_between_pauses_serves_as_words_wherever_it_is(sides):
    words = [word for side in sides for word in side.words.clips]
    assert {word.clip.source for word in words} == {"words", "speech"}
    assert sum(word.clip.source == "words" for word in words) == 10
    for word in words:
        spoken = np.flatnonzero(word.scores()[:, Column.LABEL])
        assert 13 <= spoken[-1] + 1 - spoken[0] <= 80


def test_an_inflected_word_changes_pace_more_than_pitch_and_its_labels_follow():
    audio, scores = np.zeros(64_000, np.float32), np.zeros((400, 3), np.float32)
    audio[40_000:48_000], scores[250:300] = np.sin(np.arange(8000) * 2 * np.pi / 80), 1
    lengths, pitches = [], []
    for seed in range(12):
        heard, labels = inflected(rng(seed), audio, scores)
        power = frame_power(heard)
        (loud,), (spoken,) = runs(power > 0.1), runs(labels[:, Column.LABEL] > 0)
        assert len(labels) == len(power) and np.abs(loud - spoken).max() <= 2
        assert power[loud[0] + 2 : loud[1] - 2].min() > 0.4  # the grains join in phase
        lengths.append(spoken[1] - spoken[0])
        pitches.append(np.abs(np.fft.rfft(heard)).argmax() * 16_000 / len(heard))
    assert min(lengths) < 38 and max(lengths) > 58
    assert 185 < np.median(pitches) < 215 and np.ptp(pitches) > 10


def test_lone_words_are_short_sure_and_where_the_sound_is(sides):
    for seed in range(10):
        talk = lone_sounds(rng(seed), sides[0], 1, syllable_share=0)
        spoken, power = talk.scores[:, Column.LABEL] > 0, frame_power(talk.audio)
        assert len(runs(spoken)) >= 2 and np.diff(runs(spoken)).max() <= 100
        assert (talk.scores[spoken] == 1).all()
        assert power[spoken].sum() > 0.8 * power.sum()


def test_lone_sounds_that_are_not_words_are_heard_and_not_labelled(sides):
    talk = lone_sounds(rng(0), sides[0], 0, syllable_share=0)
    assert frame_power(talk.audio).max() > 0.3 and not talk.scores.any()


def test_a_held_vowel_keeps_its_pitch_and_stays_speech():
    voice = levelled(signal.sawtooth(2 * np.pi * np.arange(24_000) / 125).astype(np.float32))
    audio, scores = drawn_out(rng(0), voice, np.ones((150, 3), np.float32))
    assert len(audio) == 160 * len(scores) >= 160 * 175 and scores.all()
    for piece in audio[: len(audio) // 4000 * 4000].reshape(-1, 4000):
        assert 110 < np.abs(np.fft.rfft(piece)).argmax() * 4 < 150


@pytest.mark.parametrize("seed", [0, 1, 2, 4])
def test_a_telephone_line_is_narrow_and_on_time(conversation, seed):
    talk = levelled(conversation[:SCENE_SAMPLES].astype(np.float32))
    heard = codecs.telephoned(rng(seed), talk)
    spectrum = np.abs(np.fft.rfft(heard)) ** 2
    assert spectrum[len(spectrum) * 9 // 16 :].sum() < 1e-4 * spectrum.sum()
    envelopes = (np.sqrt(frame_power(each)) for each in (heard, talk))
    assert abs(signal.correlate(*envelopes).argmax() - 799) <= 1


def test_lost_packets_are_zeros_and_the_rest_is_untouched():
    heard = codecs.with_lost_packets(rng(0), np.full(SCENE_SAMPLES, 5, np.int16))
    assert set(heard) == {0, 5} and 0.02 < np.mean(heard == 0) < 0.4
    assert np.diff(runs(heard == 0))[1:-1].min() >= 160


def test_a_places_noise_holds_none_of_the_recordings_talk(sides):
    assert sides[0].recorded_noise and sides[0].recorded_talk
    assert not any(clip.scores().any() for clip in sides[0].recorded_noise.clips)
    for seed in range(6):
        assert not adapting.remixed(rng(seed), sides[0], False)[1].any()
        assert adapting.remixed(rng(seed), sides[0], True)[1].any()
