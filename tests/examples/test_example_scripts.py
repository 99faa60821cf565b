import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from audio_files import frame_f1, write_wav

import stapes
from stapes.audio import read_mono
from stapes.labels import read_labels

EXAMPLES = Path(__file__).parents[2] / "examples"
WHISPER = os.environ.get("STAPES_TEST_WHISPER")


def run(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_readme_clip():
    assert frame_f1(stapes.detect(EXAMPLES / "talk.mp3"), read_labels(EXAMPLES / "talk.rttm")) > 0.9


def test_a_corpus_on_a_local_dask_cluster(tmp_path, data_folder):
    pytest.importorskip("distributed")
    shutil.copytree(data_folder / "words", tmp_path / "words")
    (tmp_path / "bad.wav").write_text("not audio")
    done = run("dask_corpus.py", tmp_path)
    records = {Path(r.pop("file")): r for r in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1
    assert "not a readable" in records.pop(tmp_path / "bad.wav")["error"]
    assert records == {
        path: {"segments": list(map(list, stapes.detect(path)))}
        for path in tmp_path.glob("*/*.opus")
    }


@pytest.mark.skipif(not WHISPER, reason="set STAPES_TEST_WHISPER to a faster-whisper model")
def test_whisper_gives_words_at_their_times_in_the_original(tmp_path):
    """The clip comes twice, each time after two of Whisper's windows of silence."""
    once = np.pad(read_mono(EXAMPLES / "talk.mp3"), (60 * 16_000, 0))
    path = write_wav(tmp_path / "long.wav", np.tile(once, 2))
    done = run("transcribe.py", path, "--recogniser", WHISPER)
    assert done.returncode == 0, done.stderr
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    truth = read_labels(EXAMPLES / "talk.rttm")
    for offset, (start, end, text) in zip((60, 60 + len(once) / 16_000), lines, strict=True):
        spoken = (offset + truth[0][0], offset + truth[-1][1])
        assert (float(start), float(end)) == pytest.approx(spoken, abs=0.5)
        assert "norway" in text.lower()


def test_whisper_is_not_started_on_silence(tmp_path):
    pytest.importorskip("faster_whisper")
    path = write_wav(tmp_path / "silence.wav", np.zeros(16_000, np.int16))
    done = run("transcribe.py", path, "--recogniser", tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
