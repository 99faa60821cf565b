import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from audio_files import PROGRAM, encode, write_wav
from random_models import random_streaming_model

import stapes
from stapes import model_file
from stapes.cli import console
from stapes.labels import read_labels

AWKWARD_NAMES = [
    "two words",
    'a,"b";c',
    "=1+1",
    "line\nbreak\ttab",
    "語\u00a0\x1b[31m",
    "caf\udce9",
]


def printed_segments(output):
    return [[(s["start"], s["end"]) for s in record["segments"]] for record in json.loads(output)]


@pytest.mark.parametrize("options", [(), ("--merge-seconds", 30)])
def test_each_file_has_its_seconds_and_share_of_speech(run_cli, talk, options):
    files = write_wav("a.wav", talk), write_wav("b.wav", 0 * talk), write_wav("c.wav", talk[:0])
    seconds = sum(segment.duration for segment in stapes.detect("a.wav"))
    assert 2 < seconds < 6
    records = json.loads(run_cli("detect", *files, *options, "-f", "json").out)
    found = [(record["speech_seconds"], record["speech_share"]) for record in records]
    np.testing.assert_allclose(found, [(seconds, seconds / 7), (0, 0), (0, 0)], atol=1e-4)
    table = run_cli("detect", *files, *options).out
    assert f"{seconds:.1f} s of speech in 7.0 s ({seconds / 7:.0%})" in table
    assert run_cli("detect", *files, "-f", "csv").out.startswith("file,start,end\n")


def test_the_table(run_cli, conversation_path, true):
    code, out, err = run_cli("detect", conversation_path)
    rows = [line.split() for line in out.splitlines()[2:-1]]
    assert (code, err) == (0, "")
    expected = [(*s, s.duration) for s in true(stapes.detect(conversation_path))]
    np.testing.assert_allclose(np.array(rows, float), expected, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        ("-o", "a.rttm"),
        ("-o", "a.csv"),
        ("-o", "a.TextGrid"),
        ("-f", "Audacity", "-o", "a.txt"),
    ],
)
def test_label_files_read_back(run_cli, talk, options, true):
    assert run_cli("detect", write_wav("a.wav", talk), *options) == (0, "", "")
    np.testing.assert_allclose(
        read_labels(Path(options[-1])), true(stapes.detect("a.wav")), atol=1e-3
    )


@pytest.mark.parametrize("settings", [(), ("--threshold", "0", "--max-segment-seconds", "2")])
def test_textgrid_intervals_tile_the_recording(run_cli, talk, settings):
    out = run_cli("detect", write_wav("a.wav", talk), "-f", "textgrid", *settings).out
    starts, ends = (list(map(float, re.findall(f"{x} = (.*)", out)))[2:] for x in ("xmin", "xmax"))
    assert [*starts, 7] == [0, *ends]
    assert all(np.diff([0, *ends]) > 0)
    assert len(starts) > 3
    assert f"intervals: size = {len(starts)}\n" in out


@pytest.mark.skipif(sys.platform != "linux", reason="others forbid some of these names")
def test_every_format_stays_valid_for_any_name(run_cli, talk, true):
    files = [write_wav(f"{name}.wav", talk) for name in [*AWKWARD_NAMES, "two_words"]]
    count = len(true(stapes.detect(talk, 16_000))) * len(files)
    output = {f: run_cli("detect", *files, "-f", f).out for f in ("json", "csv", "rttm", "table")}

    assert [record["file"] for record in json.loads(output["json"])] == files
    lines = [line.split() for line in output["rttm"].splitlines()]
    assert [len(fields) for fields in lines] == [10] * count
    assert len({fields[1] for fields in lines}) == len(files)
    rows = list(csv.DictReader(io.StringIO(output["csv"], newline="")))
    assert len(rows) == count
    assert {row["file"] for row in rows} >= {"./=1+1.wav", files[1], files[3]}
    assert not any("\x1b" in text for text in output.values())
    assert "語\u00a0\\x1b[31m.wav" in {row["file"] for row in rows}


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_stops_no_others(run_cli, tmp_path, talk, jobs, true):
    write_wav("set/a.wav", talk)
    cut = write_wav(tmp_path / "set/b.wav", talk)
    cut.write_bytes(cut.read_bytes()[:99_000])
    (tmp_path / "set/c.mp3").write_text("not audio")
    (tmp_path / "set/notes.txt").write_text("not audio either")
    write_wav("set/deep/d.WAV", talk[16_000:])
    code, out, err = run_cli("detect", "set", "missing.wav", "-f", "json", "--jobs", jobs)
    assert code == 1
    assert printed_segments(out) == [
        true(stapes.detect("set/a.wav")),
        stapes.detect("set/deep/d.WAV"),
    ]
    named = [line.split(": ")[1] for line in err.splitlines()]
    assert named == ["set", "set/b.wav", "set/c.mp3", "missing.wav"]


