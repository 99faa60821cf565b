"""Fixtures that every area shares. tests/data/README.md describes the audio."""

from pathlib import Path
from typing import NamedTuple

import pytest
import tools

from stapes.audio import read_mono
from stapes.cli.app import main


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _require_modules((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _require_modules((yield))


def _require_modules(report):
    """Where tools are required, so is every module given to ``pytest.importorskip``."""
    if tools.REQUIRED and report.skipped and "could not import" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def data_folder():
    """Holds speech/, words/, noise/, music/ and rooms/, each with a clips.csv."""
    return Path(__file__).parent / "data"


@pytest.fixture(scope="session")
def conversation_path(data_folder):
    """Six utterances with pauses. An RTTM file lies beside it."""
    return data_folder / "conversation.flac"


@pytest.fixture(scope="session")
def conversation(conversation_path):
    """Its samples: read-only int16 at 16 kHz."""
    samples = read_mono(conversation_path)
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def conversation_truth(conversation_path):
    """Its utterances, as (start, end) in seconds."""
    rows = [
        line.split() for line in conversation_path.with_suffix(".rttm").read_text().splitlines()
    ]
    return [(float(row[3]), float(row[3]) + float(row[4])) for row in rows]


@pytest.fixture(scope="session")
def clips(data_folder):
    """``clips("speech/child-*")`` is a list of int16 arrays, in name order."""

    def read(pattern):
        paths = [path for path in sorted(data_folder.glob(pattern)) if path.suffix != ".csv"]
        assert paths, f"no test audio matches {pattern}"
        return [read_mono(path) for path in paths]

    return read


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run_cli(capsys):
    """``run_cli("detect", path)`` runs the program in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return run
