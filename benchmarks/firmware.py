"""Flash, RAM and instructions on emulated boards.

Each model's C export, with every setting but `sleep`, is linked with a small harness and run in
QEMU. The audio is 12 seconds of speech, recorded noise, digital silence and a full-scale square
wave. The run fails if a probability or an event differs from Python's.

- **Flash** is everything but the harness: the engine, the model, tables, and the C library and
  compiler helpers that they pull in, for start, configure, push, drop and flush.
- **RAM** is the state, which includes all scratch, plus the deepest stack, found by painting it.
  Audio buffers are extra.
- **Instructions** are counted under `-icount shift=0`, so they repeat exactly. A reading is good to
  one tick of the board's counter: 62.5 instructions on the M0, 40 on the M4 and M7, and 1 on
  RISC-V. Every run checks its counter against a loop of a million instructions. The figure for a
  second is the mean over the audio, and includes the segmenter and the cost of counting.
- **The real-time factor** is the worst step's instructions, times the assumed cycles for each, over
  the cycles in a step. Below 1 keeps up. Flash wait states, or an M0 built with the 32-cycle
  multiplier, will cost more.

The machines are `microbit` with 32 KB of SRAM, `mps2-an386`, `mps2-an500` and `virt`. Nothing was
run on a physical board.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks._boards import BOARDS, Board, emulated, input_stage, level, need_boards
from benchmarks.frame import Bench, Table
from stapes.errors import StapesError
from stapes.evaluation.detectors.interface import all_models

IN_BRIEF = ("m4", "m0")


def measure(bench: Bench) -> Iterator[Table]:
    boards, samples = need_boards(*BOARDS), emulated.workload()
    others = [] if bench.chosen_models else [m for m in all_models() if m not in bench.models]

    def cells(board: Board, model: str) -> list[str]:
        result = emulated.measure(model, board, samples)
        if result and not result.bit_exact:
            raise StapesError(f"{model} on {board.name} differs from Python")
        return [f"`{model}`", *emulated.cells(result)]

    def input_cells(board: Board, source: str) -> list[str]:
        cost = input_stage.measure_input(input_stage.SOURCES[source], board, samples)
        if not cost.bit_exact:
            raise StapesError(f"the input stage on {board.name} differs from Python for {source}")
        memory = f"{cost.flash_bytes:,} B", f"{cost.state_bytes + cost.stack_bytes:,} B"
        return [board.name, source, *memory, emulated.millions(cost.instructions_per_second)]

    with ThreadPoolExecutor(2) as pool:
        rows = {
            board.name: list(
                pool.map(partial(cells, board), bench.models + others * (board.name in IN_BRIEF))
            )
            for board in boards
        }
        m4, m0 = (rows[name][: len(bench.models)] for name in IN_BRIEF)
        yield Table(
            "In brief",
            "Flash and RAM are the Cortex-M4's.",
            ["Model", "Flash", "RAM", "Instructions a second, M4", "Instructions a second, M0"],
            [[*first[:4], second[3]] for first, second in zip(m4, m0, strict=True)],
        )
        for board in boards:
            header = ["Model", *emulated.COLUMNS]
            yield Table(board.name, emulated.caption(board), header, rows[board.name])
        yield Table(
            "Input stage",
            "A firmware with 16 kHz int16 samples links none of the input stage. This is the stage "
            "in a binary of its own, on one channel in blocks of 10 ms. At 16 kHz it only decodes.",
            ["Board", "Source", "Flash", "RAM", "Instructions a second"],
            [
                row
                for name in IN_BRIEF
                for row in pool.map(partial(input_cells, BOARDS[name]), input_stage.SOURCES)
            ],
            keys=2,
        )
    yield Table(
        "Level",
        "The share of a distant talker's speech that falls inside a segment, by its RMS level. The "
        "audio is `tests/data/conversation.flac` in a simulated hall, over white noise "
        f"{-level.NOISE_DB} dB weaker, scaled as a whole and rounded to 16 bits. It has only six "
        "model-labelled utterances, so it shows the shape of the loss and no more.",
        ["Model", *(f"{dbfs} dBFS" for dbfs in level.LEVELS_DBFS)],
        [
            [f"`{model}`", *(f"{share:.0%}" for share in level.shares_kept(emulated.DATA, model))]
            for model in bench.models
        ],
    )
