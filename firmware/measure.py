"""Measure models on emulated boards, and check them against Python and against their budgets.

    python firmware/measure.py                      # every shipped model on every board
    python firmware/measure.py -m tiny -b m4 --sleep --audio room.wav --json

Exits with 1 if a board's output differs from Python's by a bit, or a budget is exceeded.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import emulation
import numpy as np
from boards import BOARDS, KIB, Board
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
Budgets = dict[tuple[str, str], dict[str, int]]
_TINY_MEMORY = {"flash_bytes": 11 * KIB, "ram_bytes": 3 * KIB + 256}
BUDGETS: Budgets = {
    ("tiny", "m0"): _TINY_MEMORY | {"instructions_per_second": 2_100_000},
    ("tiny", "m4"): _TINY_MEMORY | {"instructions_per_second": 1_050_000},
    ("tiny", "m7"): _TINY_MEMORY,
    ("tiny", "rv32imc"): _TINY_MEMORY | {"flash_bytes": 12 * KIB},
    ("small", "m4"): {
        "flash_bytes": 20 * KIB,
        "ram_bytes": 6 * KIB,
        "instructions_per_second": 1_800_000,
    },
    ("kilo-2k", "m0"): {"ram_bytes": 32 * KIB, "real_time_factor": 1},
}
SLEEP_BUDGETS: Budgets = {
    ("tiny", board): {"flash_bytes": 12 * KIB, "ram_bytes": 4 * KIB} for board in ("m0", "m4")
}


@dataclass(frozen=True)
class Measurement:
    """``instructions`` holds each part's p50, p95, p99 and worst step. ``real_time_factor`` is the
    worst step's share of its own duration, at the board's assumed clock. ``awake`` is the share of
    steps that ran the network."""

    flash_bytes: int
    ram_bytes: int
    state_bytes: int
    stack_bytes: int
    instructions: dict[str, list[int]]
    instructions_per_second: int
    real_time_factor: float
    awake: float
    steps: int
    events: int
    bit_exact: bool


Row = tuple[str, Board, Measurement | None]


def workload() -> NDArray[np.int16]:
    """Conversation, recorded noise, digital silence, a full-scale square wave, and more talk."""
    talk = read_mono(DATA / "conversation.flac")
    noises = [read_mono(path)[:SAMPLE_RATE] for path in sorted(DATA.glob("noise/*.opus"))[:3]]
    square = np.tile(np.repeat(np.array([-32768, 32767], np.int16), 20), 200)
    silence = np.zeros(SAMPLE_RATE // 2, np.int16)
    first, second = np.split(talk[: 8 * SAMPLE_RATE], [5 * SAMPLE_RATE])
    return np.concatenate([first, *noises, silence, square, second])


def quiet_rooms(seconds: int = 60) -> dict[str, NDArray[np.int16]]:
    """White hiss at -60 dBFS. And mains hum with five overtones, 20 dB above that hiss."""
    hiss = np.random.default_rng(0).normal(0, 33, seconds * SAMPLE_RATE)
    turns = 50.02 * np.arange(len(hiss)) / SAMPLE_RATE
    hum = np.sum([np.sin(2 * np.pi * n * turns) / n for n in range(1, 7)], axis=0)
    rooms = {"hiss": hiss, "hum": hiss + 330 * hum / hum.std()}
    return {name: np.rint(sound).astype(np.int16) for name, sound in rooms.items()}


def measure(
    model: str,
    board: Board,
    samples: NDArray[np.int16],
    keep: Path | None = None,
    *,
    sleep: bool = False,
    skip_seconds: float = 0,
) -> Measurement | None:
    """Build and run one binary. Return None if it does not fit. ``keep`` gets a copy.

    Instructions are counted from ``skip_seconds`` on.
    """
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        export_model(model, "c", folder / "library", prefix="stapes", settings={"sleep": sleep})
        try:
            emulation.build(board, folder / "library", folder)
        except emulation.DoesNotFitError:
            return None
        if keep:
            binary = (folder / "firmware.elf").read_bytes()
            write_file(keep / f"{Path(model).stem}-{board.name}.elf", binary, force=True)
        run = emulation.run(board, folder, samples)
    steps_per_second = SAMPLE_RATE / load_model(model).step_samples
    counted = run.instructions[round(skip_seconds * steps_per_second) :]
    figures = np.percentile(counted, PERCENTILES, axis=0, method="higher")
    totals = counted[:, -1] * steps_per_second
    return Measurement(
        flash_bytes=run.flash_bytes,
        ram_bytes=run.state_bytes + run.stack_bytes,
        state_bytes=run.state_bytes,
        stack_bytes=run.stack_bytes,
        instructions=dict(zip(PARTS, figures.T.astype(int).tolist(), strict=True)),
        instructions_per_second=round(totals.mean()),
        real_time_factor=totals.max() * board.cycles_per_instruction / (board.clock_mhz * 1e6),
        awake=float(np.mean(counted[:, 1] > 0)),
        steps=len(run.probabilities),
        events=len(run.events),
        bit_exact=matches_python(model, samples, run, sleep=sleep),
    )


def matches_python(
    model: str, samples: NDArray[np.int16], run: emulation.Run, **settings: Any
) -> bool:
    """Whether a board gave the live probabilities and the events of Python with these settings."""
    scoring = {name: settings[name] for name in settings.keys() & {"sleep", "ignore_below_db"}}
    values = Scorer(model, sample_rate=SAMPLE_RATE, **scoring).push(samples)
    stream = stapes.Stream(model=model, sample_rate=SAMPLE_RATE, **settings)
    events = [(e.kind, round(e.time * SAMPLE_RATE)) for e in stream.push(samples) + stream.flush()]
    return np.array_equal(values * 65536, run.probabilities) and events == run.events


def faults(
    model: str, board: Board, result: Measurement | None, *, sleep: bool = False
) -> Iterator[str]:
    """Say what is wrong with a result."""
    budget = (SLEEP_BUDGETS if sleep else BUDGETS).get((model, board.name), {})
    if result is None:
        if budget:
            yield f"{model} does not fit {board.name}"
        return
    if not result.bit_exact:
        yield f"{model} on {board.name} differs from Python"
    for field, limit in budget.items():
        if (value := getattr(result, field)) > limit:
            yield f"{model} on {board.name}: {field} is {value:,}, over the budget of {limit:,}"


COLUMNS = [
    "Flash",
    "RAM",
    "Instructions a second",
    "Real-time factor",
    "State + stack",
    "Frontend instructions a step (p50 / p95 / p99 / worst)",
    "Network, likewise",
]


def cells(result: Measurement | None) -> list[str]:
    """One for each of ``COLUMNS``."""
    if result is None:
        return ["does not fit", *[""] * (len(COLUMNS) - 1)]
    return [
        f"{result.flash_bytes:,} B",
        f"{result.ram_bytes:,} B",
        millions(result.instructions_per_second),
        f"{result.real_time_factor:.3f}",
        f"{result.state_bytes:,} + {result.stack_bytes:,} B",
        *(" / ".join(f"{n:,}" for n in result.instructions[part]) for part in PARTS[:2]),
    ]


def millions(count: float) -> str:
    return f"{count / 1e6:.2f} M"


def caption(board: Board) -> str:
    """A board's flags and assumed clock."""
    return (
        f"`{board.compiler} {board.flags} {emulation.FLAGS}`. These are emulated instructions. The "
        f"real-time factor is at {board.clock_mhz} MHz, with cycles per instruction taken as "
        f"{board.cycles_per_instruction}."
    )


