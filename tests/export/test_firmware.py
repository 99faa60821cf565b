from dataclasses import replace

import emulation
import measure
import numpy as np
import pytest
from boards import BOARDS
from random_models import random_window_model

from stapes.errors import StapesError
from stapes.export.targets import export_model
from stapes.model import load_model
from stapes.model_file import encode


@pytest.fixture(scope="module")
def workload():
    return measure.workload()


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
@pytest.mark.parametrize("model", ["tiny", "kilo-2k", "kilo-10k-int4"])
def test_boards_match_python_and_keep_their_budgets(model, board, workload):
    result = measure.measure(model, board, workload)
    assert list(measure.faults(model, board, result)) == []
    assert result.bit_exact
    assert result.events >= 4
    assert result.flash_bytes > len(load_model(model).data) + 2000
    assert result.stack_bytes > 64
    frontend, network, total = (result.instructions[part][0] for part in measure.PARTS)
    assert network > load_model(model).macs_per_step / 4
    assert frontend > 10_000
    assert total == pytest.approx(frontend + network, rel=0.08)


@pytest.fixture(scope="module")
def built(model_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    export_model(model_files["streaming"], "c", folder / "library", prefix="stapes")
    emulation.build(BOARDS["m4"], folder / "library", folder)
    return folder


def test_one_wrong_bit_or_sample_is_noticed(built, model_files, workload):
    model = model_files["streaming"]
    run = emulation.run(BOARDS["m4"], built, workload)
    assert measure.matches_python(model, workload, run)
    flipped = run.probabilities ^ (np.arange(len(run.probabilities)) == 100)
    assert not measure.matches_python(model, workload, replace(run, probabilities=flipped))
    extra = [*run.events, ("start", 1)]
    assert not measure.matches_python(model, workload, replace(run, events=extra))


def test_a_wrong_tick_is_noticed(built, workload):
    with pytest.raises(StapesError, match="a loop of 1000000 instructions"):
        emulation.run(replace(BOARDS["m4"], instructions_per_tick=40.01), built, workload[:1000])


def test_the_command_fails_over_a_budget(model_files, monkeypatch, capsys):
    model = model_files["streaming"]
    monkeypatch.setitem(measure.BUDGETS, (model, "m0"), {"flash_bytes": 1000})
    assert measure.main(["-m", model, "-b", "m0"]) == 1
    printed = capsys.readouterr()
    assert "emulated instructions" in printed.out
    assert "-mcpu=cortex-m0" in printed.out
    assert "over the budget of 1,000" in printed.err


def test_a_model_too_large_for_a_board_is_reported(tmp_path, capsys):
    path = tmp_path / "large.stapes"
    path.write_bytes(encode(random_window_model(0, wide=400)))
    assert measure.main(["-m", str(path), "-b", "m0"]) == 0
    assert "does not fit" in capsys.readouterr().out
    assert list(measure.faults("tiny", BOARDS["m0"], None)) == ["tiny does not fit m0"]