def test_an_output_folder_mirrors_the_inputs_and_overwrites_nothing(run_cli, tmp_path, talk, true):
    for name in ("one/x.wav", "two/x.wav", "two/y.1.wav", "two/y.1.aiff"):
        write_wav(f"set/{name}", talk)
    (tmp_path / "out/one").mkdir(parents=True)
    (tmp_path / "out/one/x.rttm").write_text("mine")
    code, _, err = run_cli("detect", "set", "--output-folder", "out")
    assert code == 1 and "x.rttm already exists" in err
    assert (tmp_path / "out/one/x.rttm").read_text() == "mine"
    written = sorted(path.name for path in (tmp_path / "out/two").iterdir())
    assert written == ["x.rttm", "y.1.aiff.rttm", "y.1.wav.rttm"]
    assert run_cli("detect", "set", "--output-folder", "out", "--force").code == 0
    assert (tmp_path / "out/one/x.rttm").read_text().startswith("SPEAKER x 1 ")
    true(read_labels(tmp_path / "out/one/x.rttm"))


def test_settings_model_and_channel_take_effect(run_cli, talk, true):
    path = write_wav("a.wav", np.stack([talk, np.roll(talk, 20_000)], axis=1))
    options = {
        "model": "tiny",
        "channel": 1,
        "start_threshold": 0.8,
        "end_threshold": 0.7,
        "min_speech_seconds": 0.2,
        "min_silence_seconds": 0.05,
        "pad_seconds": 0.01,
        "max_segment_seconds": 1.0,
    }
    true(stapes.detect(path, model="tiny", channel=0))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    out = run_cli("detect", path, "-f", "json", *flags).out
    assert printed_segments(out) == [stapes.detect(path, **options)] != [stapes.detect(path)]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["a.wav", "-f", "csv", "-o", "b.wav"], "already exists"),
        (["a.wav", "-o", "a.ass"], "no format has the suffix '.ass'"),
        (["a.wav", "b.wav", "-o", "a.srt"], "--output-folder"),
        (["a.wav", "--raw-encoding", "mulaw"], "needs --raw-rate"),
        (["a.wav", "--merge-seconds", "inf"], "--merge-seconds"),
        (["a.wav", "-f", "csv", "-o", "a.wav", "--force"], "also an input"),
        (["a.wav", "b.wav", "-f", "audacity"], "--output-folder"),
        (["a.wav", "--channel", "1"], "a.wav: there is no channel 1"),
        (["a.wav", "--threshold", "50"], "start_threshold"),
        (["a.wav", "--raw-rate", "8000"], "standard input"),
        (["a.wav", "--model", "huge"], "shipped model"),
        (["empty"], "no audio files"),
    ],
)
def test_mistakes_get_one_line(run_cli, tmp_path, talk, arguments, named):
    write_wav("a.wav", talk), write_wav("b.wav", talk), (tmp_path / "empty").mkdir()
    code, out, err = run_cli("detect", *arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert named in err


def test_standard_input(tmp_path, talk, true):
    def piped(data, *options):
        command = [*PROGRAM, "detect", "-", "-f", "json", *options]
        return subprocess.run(command, input=data, capture_output=True)

    index_at_the_end = encode(tmp_path / "a.m4a", np.tile(talk, 3), "aac")
    done = piped(index_at_the_end.read_bytes())
    assert printed_segments(done.stdout) == [true(stapes.detect(index_at_the_end))]

    stereo = np.stack([0 * talk, talk], axis=1)
    done = piped(stereo.tobytes(), "--raw-rate", "22050", "--raw-channels", "2")
    assert printed_segments(done.stdout) == [stapes.detect(talk, 22_050)]
    assert b"give --raw-rate" in piped(talk.tobytes()).stderr


@pytest.mark.parametrize(("data", "named"), [(b"RIFF....", "not raw"), (bytes(99), "inside a")])
def test_bad_raw_input(run_cli, monkeypatch, data, named):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    code, _, err = run_cli("detect", "-", "--raw-rate", 16_000)
    assert code == 1 and named in err


def test_long_work_shows_progress_on_a_terminal(run_cli, monkeypatch, conversation_path, true):
    reader, writer = pty.openpty()
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(writer, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        out = run_cli("detect", conversation_path, "-f", "json").out
        assert b"100%" in os.read(reader, 1 << 16)
    os.close(reader)
    assert printed_segments(out) == [true(stapes.detect(conversation_path))]


def test_models(run_cli):
    records = json.loads(run_cli("models", "--json").out)
    assert [record["name"] for record in records] == stapes.shipped_models()
    assert [r["name"] for r in records if r["default"]] == [stapes.load_model().name]
    table = run_cli("models").out
    for record in records:
        model = stapes.load_model(record["name"])
        figures = (model.parameters, len(model.data), model.macs_per_step)
        assert (record["parameters"], record["bytes"], record["macs_per_step"]) == figures
        assert re.search(f"{model.name} .*" + ".*".join(f"{n:,}" for n in figures), table)


def test_models_shows_the_second_look_and_the_evidence(run_cli):
    fields = {"second_look_weight": 4, "min_evidence": 0.3}
    network = random_streaming_model(0, settled_steps=6, second_look_steps=32, **fields)
    Path("a.stapes").write_bytes(model_file.encode(network))
    [record] = json.loads(run_cli("models", "a.stapes", "--json").out)
    assert record.items() >= {"settled_ms": 96, "second_look_ms": 512, **fields}.items()
    assert re.search(r" 96 +512 +0\.3 ", run_cli("models", "a.stapes").out)
