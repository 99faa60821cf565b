"""What differs on Windows, each against a stand-in that runs anywhere."""

import errno
import io
import json
import os
import shutil
import subprocess
import sys
import threading
from multiprocessing import get_context
from pathlib import Path

import bad_jobs
import pytest
from audio_files import PROGRAM, write_wav

from stapes.cli import workers
from stapes.cli.batch import Batch
from stapes.model import model_path


@pytest.mark.parametrize(
    "line",
    [
        "detect 語/語.wav",
        "models 語/語.stapes",
        "export -f c -m tiny -o 語",
        "evaluate 語 -m tiny",
        "evaluate 語 -m tiny --markdown",
    ],
)
def test_redirected_output_holds_any_name(run_cli, monkeypatch, talk, line):
    if line.startswith("evaluate"):
        pytest.importorskip("scipy")
    write_wav("語/語.wav", talk)
    Path("語/語.csv").write_text("start,end\n1,2\n")
    shutil.copy(model_path("tiny"), "語/語.stapes")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    assert run_cli(*line.split()).code == 0
    written = sys.stdout.buffer.getvalue().decode()
    assert "語" in written and "\r" not in written


@pytest.mark.parametrize(
    ("patterns", "files"),
    [
        (["*.wav"], ["a.wav", "b[1].wav"]),
        (["b[1]*", "?.wav"], ["b[1].wav", "a.wav"]),
        (["**/c.wav"], ["set/deep/c.wav"]),
        (["s*"], ["set/deep/c.wav"]),
    ],
)
def test_wildcards_that_the_shell_left(run_cli, talk, patterns, files):
    for name in ("b[1].wav", "a.wav", ".hidden.wav", "set/deep/c.wav"):
        write_wav(name, talk)
    code, out, _ = run_cli("detect", *patterns, "-f", "json")
    assert code == 0 and [record["file"] for record in json.loads(out)] == files


def test_a_wildcard_with_one_match_none_or_a_file_of_its_own(run_cli, talk):
    write_wav("ab.wav", talk)
    assert run_cli("trim", "a?.wav", "-o", "c.flac").code == 0
    assert run_cli("detect", "*.mp3")[::2] == (1, "stapes: *.mp3: No such file or directory\n")
    write_wav("a?.wav", talk)
    assert [r["file"] for r in json.loads(run_cli("detect", "a?.wav", "-fjson").out)] == ["a?.wav"]


def test_more_workers_than_windows_can_wait_for_at_once(monkeypatch):
    """Threads stand for the processes, which would take too long to start."""
    context = get_context("spawn")

    class Worker(threading.Thread):
        def __init__(self, target, args):
            pipe = args[0]
            kept = type(pipe)(os.dup(pipe.fileno()))
            super().__init__(target=target, args=(kept, args[1]))

    monkeypatch.setattr(context, "Process", Worker)
    monkeypatch.setattr(workers, "_end_with", lambda _: None)
    monkeypatch.setattr(workers.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "platform", "win32")  # ProcessPoolExecutor then refuses 62
    paths = [Path(str(number)) for number in range(bad_jobs.together.parties)]
    for path in paths:
        path.touch()
    results = Batch(paths).run(bad_jobs.wait_for_the_others, len(paths))
    assert [result for _, result in results] == [path.name for path in paths]


def test_a_stopped_worker_removes_its_partial_file_without_a_signal():
    paths = [Path("quick"), Path("slow")]
    for path in paths:
        path.touch()
    results = Batch(paths).run(bad_jobs.write_for_ever, 2)
    assert next(results)[1] == "quick" and any(Path().glob(".partial-*"))
    results.close()
    assert sorted(Path().iterdir()) == paths


class ClosedWindowsPipe(io.RawIOBase):
    def writable(self):
        return True

    def write(self, _):
        raise OSError(errno.EINVAL, "Invalid argument")


@pytest.mark.parametrize("line", ["detect a.wav", "models", "listen --raw-rate 16000"])
def test_a_closed_pipe_ends_the_run_quietly(run_cli, monkeypatch, talk, line):
    write_wav("a.wav", talk)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(talk.tobytes())))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(ClosedWindowsPipe()))
    code, _, err = run_cli(*line.split())
    assert code == 1 and "stapes:" not in err


def test_a_real_closed_pipe(conversation_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*PROGRAM, "detect", conversation_path], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
