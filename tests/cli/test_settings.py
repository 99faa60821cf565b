"""Each of the newer settings does on every command what it does in Python."""

import io
import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from audio_files import decode, write_wav

import stapes
from stapes.export.targets import export_model

MODEL = Path(__file__).parents[1] / "released" / "0.2.0" / "tiny.stapes"
SETTINGS = [
    {"min_evidence": 3},
    {"ignore_below_db": 15},
    {"pad_start_seconds": 0.3},
    {"pad_end_seconds": 0},
    {"sleep": True},
]
each_setting = pytest.mark.parametrize("setting", SETTINGS, ids=min)


def flags(setting):
    [(name, value)] = setting.items()
    return ["--model", MODEL, f"--{name.replace('_', '-')}", *[value] * (value is not True)]


@pytest.fixture
def expected(talk, true):
    """Writes a.wav: talk, a scrap of it, and faint talk. Gives its segments with a setting."""
    hush = np.tile(talk[:8_000], 20)  # long enough to fall asleep in
    write_wav("a.wav", np.concatenate([talk, hush, talk[20_000:23_000], hush, talk // 20]))

    def segments(setting, **defaults):
        found = stapes.detect("a.wav", model=MODEL, **defaults, **setting)
        assert found and found != true(stapes.detect("a.wav", model=MODEL, **defaults))
        return found

    return segments


@each_setting
def test_detect(run_cli, expected, setting):
    [record] = json.loads(run_cli("detect", "a.wav", *flags(setting), "-f", "json").out)
    assert record["segments"] == [segment._asdict() for segment in expected(setting)]


@each_setting
def test_trim_and_split(run_cli, expected, setting):
    segments = expected(setting, pad_seconds=0.15)
    run_cli("split", "a.wav", *flags(setting), "-o", "out")
    lines = map(json.loads, Path("out/manifest.jsonl").read_text().splitlines())
    assert [(line["start"], line["end"]) for line in lines] == segments
    run_cli("trim", "a.wav", *flags(setting), "-o", "b.wav")
    assert len(decode("b.wav")[0]) == round(16_000 * sum(each.duration for each in segments))


@each_setting
def test_listen(run_cli, monkeypatch, expected, setting):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(decode("a.wav")[0].tobytes())))
    times = run_cli("listen", "--raw-rate", 16_000, *flags(setting)).out.split()[1::2]
    np.testing.assert_allclose(np.array(times, float), np.ravel(expected(setting)), atol=1e-3)


@each_setting
def test_plot(run_cli, monkeypatch, expected, setting):
    pytest.importorskip("matplotlib")
    draw = mock.Mock()
    draw.return_value.savefig = lambda path, **_: path.touch()
    monkeypatch.setattr("stapes.cli.plotting.draw_recording", draw)
    assert run_cli("plot", "a.wav", *flags(setting)).code == 0
    assert draw.call_args.args[1].segments == expected(setting)


@each_setting
def test_the_c_export_takes_it_and_others_refuse_it(run_cli, setting):
    def contents(paths):
        return [Path(path).read_bytes() for path in paths]

    printed = run_cli("export", "-f", "c", *flags(setting), "-o", "a").out.splitlines()
    assert contents(printed) == contents(export_model(MODEL, "c", "b", settings=setting))
    assert contents(printed) != contents(export_model(MODEL, "c", "c"))
    code, _, err = run_cli("export", "-f", "onnx", *flags(setting), "-o", "d")
    assert code == 1 and min(setting) in err and not Path("d").exists()


def test_a_setting_that_the_model_cannot_take_is_refused_once(run_cli, talk):
    files = write_wav("a.wav", talk), write_wav("b.wav", talk)
    code, out, err = run_cli("detect", *files, "-m", "kilo-2k", "--ignore-below-db", 25)
    assert (code, out, err.count("\n")) == (1, "", 1) and "ignore_below_db" in err
