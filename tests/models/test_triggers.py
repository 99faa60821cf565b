"""Telephone lines, held vowels and the edges of words, with `base` at its defaults."""

import subprocess

import numpy as np
import pytest
from spoken import RATE, labelled
from tools import need_program

import stapes
from stapes.audio import read_mono
from stapes.corpus.labellers import close_pauses
from stapes.corpus.signals import frame_power, levelled
from stapes.corpus.voices import drawn_out
from stapes.degradations import pink_noise
from stapes.labels.grid import on_grid, runs


def kept(samples, truth):
    return on_grid(stapes.detect(samples, RATE), len(truth))[truth].mean()


def weak_spot(reason):
    return pytest.mark.xfail(reason=f"a weak spot: {reason}", raises=AssertionError, strict=True)


@pytest.mark.parametrize(
    ("codec", "allowed"),
    [("libgsm_ms", 0), ("g723_1", 1), pytest.param("g723_1", 0, marks=weak_spot("it gives one"))],
)
def test_music_on_hold_gives_no_segment(codec, allowed, data_folder, tmp_path):
    need_program("ffmpeg")
    found = []
    for piece in sorted(data_folder.glob("music/*.opus")):
        line = "-af", "highpass=300,lowpass=3400,volume=0.5", "-ar", "8000", "-c:a", codec
        rate = ("-b:a", "6300") if codec == "g723_1" else ()
        coded = tmp_path / f"{piece.stem}.wav"
        subprocess.run(["ffmpeg", "-v", "error", "-i", piece, *line, *rate, coded], check=True)
        assert read_mono(coded).std() > 300
        found += stapes.detect(coded)
    assert len(found) <= allowed


def test_talk_with_a_fifth_of_its_packets_lost_is_kept(clips):
    samples, truth = labelled(clips("speech/adult-*"))
    arrived = np.random.default_rng(0).random(len(samples) // 320 + 1) >= 0.2
    assert kept(samples * arrived.repeat(320)[: len(samples)], truth) >= 0.9


@pytest.mark.parametrize("share", [0.9, pytest.param(0.95, marks=weak_spot("a tenth is lost"))])
def test_vowels_held_inside_talk_are_kept(share, clips):
    """For up to 1.2 s."""
    samples, truth = labelled(clips("speech/adult-*"))
    marks = np.zeros((len(truth), 3), np.float32)
    marks[:, 2] = truth
    audio, marks = drawn_out(np.random.default_rng(0), levelled(samples.astype("f4")), marks)
    held = marks[:, 0] > 0
    assert held.sum() > 500
    assert kept(audio * np.float32(0.05), held) >= share


def test_words_keep_their_edges(clips):
    for word in clips("words/*"):
        clean = np.pad(levelled(word.astype("f4"), 64), RATE)
        sounds = runs(close_pauses(frame_power(clean) > 10 ** (44 / 10), 15))
        first, last = max(sounds, key=np.ptp) / 100  # a clip may hold a click too
        (segment,) = stapes.detect(pink_noise(clean.astype(np.int16), 20), RATE)
        assert segment.start <= first + 0.03 and segment.end >= last - 0.03
