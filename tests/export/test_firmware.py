import subprocess
from dataclasses import replace

import emulation
import measure
import numpy as np
import pytest
from boards import BOARDS
from input_stage import SOURCES, measure_input
from level import LEVELS_DBFS, shares_kept
from random_models import random_frugal_model, random_window_model
from tools import need_compiler, need_program

from stapes.errors import StapesError
from stapes.export.targets import export_model
from stapes.model import load_model, shipped_models
from stapes.model_file import encode


def need_board(name):
    board = BOARDS[name]
    need_compiler(board.compiler, *board.flags.split(), "-c")
    need_program(board.emulator.split()[0])
    return board


@pytest.fixture(scope="module")
def workload():
    return measure.workload()


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("model", ["tiny", "kilo-2k", "kilo-10k-int4"])
def test_boards_match_python_and_keep_their_budgets(model, board, workload):
    board = need_board(board)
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


def test_small_keeps_its_budget(workload, tmp_path):
    """If this release ships no such model, one of its shape stands in."""
    model, board = "small", need_board("m4")
    if model not in shipped_models():
        model = tmp_path / "small.stapes"
        shape = {"channels": 32, "dilations": (1, 1, 2, 4, 8, 12), "bands": 24}
        model.write_bytes(encode(random_frugal_model(0, **shape)))
    assert load_model(model).parameters <= 9000
    assert list(measure.faults("small", board, measure.measure(model, board, workload))) == []


@pytest.mark.parametrize(("board", "most"), [("m4", 300_000), ("m0", 600_000)])
def test_sleep_keeps_its_budgets_and_wakes_with_pythons_bits(board, most, workload, tmp_path):
    board, rooms = need_board(board), measure.quiet_rooms(20)
    export_model("tiny", "c", tmp_path, prefix="stapes", settings={"sleep": True})
    emulation.build(board, tmp_path, tmp_path)
    for room in rooms.values():
        samples = np.concatenate([room, workload[-100_000:]])
        run = emulation.run(board, tmp_path, samples)
        assert measure.matches_python("tiny", samples, run, sleep=True)
        assert run.events
        assert run.instructions[: len(room) // 512, -1].mean() * 16_000 / 512 < most
    budget = measure.SLEEP_BUDGETS["tiny", board.name]
    assert run.flash_bytes <= budget["flash_bytes"]
    assert run.state_bytes + run.stack_bytes <= budget["ram_bytes"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    (folder / "model.stapes").write_bytes(encode(random_frugal_model(0)))
    export_model(folder / "model.stapes", "c", folder / "library", prefix="stapes")
    emulation.build(need_board("m4"), folder / "library", folder)
    return folder


def test_a_firmware_links_neither_the_loader_nor_the_input_stage(built):
    symbols = subprocess.check_output(["arm-none-eabi-nm", built / "firmware.elf"], text=True)
    assert "stapes_detector_push" in symbols
    assert "stapes_model_load" not in symbols
    assert "stapes_input" not in symbols
    assert "stapes_sleep" not in symbols


def test_the_cmake_target_has_the_published_size_under_other_flags(built, workload, tmp_path):
    need_program("cmake")
    board = BOARDS["m4"]
    link = emulation.link_flags(board, *emulation.DETECTOR_LINK_FLAGS)
    (tmp_path / "CMakeLists.txt").write_text(
        f"""
        cmake_minimum_required(VERSION 3.20)
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_C_COMPILER {board.compiler})
        set(CMAKE_C_FLAGS "{board.flags} -funroll-loops -fno-inline -fno-omit-frame-pointer")
        set(CMAKE_BUILD_TYPE Release)
        project(product C)
        add_compile_options(-O3)
        add_subdirectory({built}/library library)
        add_executable(firmware.elf {built}/harness_main.o {built}/harness_board.o)
        set_target_properties(firmware.elf PROPERTIES LINKER_LANGUAGE C)
        target_link_libraries(firmware.elf stapes {" ".join(link)})
        """
    )
    subprocess.run("cmake . && cmake --build .", shell=True, cwd=tmp_path, check=True)
    ours, theirs = (emulation.run(board, folder, workload[:16_000]) for folder in (built, tmp_path))
    assert theirs.flash_bytes == pytest.approx(ours.flash_bytes, abs=32)  # another order of files
    np.testing.assert_array_equal(theirs.probabilities, ours.probabilities)


@pytest.mark.parametrize(
    ("board", "source"), list(zip(["rv32imc", "m7", "m4", "m0"], SOURCES, strict=True))
)
def test_the_input_stage_matches_python(board, source, workload):
    cost = measure_input(SOURCES[source], need_board(board), workload)
    assert cost.bit_exact
    assert cost.instructions_per_second > SOURCES[source].sample_rate


def test_one_wrong_bit_or_sample_is_noticed(built, workload):
    model = built / "model.stapes"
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
    need_board("m0")
    model = model_files["streaming"]
    monkeypatch.setitem(measure.BUDGETS, (model, "m0"), {"flash_bytes": 1000})
    assert measure.main(["-m", model, "-b", "m0"]) == 1
    printed = capsys.readouterr()
    assert "emulated instructions" in printed.out
    assert "-mcpu=cortex-m0" in printed.out
    assert "over the budget of 1,000" in printed.err


def test_a_model_too_large_for_a_board_is_reported(tmp_path, capsys):
    need_board("m0")
    path = tmp_path / "large.stapes"
    path.write_bytes(encode(random_window_model(0, wide=400)))
    assert measure.main(["-m", str(path), "-b", "m0"]) == 0
    assert "does not fit" in capsys.readouterr().out
    assert list(measure.faults("tiny", BOARDS["m0"], None)) == ["tiny does not fit m0"]


def test_the_level_that_the_guide_asks_for_keeps_the_speech(data_folder):
    kept = dict(zip(LEVELS_DBFS, shares_kept(data_folder, "tiny"), strict=True))
    assert min(kept[-40], kept[-30], kept[-20]) > 0.85
    assert kept[-90] < kept[-40]
