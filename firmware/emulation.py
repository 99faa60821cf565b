"""Build one binary from a C export and the harness, and run it on an emulated board."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from boards import Board
from numpy.typing import NDArray

from stapes.errors import StapesError

HARNESS = Path(__file__).resolve().parent / "harness"
FLAGS = "-std=c99 -Os -Wall -Wextra -Werror -ffunction-sections -fdata-sections"
SPIN_INSTRUCTIONS = 1_000_000

DETECTOR_LINK_FLAGS = [
    "--wrap=stapes_frontend_push",
    "--wrap=stapes_network_run",
    # The harness calls neither, but a product would, so they count as flash.
    "--undefined=stapes_detector_configure",
    "--undefined=stapes_detector_drop",
]
_EMULATOR_FLAGS = "-icount shift=0 -display none -serial none -monitor none -nic none -semihosting"
_STEP, _EVENT, _SUMMARY = range(3)


class DoesNotFitError(Exception):
    """The model needs more flash or RAM than the board has."""


@dataclass(frozen=True)
class Run:
    """What one binary did. ``instructions`` is (steps, 3): frontend, network and the whole push."""

    probabilities: NDArray[np.uint32]
    events: list[tuple[str, int]]
    instructions: NDArray[np.float64]
    flash_bytes: int
    state_bytes: int
    stack_bytes: int


def link_flags(board: Board, *more: str) -> list[str]:
    """Compiler flags that place a harness in the board's memory. ``more`` go to the linker."""
    memory = [
        f"--defsym={region}_{what}={value}"
        for region, extent in [("flash", board.flash), ("ram", board.ram)]
        for what, value in zip(["origin", "bytes"], extent, strict=True)
    ]
    return ["-nostartfiles", ",".join(["-Wl", *memory, *more]), f"-T{HARNESS / 'link.ld'}"]


def build(board: Board, library: Path, folder: Path, *more: str | Path) -> None:
    """Link a detector into ``folder/firmware.elf``, from a C export whose name is ``stapes``.

    ``more`` are flags and files for the export's sources and the link. The harness gets none.
    """
    rest = [*link_flags(board, *DETECTOR_LINK_FLAGS), *sorted(library.glob("src/*.c")), *more]
    _build(board, library, folder, ["main.c"], rest)


def build_input_stage(
    board: Board, library: Path, folder: Path, defines: Mapping[str, object]
) -> None:
    """The same for the input stage alone. ``harness/input.c`` lists the defines."""
    sources = [*sorted(library.glob("src/*input*.c")), library / "src/stapes_frontend.c"]
    sources.append(library / "src/stapes_platform.c")
    harness = ["input.c", *(f"-D{name}={value}" for name, value in defines.items())]
    _build(board, library, folder, harness, [*link_flags(board), *sources])


def _build(
    board: Board, library: Path, folder: Path, harness: list[str], rest: list[str | Path]
) -> None:
    compiler = [board.compiler, *board.flags.split(), *FLAGS.split(), f"-I{library / 'src'}"]
    objects = {"harness_main.o": harness, "harness_board.o": [board.startup]}
    for name, (source, *defines) in objects.items():
        defines.append(f"-DSPIN_INSTRUCTIONS={SPIN_INSTRUCTIONS}")
        _call([*compiler, "-ffreestanding", *defines, "-c", HARNESS / source, "-o", name], folder)
    try:
        _call([*compiler, "-Wl,--gc-sections", *objects, *rest, "-o", "firmware.elf"], folder)
    except StapesError as error:
        if "overflowed by" in str(error):
            raise DoesNotFitError from error
        raise


def run(board: Board, folder: Path, samples: NDArray[Any]) -> Run:
    """Feed ``samples`` to ``folder/firmware.elf``."""
    samples.tofile(folder / "audio.raw")
    _call([*board.emulator.split(), *_EMULATOR_FLAGS.split(), "-kernel", "firmware.elf"], folder)
    records = np.fromfile(folder / "records.bin", "<u4").reshape(-1, 5)
    steps, events, summary = (
        records[records[:, 0] == tag, 1:] for tag in (_STEP, _EVENT, _SUMMARY)
    )
    flash, state, stack, spin_ticks = summary[0].tolist()
    counted = spin_ticks * board.instructions_per_tick
    if abs(counted - SPIN_INSTRUCTIONS) > board.instructions_per_tick + 16:
        raise StapesError(
            f"{board.name}: a loop of {SPIN_INSTRUCTIONS} instructions read {counted}"
        )
    return Run(
        probabilities=steps[:, 0],
        events=[(("start", "end")[kind], sample) for kind, sample in events[:, :2].tolist()],
        instructions=steps[:, 1:] * float(board.instructions_per_tick),
        flash_bytes=flash,
        state_bytes=state,
        stack_bytes=stack,
    )


def _call(command: list[str | Path], folder: Path) -> None:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    except FileNotFoundError as error:
        raise StapesError(f"{command[0]} is not installed: see docs/firmware.md") from error
    if done.returncode:
        raise StapesError(f"{command[0]} failed:\n{done.stderr}")
