"""Whatever one input does, it gets one line, and the others are still done."""

import json
import os
from pathlib import Path

import bad_jobs
import pytest
from audio_files import write_wav

from stapes.audio.reading import AudioReader
from stapes.cli.batch import Batch


@pytest.mark.parametrize(
    "arguments",
    [
        ("detect", "bad.wav", "a.wav", "--output-folder", "out"),
        ("split", "bad.wav", "a.wav", "-o", "out"),
        ("trim", "bad.wav", "-o", "out/a.wav"),
        ("plot", "bad.wav", "-o", "out/a.png"),
    ],
)
def test_an_error_that_nobody_foresaw(run_cli, monkeypatch, talk, arguments):
    if arguments[0] == "plot":
        pytest.importorskip("matplotlib")
    write_wav("a.wav", talk), write_wav("bad.wav", talk)
    blocks = AudioReader.blocks
    monkeypatch.setattr(AudioReader, "blocks", lambda r: blocks(r) if r.name == "a.wav" else {}[0])
    assert run_cli(*arguments)[::2] == (
        1,
        "stapes: bad.wav: failed unexpectedly (KeyError: 0)\n"
        + "out: wrote 2 utterances\n" * (arguments[0] == "split"),
    )
    written = [path.stat().st_size > 0 for path in Path("out").glob("a*")]
    assert written == [True] * {"detect": 1, "split": 2}.get(arguments[0], 0)


def test_a_file_that_crashes_its_worker(capsys):
    paths = [Path(name) for name in ("a", "crashes.1", "b", "raises", "c", "d")]
    for path in paths:
        path.touch()
    batch = Batch(paths)
    assert [result for _, result in batch.run(bad_jobs.by_name, 2)] == [*"abcd"]
    crashed, raised = capsys.readouterr().err.splitlines()
    assert crashed.startswith("stapes: crashes.1: its worker") and batch.failures == 2
    assert raised.startswith("stapes: raises: ") and "IndexError" in raised


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_name_that_cannot_be_a_file(run_cli, talk, jobs):
    write_wav("a.wav", talk)
    code, out, err = run_cli("detect", "x" * 300, "a.wav/b", "a.wav", "-f", "json", "-j", jobs)
    assert (code, err.count("\n")) == (1, 2)
    assert [len(record["segments"]) for record in json.loads(out)] == [2]


def test_split_passes_a_pipe_by(run_cli, talk):
    os.mkfifo("pipe.wav")
    code, _, err = run_cli("split", "pipe.wav", write_wav("a.wav", talk), "-o", "out")
    assert code == 1 and "pipe.wav: this command needs a file" in err
    assert Path("out/manifest.jsonl").read_text().count("\n") == 2
