"""How lines are read: every spelling that a release has had, and the status of a mistake."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import stapes
from stapes.cli.app import COMMANDS, parser_for

SEGMENTS = """--model -m --start-threshold --threshold --end-threshold --min-speech-seconds
    --min-silence-seconds --pad-seconds --max-segment-seconds --channel"""
FILES = f"{SEGMENTS} --track --start-seconds --end-seconds --allow-damage --force --output -o"
CONVERTING = "--sample-rate --mono --bit-rate --bitrate"
RAW = "--raw-rate --sample-rate --raw-encoding --channels"
RELEASED = {
    "detect": f"{FILES} {RAW} --raw-channels --format -f --output-folder --jobs -j --merge-seconds",
    "trim": f"{FILES} {CONVERTING} --ends",
    "split": f"{FILES} {CONVERTING} --format -f --merge-seconds --min-clip-seconds --jobs -j",
    "plot": f"{FILES} --labels --speech-label",
    "listen": f"{SEGMENTS} {RAW} --save --device --list",
    "models": "--json",
    "export": "--format -f --out -o --model -m --int8 --prefix --force",
    "evaluate": """--no-speech --words --ava --ava-labels --ava-subset --speech-label --track
        --allow-damage --model -m --peer --scores --offline-scores --baseline --threshold
        --validation --target-recall --sweep --seed --json --markdown --html --predictions
        --force""",
    "bench": """--model -m --peer --audio --seconds --repeats --startup --no-startup --inputs
        --no-inputs --file-minutes --json --markdown""",
    "train": """--speech --noise --music --rooms --recordings --speech-label --output -o --name
        --start --seed --set --cache --jobs -j --device --force""",
}
SHORTEST = {"detect": "a", "plot": "a", "trim": "a -o b", "split": "a -o b", "train": "a"}
SHORTEST["export"] = "-f c -o a"


def read(line):
    name, *words = line.split()
    return parser_for(name).read(words)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_lists_every_released_option(run_cli, name):
    assert f"\n  {name} " in run_cli("--help").out
    code, out, _ = run_cli(name, "-h")
    assert code == 0 and out.startswith(f"Usage: stapes {name}")
    listed = [line.split("  ")[1] for line in out.splitlines() if line.startswith("  -")]
    assert set(RELEASED[name].split()) <= set(" ".join(listed).replace(",", "").split())


@pytest.mark.parametrize("name", COMMANDS)
def test_the_options_are_the_arguments_of_the_command(name):
    command = import_module(f"stapes.cli.{name}").command
    given = read(f"{name} {SHORTEST.get(name, '')}")
    assert given.keys() == inspect.signature(command).parameters.keys()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("detect a -f CSV b --force c", {"inputs": [*map(Path, "abc")], "format_name": "csv"}),
        ("detect -j2 -mtiny --channel=0 -", {"jobs": 2, "model": "tiny", "channel": 0}),
        ("detect a --force -- -b --jobs", {"inputs": [*map(Path, ["a", "-b", "--jobs"])]}),
        ("detect a -o -b.csv", {"output": Path("-b.csv")}),
        ("detect a -o - -o ~/b", {"output": Path.home() / "b"}),
        ("detect a --threshold .7 --start-threshold 0", {"settings": {"start_threshold": 0}}),
        ("detect a --track 0", {"reading": {"track": 0}, "settings": {}, "force": False}),
        ("detect - --sample-rate 8000 --channels 2", {"raw_rate": 8000, "raw_channels": 2}),
        ("trim -o b --bitrate 64k a", {"file": Path("a"), "conversion": {"bit_rate": 64_000}}),
        ("plot a --speech-label -x --speech-label y", {"speech_labels": ["-x", "y"]}),
        ("bench --no-startup -m a -m b", {"startup": False, "inputs": True, "model": ["a", "b"]}),
        ("evaluate a --words b c", {"folders": [Path("a"), Path("c")], "words": [Path("b")]}),
        ("train fine-tune --start tiny ./b", {"recipes": ["fine-tune", "./b"], "start": "tiny"}),
    ],
)
def test_a_good_line(line, expected):
    given = read(line)
    assert {name: given[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "Commands:"),
        ("detekt a", "'detekt' is not one of"),
        ("detect", "required: FILE"),
        ("detect a -j -1", "from 0"),
        ("detect a -f xml", "rttm"),
        ("detect a -o", "expected one argument"),
        ("detect a --thresh 1", "--thresh"),
        ("detect a --channel 1.5", "whole number"),
        ("detect a --force=yes", "--force"),
        ("detect a --\x1b[31m", "--\\x1b[31m"),
        ("trim a.wav", "--output"),
        ("trim a.wav b.wav -o c.wav", "arguments: b.wav"),
        ("trim a.wav -o b.mp3 --bit-rate fast", "such as 64k"),
        ("trim a.wav -o b.wav --sample-rate 9999999", "--sample-rate"),
        ("split a.wav -o out --merge-seconds 0", "from 1"),
        ("listen a.wav", "arguments: a.wav"),
        ("export -o out", "--format"),
    ],
)
def test_a_bad_line(run_cli, line, named):
    code, out, err = run_cli(*line.split())
    assert (code, out) == (2, "") and err.startswith("Usage: stapes") and named in err


def test_the_version(run_cli):
    assert run_cli("--version") == (0, f"stapes {stapes.__version__}\n", "")


def test_detect_imports_no_more_than_it_needs(conversation_path):
    """This is what keeps a short run short."""
    command = [sys.executable, "-X", "importtime", "-m", "stapes", "detect", conversation_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "stapes.cli.batch" in imported
    heavy = {"rich", "multiprocessing", "stapes.export", "stapes.evaluation", "stapes.cli.overview"}
    assert not imported & heavy
