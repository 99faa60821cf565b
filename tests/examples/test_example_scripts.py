import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import av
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
def test_subtitles_have_the_words_at_their_times_in_the_original(tmp_path):
    """Each utterance is moved 40 s later than the one before, and all fit one chunk."""
    talk, truth = read_mono(EXAMPLES / "talk.mp3"), np.array(read_labels(EXAMPLES / "talk.rttm"))
    parts = np.split(talk, ((truth[1:, 0] + truth[:-1, 1]) * 8000).astype(int))
    long = np.hstack([np.pad(part, (40 * 16_000, 0)) for part in parts])
    truth += 40 * np.arange(1, len(truth) + 1)[:, None]
    done = run("subtitles.py", write_wav(tmp_path / "long.wav", long), "--recogniser", WHISPER)
    assert done.returncode == 0, done.stderr
    assert "norway" in done.stdout.lower()
    (tmp_path / "long.srt").write_text(done.stdout, encoding="utf-8")
    with av.open(str(tmp_path / "long.srt")) as file:
        cues = [(p.pts / 1000, (p.pts + p.duration) / 1000) for p in file.demux() if p.size]
    np.testing.assert_allclose(cues, truth, atol=0.6)


def test_a_cue_ends_with_a_sentence_at_a_pause_or_when_full():
    pytest.importorskip("faster_whisper")
    example = runpy.run_path(EXAMPLES / "subtitles.py")
    words = [(0, 1, " Good"), (1, 2, " day."), (2, 3, " Well"), (5, 9, " so"), (9, 13, " long")]
    cues = example["cues"](example["Text"](*word) for word in words)
    assert cues == [(0, 2, " Good day."), *words[2:]]


def test_whisper_is_not_started_on_silence(tmp_path):
    pytest.importorskip("faster_whisper")
    path = write_wav(tmp_path / "silence.wav", np.zeros(16_000, np.int16))
    done = run("subtitles.py", path, "--recogniser", tmp_path)
    assert (done.stdout, done.stderr) == ("", f"{path}: no speech, so no subtitles\n")
