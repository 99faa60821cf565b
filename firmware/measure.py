"""Measure models on emulated boards, and check them against Python and against their budgets.

    python firmware/measure.py                      # every shipped model on every board,
                                                    # the input stage, and the effect of level
    python firmware/measure.py -m tiny -b m4 --json

Exits with 1 if a board's output differs from Python's by a bit, or a budget is exceeded.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import emulation
import numpy as np
from boards import BOARDS, KIB, Board
from input_stage import SOURCES, InputCost, measure_input
from level import level_markdown
from numpy.typing import NDArray

import stapes
from stapes.audio import read_mono
from stapes.errors import StapesError, describe
from stapes.evaluation.tables import markdown_table
from stapes.export.targets import export_model
from stapes.files import write_file
from stapes.model import load_model, shipped_models
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
PARTS = ("frontend", "network", "total")
PERCENTILES = (50, 95, 99, 100)

# The most that a field of Measurement may be, for a model on a board.
_TINY_MEMORY = {"flash_bytes": 11 * KIB, "ram_bytes": 4 * KIB}
BUDGETS: dict[tuple[str, str], dict[str, int]] = {
    ("tiny", "m0"): _TINY_MEMORY | {"instructions_per_second": 2_500_000},
    ("tiny", "m4"): _TINY_MEMORY | {"instructions_per_second": 1_200_000},
    ("tiny", "m7"): _TINY_MEMORY,
    ("tiny", "rv32imc"): _TINY_MEMORY | {"flash_bytes": 12 * KIB},
    ("kilo-2k", "m0"): {"ram_bytes": 32 * KIB, "real_time_factor": 1},
}


@dataclass(frozen=True)
class Measurement:
    """``instructions`` holds each part's p50, p95, p99 and worst step. ``real_time_factor`` is the
    worst step's share of its own duration, at the board's assumed clock."""

    flash_bytes: int
    ram_bytes: int
    state_bytes: int
    stack_bytes: int
    instructions: dict[str, list[int]]
    instructions_per_second: int
    real_time_factor: float
    steps: int
    events: int
    bit_exact: bool


Row = tuple[str, Board, Measurement | None]
InputRow = tuple[str, Board, InputCost]


def workload() -> NDArray[np.int16]:
    """Conversation, recorded noise, digital silence, a full-scale square wave, and more talk."""
    talk = read_mono(DATA / "conversation.flac")
    noises = [read_mono(path)[:SAMPLE_RATE] for path in sorted(DATA.glob("noise/*.opus"))[:3]]
    square = np.tile(np.repeat(np.array([-32768, 32767], np.int16), 20), 200)
    silence = np.zeros(SAMPLE_RATE // 2, np.int16)
    first, second = np.split(talk[: 8 * SAMPLE_RATE], [5 * SAMPLE_RATE])
    return np.concatenate([first, *noises, silence, square, second])


def measure(
    model: str, board: Board, samples: NDArray[np.int16], keep: Path | None = None
) -> Measurement | None:
    """Build and run one binary. Return None if it does not fit. ``keep`` gets a copy."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        export_model(model, "c", folder / "library", prefix="stapes")
        try:
            emulation.build(board, folder / "library", folder)
        except emulation.DoesNotFitError:
            return None
        if keep:
            binary = (folder / "firmware.elf").read_bytes()
            write_file(keep / f"{Path(model).stem}-{board.name}.elf", binary, force=True)
        run = emulation.run(board, folder, samples)
    steps_per_second = SAMPLE_RATE / load_model(model).step_samples
    figures = np.percentile(run.instructions, PERCENTILES, axis=0, method="higher")
    totals = run.instructions[:, -1] * steps_per_second
    return Measurement(
        flash_bytes=run.flash_bytes,
        ram_bytes=run.state_bytes + run.stack_bytes,
        state_bytes=run.state_bytes,
        stack_bytes=run.stack_bytes,
        instructions=dict(zip(PARTS, figures.T.astype(int).tolist(), strict=True)),
        instructions_per_second=round(totals.mean()),
        real_time_factor=totals.max() * board.cycles_per_instruction / (board.clock_mhz * 1e6),
        steps=len(run.probabilities),
        events=len(run.events),
        bit_exact=matches_python(model, samples, run),
    )


def matches_python(model: str, samples: NDArray[np.int16], run: emulation.Run) -> bool:
    """Whether a board gave Python's live probabilities and its events."""
    values = Scorer(model).push(samples)
    stream = stapes.Stream(model=model, sample_rate=SAMPLE_RATE)
    events = [(e.kind, round(e.time * SAMPLE_RATE)) for e in stream.push(samples) + stream.flush()]
    return np.array_equal(values * 65536, run.probabilities) and events == run.events


def faults(model: str, board: Board, result: Measurement | None) -> Iterator[str]:
    """Say what is wrong with a result."""
    budget = BUDGETS.get((model, board.name), {})
    if result is None:
        if budget:
            yield f"{model} does not fit {board.name}"
        return
    if not result.bit_exact:
        yield f"{model} on {board.name} differs from Python"
    for field, limit in budget.items():
        if (value := getattr(result, field)) > limit:
            yield f"{model} on {board.name}: {field} is {value:,}, over the budget of {limit:,}"


