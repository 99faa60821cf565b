"""Kills, full disks, closed streams and pipes: a clear message, and nothing lost or left behind."""

import json
import os
import select
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from audio_files import PROGRAM, write_wav

from stapes.audio import writing
from stapes.audio.writing import AudioWriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")

KILLED_IN_THE_THIRD_CLIP = """
import itertools, signal
from stapes.audio.writing import AudioWriter
from stapes.cli.app import main
clips, finish = itertools.count(1), AudioWriter.finish
AudioWriter.finish = lambda w: signal.raise_signal(9) if next(clips) == 3 else finish(w)
main()
"""


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def interrupt_the_third_clip(run_cli, monkeypatch, *arguments):
    written, finish = [], AudioWriter.finish

    def finish_or_stop(writer):
        written.append(finish(writer))
        if len(written) == 3:
            signal.raise_signal(signal.SIGINT)

    # A shell's background job starts with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(AudioWriter, "finish", finish_or_stop)
            assert run_cli(*arguments).code == 130
    finally:
        signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a", "opus", "webm"])
def test_the_same_command_finishes_an_interrupted_split(run_cli, monkeypatch, talk, suffix):
    write_wav("set/a.wav", talk), write_wav("set/deep/b.wav", talk)
    arguments = ("split", "set", "-f", suffix, "-o")
    interrupt_the_third_clip(run_cli, monkeypatch, *arguments, "out")
    assert len(contents("out")) == 2
    assert run_cli(*arguments, "out").code == run_cli(*arguments, "whole").code == 0
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("output", ["out", "set"])
def test_after_a_hard_kill_the_manifest_lists_every_file(run_cli, conversation, output):
    write_wav("set/a.wav", conversation)
    arguments = ("split", "set", "-o", output)
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_THE_THIRD_CLIP, *arguments])
    assert killed.returncode == -signal.SIGKILL
    assert run_cli(*arguments).code == 0
    files = contents(output)
    lines = [json.loads(line) for line in files.pop("manifest.jsonl").splitlines()]
    assert {line["audio_filepath"] for line in lines} == set(files) - {"a.wav"}
    assert {line["source"] for line in lines} == {"set/a.wav"} and len(lines) > 3


def test_a_clip_edited_before_the_rerun_is_kept(run_cli, monkeypatch, conversation_path):
    interrupt_the_third_clip(run_cli, monkeypatch, "split", conversation_path, "-o", "out")
    edited = Path("out/conversation-0002.flac")
    edited.write_bytes(mine := edited.read_bytes()[::-1])
    code, _, err = run_cli("split", conversation_path, "-o", "out")
    assert code == 1 and "already exists" in err and edited.read_bytes() == mine


def test_a_forced_split_leaves_no_untrue_manifest(run_cli, monkeypatch, conversation_path):
    arguments = ("split", conversation_path, "-o", "out")
    run_cli(*arguments)
    interrupt_the_third_clip(run_cli, monkeypatch, *arguments, "--force", "--pad-seconds", 0)
    assert not Path("out/manifest.jsonl").exists()


@pytest.mark.parametrize(("command", "output"), [("trim", "out/a.wav"), ("split", "out")])
def test_a_polite_kill_leaves_no_half_written_file(
    run_cli, monkeypatch, conversation_path, command, output
):
    monkeypatch.setattr(AudioWriter, "finish", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run_cli(command, conversation_path, "-o", output).code == 128 + signal.SIGTERM
    assert not contents("out")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_parent(talk, stop):
    """One worker has reported a bad file, and the other has hours of silence before it."""
    Path("a.wav").write_text("not audio")
    size, header = 0x7FF0_0000, Path(write_wav("b.wav", talk[:0])).read_bytes()
    with Path("b.wav").open("wb") as sparse:
        sparse.write(struct.pack("<4sI32sI", header, size + 36, header[8:], size))
        sparse.truncate(44 + size)
    command = [*PROGRAM, "detect", "a.wav", "b.wav", "--jobs", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert b"a.wav" in parent.stderr.readline()
        parent.send_signal(stop)
        assert select.select([parent.stdout], [], [], 30)[0], "a worker holds standard output"
        assert parent.stdout.read() == b"" and parent.wait() != 0
        assert stop == signal.SIGKILL or parent.stderr.read() == b""


@pytest.mark.parametrize(
    "arguments",
    [("trim", "-o", f"out/a.{suffix}") for suffix in ("wav", "flac", "m4a", "opus")]
    + [("split", "-o", "out")],
)
def test_a_full_disk_is_named(run_cli, monkeypatch, talk, arguments):
    real_open = writing.av.open

    def open_on_a_full_disk(file, mode, *details, **options):
        return real_open("/dev/full" if mode == "w" else file, mode, *details, **options)

    write_wav("a.wav", talk)
    monkeypatch.setattr(writing.av, "open", open_on_a_full_disk)
    code, _, err = run_cli(*arguments, "a.wav")
    assert code == 1 and err.startswith("stapes: out/a") and "the disk is full" in err
    assert err.count("\n") == 1 and not contents("out")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("detect - <&-", 1, "standard input is closed"),
        ("detect a.wav >&-", 1, "standard output is closed"),
        ("models >&-", 1, "standard output is closed"),
        ("detect a.wav >/dev/full", 1, "the disk is full"),
        ("detect missing.wav 2>&-", 1, ""),
        ("trim a.wav -o b.wav <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_and_full_streams(talk, line, code, message):
    write_wav("a.wav", talk)
    done = subprocess.run(
        ["sh", "-c", f'"$@" {line}', "-", *PROGRAM], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr and done.stderr.count("\n") == bool(message)


@pytest.mark.parametrize("arguments", [("detect",), ("split", "-o", "out")])
def test_a_folder_names_its_pipe_and_counts_what_it_passed_over(run_cli, talk, arguments):
    write_wav("set/a.wav", talk)
    os.mkfifo("set/pipe.wav")
    for name in ("a.txt", "b.TXT", "c.xyz"):
        Path("set", name).touch()
    code, _, err = run_cli(*arguments, "set")
    assert code == 0
    assert "passed over 4 files (set/pipe.wav is a pipe or a device, 2 .txt, 1 .xyz)" in err