def _tables(rows: Sequence[Row]) -> Iterable[str]:
    for board in dict.fromkeys(board for _, board, _ in rows):
        lines = ([model, *cells(result)] for model, on, result in rows if on is board)
        yield f"## {board.name}\n\n{caption(board)}\n\n{markdown_table(['Model', *COLUMNS], lines)}"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-m", "--model", action="append", help="a shipped name or a model file")
    parser.add_argument("-b", "--board", action="append", choices=BOARDS)
    parser.add_argument("--audio", type=Path, help="a recording, in place of the built-in workload")
    parser.add_argument("--sleep", action="store_true", help="export the model with --sleep")
    parser.add_argument("--keep", type=Path, help="a folder for the binaries, as MODEL-BOARD.elf")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    options = parser.parse_args(arguments)
    samples = read_mono(options.audio) if options.audio else workload()
    if len(samples) < SAMPLE_RATE:
        raise StapesError(f"{options.audio} is too short: give at least a second of audio")
    streaming = [name for name in shipped_models() if load_model(name).family == "streaming"]
    rows = [
        (model, board, measure(model, board, samples, options.keep, sleep=options.sleep))
        for board in (BOARDS[name] for name in options.board or BOARDS)
        for model in options.model or (streaming if options.sleep else shipped_models())
    ]
    if options.json:
        records = [
            {"model": model, "board": board.name, "flags": f"{board.flags} {emulation.FLAGS}"}
            | {"fits": bool(result), **(asdict(result) if result else {})}
            for model, board, result in rows
        ]
        print(json.dumps(records, indent=2))
    else:
        print(*_tables(rows), sep="\n", end="")
    problems = [problem for row in rows for problem in faults(*row, sleep=options.sleep)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (StapesError, OSError) as error:
        sys.exit(describe(error))
