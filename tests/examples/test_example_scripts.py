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


@pytest.mark.skipif(not os.environ.get("STAPES_TEST_WHISPER"), reason="downloads a model")
def test_whisper_gives_words_at_their_times_in_the_original(tmp_path):
    """The clip comes after two minutes of silence, which is four of Whisper's windows."""
    path = write_wav(tmp_path / "long.wav", np.pad(read_mono(EXAMPLES / "talk.mp3"), 120 * 16_000))
    done = run("transcribe.py", path)
    assert done.returncode == 0, done.stderr
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    spans = [(float(start) - 120, float(end) - 120) for start, end, _ in lines]
    assert frame_f1(spans, read_labels(EXAMPLES / "talk.rttm")) > 0.85
    assert "norway" in lines[0][2].lower()
