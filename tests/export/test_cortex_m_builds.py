"""The Cortex-M assembly gives Python's bits under the flags that products are built with."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import emulation
import measure
import pytest
from boards import BOARDS
from tools import need_compiler, need_program

from stapes.export.targets import export_model

HOOKS = Path(__file__).with_name("instrumentation.S")
HARDENED = "-fstack-protector-all -finstrument-functions"
# The streaming frontend has a routine in assembly that the frugal one lacks.
BUILDS = [
    ("tiny", f"-O0 {HARDENED}"),
    ("streaming", f"-O1 {HARDENED}"),
    ("tiny", "-O2 -fstack-protector-all -fsanitize-coverage=trace-pc"),
    ("tiny", "-O3 -flto"),
]


def gcc_board(name):
    board = BOARDS[name]
    need_compiler(board.compiler, *board.flags.split(), "-c")
    need_program(board.emulator.split()[0])
    return board, []


def clang_board(name):
    """Clang borrows GCC's C library. Its driver does LTO only for a target that names a system."""
    gcc, _ = gcc_board(name)
    need_program("clang", "ld.lld")

    def ask(*question):
        command = [gcc.compiler, *gcc.flags.split(), *question]
        return subprocess.check_output(command, text=True, input="#include <string.h>")

    headers = re.search(r"(\S+)/string\.h", ask("-M", "-xc", "-"))[1]
    flags = f"--target=arm-linux-eabi -mcpu=cortex-{name} -mfloat-abi=soft -fno-pic"
    libraries = [ask(f"-print-file-name={file}").strip() for file in ("libc_nano.a", "libgcc.a")]
    board = replace(
        gcc, compiler="clang", flags=f"{flags} -nostdlibinc -isystem {headers} -Qunused-arguments"
    )
    link = "-nostdlib -static -fuse-ld=lld -Wl,--build-id=none -fno-sanitize-link-runtime"
    return board, [*link.split(), *libraries]


@pytest.mark.parametrize(("model", "flags"), BUILDS)
@pytest.mark.parametrize("core", ["m0", "m4"])
@pytest.mark.parametrize("toolchain", [gcc_board, clang_board], ids=["gcc", "clang"])
def test_it_gives_pythons_bits(toolchain, core, model, flags, model_files, tmp_path):
    board, libraries = toolchain(core)
    model, samples = model_files[model], measure.workload()[-80_000:]
    export_model(model, "c", tmp_path / "library", prefix="stapes")
    emulation.build(board, tmp_path / "library", tmp_path, *flags.split(), HOOKS, *libraries)
    run = emulation.run(board, tmp_path, samples)
    assert len(set(run.probabilities)) > 10
    assert measure.matches_python(model, samples, run)


def test_the_flags_in_the_readme_give_the_published_size(tmp_path):
    board, _ = gcc_board("m0")
    samples = measure.workload()[:16_000]
    export_model("tiny", "c", tmp_path, prefix="stapes")
    published = measure.measure("tiny", board, samples)
    line = re.search(r"^\| Any \|.*", (tmp_path / "README.md").read_text(), re.M)[0]
    emulation.build(board, tmp_path, tmp_path)  # for the harness's objects
    link = emulation.link_flags(board, *emulation.DETECTOR_LINK_FLAGS)
    command = [board.compiler, board.flags, "harness_*.o", *re.findall("`(.*?)`", line), *link]
    subprocess.run(" ".join([*command, "-o firmware.elf"]), shell=True, cwd=tmp_path, check=True)
    flash_bytes = emulation.run(board, tmp_path, samples).flash_bytes
    assert flash_bytes == pytest.approx(published.flash_bytes, abs=32)  # another order of files
