"""``python -m benchmarks --fetch``, against a repository on this machine."""

import csv
import subprocess

import numpy as np
import pytest
from tools import need_program

from stapes.audio.writing import wav_bytes

for module in ("soundfile", "pyroomacoustics"):
    pytest.importorskip(module)

from benchmarks._sets import download, fetch  # noqa: E402
from benchmarks._sets.reading import read_set  # noqa: E402

ROWS = """set,name,repository,path,first_sample,samples
labelled/ten,a,who/what,talk [1].wav,0,
labelled/ami,pyannote_trn00,who/what,talk [1].wav,0,
noise,part/hiss,who/what,sounds/hïss.wav,8000,16000
music,hiss,who/what,sounds/hïss.wav,0,
"""


@pytest.fixture
def talk(tmp_path, monkeypatch, conversation):
    """The pinned commit holds this, and a later one holds silence."""
    need_program("git")
    samples, origin = conversation[:48_000], tmp_path / "host/who/what"
    hiss = np.random.default_rng(0).normal(0, 3000, 32_000) * (np.arange(32_000) >= 16_000)
    files = {
        "talk [1].wav": wav_bytes(samples),
        "talk [1].scv": b"a,0.000,1.000,0,1.000,2.500,1,2.500,3.000,0\n",
        "tests/data/debug.train.rttm": b"SPEAKER trn00 1 1 0.5\nSPEAKER trn01 1 2 0.5\n",
        "sounds/hïss.wav": wav_bytes(hiss.astype(np.int16)),
        "unwanted.txt": b"large",
    }
    for name, content in files.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_bytes(content)

    def git(line):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *line.split()]
        return subprocess.run(
            command, cwd=origin, check=True, capture_output=True, text=True
        ).stdout

    for line in ("init", "config uploadpack.allowFilter true", "add .", "commit -m one"):
        git(line)
    monkeypatch.setattr(download, "COMMITS", {"who/what": git("rev-parse HEAD").strip()})
    (origin / "talk [1].wav").write_bytes(wav_bytes(samples * 0))
    git("commit -am two")
    (tmp_path / "clips.csv").write_text(ROWS, encoding="utf-8")
    monkeypatch.setattr(fetch, "CLIPS", tmp_path / "clips.csv")
    monkeypatch.setattr(download, "HOST", (tmp_path / "host").as_uri() + "/")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    return samples


def test_the_sets_are_made_from_the_pinned_commit(talk, tmp_path):
    sets = tmp_path / "sets"
    assert fetch.fetch(sets) == []
    (ten,), (ami,) = (read_set(sets / "labelled" / name, "labelled") for name in ("ten", "ami"))
    assert np.array_equal(ten.samples, talk)
    assert (ten.marks, ami.marks) == ([(1, 2.5, 1)], [(1, 1.5, 1)])
    (noise,) = read_set(sets / "noise", "no speech")
    assert len(noise.samples) == 16_000
    assert noise.samples[:7000].std() < 10 < 1000 < noise.samples[9000:].std()
    for name in ("ten_noisy", "ten_far", "ten_codecs"):
        (copy,) = read_set(sets / "labelled" / name, "labelled")
        assert copy.marks == ten.marks
        loudness = [samples.reshape(-1, 800).std(axis=1) for samples in (copy.samples, talk)]
        assert 0.5 < np.corrcoef(loudness)[0, 1] < 0.9999


def test_only_the_files_asked_for_are_checked_out(talk, tmp_path):
    download.download("who/what", ["talk [1].wav"], tmp_path / "clone")
    assert sorted(path.name for path in (tmp_path / "clone").iterdir()) == [".git", "talk [1].wav"]


def test_a_set_that_fails_is_named_and_leaves_no_part(talk, tmp_path):
    fetch.CLIPS.write_text(ROWS.partition("\n")[0] + "\nnoise,a,who/what,gone.wav,0,\n")
    assert "noise was not made: who/what has no gone.wav" in fetch.fetch(tmp_path / "sets")[0]
    assert [path.name for path in (tmp_path / "sets").rglob("*")] == ["labelled"]


def test_every_clip_comes_from_a_pinned_repository():
    rows = list(csv.DictReader(fetch.CLIPS.read_text(encoding="utf-8").splitlines()))
    assert {row["repository"] for row in rows} == set(download.COMMITS)
    assert len({(row["set"], row["name"]) for row in rows}) == len(rows)
