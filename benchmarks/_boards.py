"""The emulated boards of ``firmware/``, whose modules import each other by their bare names."""

import shutil
import sys

from benchmarks.frame import ROOT, Unavailable

sys.path.append(str(ROOT / "firmware"))

import input_stage
import level
import measure as emulated
from boards import BOARDS, Board

__all__ = ["BOARDS", "Board", "emulated", "input_stage", "level", "need_boards"]


def need_boards(*names: str) -> list[Board]:
    """Those boards, if their compilers and emulators are installed."""
    boards = [BOARDS[name] for name in names]
    for board in boards:
        for program in (board.compiler, board.emulator.split()[0]):
            if not shutil.which(program):
                raise Unavailable(f"needs {program}")
    return boards
