"""The commands that skip Typer read their lines as it does, and leave every mistake to it."""

import functools
from importlib import import_module

import pytest

from stapes.cli.app import build_app
from stapes.cli.quick import quick_arguments


@pytest.mark.parametrize(
    "line",
    [
        "trim a.wav -o b.wav",
        "trim --ends --mono --bitrate 64k --sample-rate=8000 -o b.mp3 --track 1 a.wav",
        "split a.wav b -o out",
        "split a -o out -f flac --merge-seconds 30 --min-clip-seconds 0.5 -j 2 --force",
        "plot a.wav",
        "plot a.wav --labels a.csv --speech-label x --speech-label y --threshold 0.3",
    ],
)
def test_a_good_line(line, monkeypatch):
    name, *words = line.split()
    module, seen = import_module(f"stapes.cli.{name}"), {}
    record = functools.wraps(module.command)(lambda **given: seen.update(given))
    monkeypatch.setattr(module, "command", record)
    build_app((name,))([name, *words], standalone_mode=False)
    assert quick_arguments(record, words) == seen


@pytest.mark.parametrize(
    "line",
    [
        "trim a.wav",
        "trim a.wav b.wav -o c.wav",
        "trim a.wav -o b.mp3 --bit-rate fast",
        "trim a.wav -o b.wav --sample-rate 9999999",
        "split a.wav -o out --merge-seconds 0",
        "plot",
    ],
)
def test_a_bad_line(line, run_cli):
    code, _, err = run_cli(*line.split())
    assert code == 2 and f"Usage: stapes {line.split()[0]}" in err