def markdown(rows: Sequence[Row]) -> str:
    """One table for each board, under its flags and assumed clock."""
    header = [
        "Model",
        "Flash",
        "RAM (state and scratch + stack)",
        "Frontend instructions a step (p50 / p95 / p99 / worst)",
        "Network, likewise",
        "All instructions a second",
        "Real-time factor",
    ]
    parts = [
        "# Firmware figures\n",
        "Written by `python firmware/measure.py`. Sizes are bytes. Counts are emulated "
        "instructions, not cycles or time on a board. [Microcontrollers](firmware.md#measuring) "
        "gives the method.\n",
    ]
    for board in dict.fromkeys(board for _, board, _ in rows):
        cells = ([model, *_cells(result)] for model, on, result in rows if on is board)
        parts += [
            f"## {board.name}\n",
            f"`{board.compiler} {board.flags} {emulation.FLAGS}`. Real-time "
            f"factor at {board.clock_mhz} MHz, with cycles per instruction taken as "
            f"{board.cycles_per_instruction}.\n",
            markdown_table(header, cells),
        ]
    return "\n".join(parts)


def _cells(result: Measurement | None) -> list[str]:
    if result is None:
        return ["does not fit", *[""] * 5]
    return [
        f"{result.flash_bytes:,}",
        _ram(result),
        *(" / ".join(f"{n:,}" for n in result.instructions[part]) for part in PARTS[:2]),
        f"{result.instructions_per_second / 1e6:.2f} M",
        f"{result.real_time_factor:.3f}",
    ]


def _ram(of: Measurement | InputCost) -> str:
    return f"{of.state_bytes + of.stack_bytes:,} ({of.state_bytes:,} + {of.stack_bytes:,})"


def input_markdown(rows: Sequence[InputRow]) -> str:
    """The section on the input stage."""
    header = ["Board", "Source", "Flash", "RAM (state + stack)", "Instructions a second"]
    cells = (
        [
            board.name,
            name,
            f"{cost.flash_bytes:,}",
            _ram(cost),
            f"{cost.instructions_per_second / 1e6:.2f} M",
        ]
        for name, board, cost in rows
    )
    return (
        "\n## Input stage\n\nThe figures above are for 16 kHz int16 samples, and a firmware that "
        "has those links none of the [input stage](input.md). These are for the stage in a binary "
        "of its own, with the helpers that it pulls in, on one channel in blocks of 10 ms. At "
        "16 kHz it only decodes.\n\n" + markdown_table(header, cells, keys=2)
    )


def budget_markdown() -> str:
    """The section on budgets."""
    fields = ["flash_bytes", "ram_bytes", "instructions_per_second", "real_time_factor"]
    header = ["Model", "Board", "Flash", "RAM", "Instructions a second", "Real-time factor"]
    cells = (
        [*pair, *(f"{budget[field]:,}" if field in budget else "" for field in fields)]
        for pair, budget in BUDGETS.items()
    )
    return (
        "\n## Budgets\n\nThe command and the tests fail past these. The goals for `tiny` are 8 KB "
        "of flash, 3 KB of RAM, and 0.7 M instructions a second on the M4 and 1.5 M on the M0.\n\n"
        + markdown_table(header, cells, keys=2)
    )


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-m", "--model", action="append", help="a shipped name or a model file")
    parser.add_argument("-b", "--board", action="append", choices=BOARDS)
    parser.add_argument("--audio", type=Path, help="a recording, in place of the built-in workload")
    parser.add_argument("--keep", type=Path, help="a folder for the binaries, as MODEL-BOARD.elf")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    options = parser.parse_args(arguments)
    samples = read_mono(options.audio) if options.audio else workload()
    if len(samples) < SAMPLE_RATE:
        raise StapesError(f"{options.audio} is too short: give at least a second of audio")
    rows = [
        (model, BOARDS[board], measure(model, BOARDS[board], samples, options.keep))
        for board in options.board or BOARDS
        for model in options.model or shipped_models()
    ]
    inputs = [
        (name, BOARDS[board], measure_input(source, BOARDS[board], samples))
        for board in options.board or BOARDS
        for name, source in SOURCES.items()
        if not (options.model or options.json)
    ]
    if options.json:
        records = [
            {"model": model, "board": board.name, "flags": f"{board.flags} {emulation.FLAGS}"}
            | {"fits": bool(result), **(asdict(result) if result else {})}
            for model, board, result in rows
        ]
        print(json.dumps(records, indent=2))
    else:
        print(markdown(rows), end="")
        if inputs:
            print(input_markdown(inputs) + level_markdown(DATA) + budget_markdown(), end="")
    problems = [problem for row in rows for problem in faults(*row)]
    problems += (
        f"the input stage on {board.name} differs from Python for {name}"
        for name, board, cost in inputs
        if not cost.bit_exact
    )
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (StapesError, OSError) as error:
        sys.exit(describe(error))
