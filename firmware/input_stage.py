"""What the input stage adds to a firmware, measured in a binary of its own."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import emulation
import numpy as np
from boards import Board
from numpy.typing import NDArray

from stapes.audio.samples import Encoding
from stapes.export.targets import export_model
from stapes.model import DEFAULT_MODEL
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer


@dataclass(frozen=True)
class Source:
    """One channel at this rate, in one of the C stage's encodings."""

    sample_rate: int
    encoding: str


SOURCES = {
    "16 kHz, 32 bits": Source(16_000, "PCM32"),
    "8 kHz, mu-law": Source(8_000, "MULAW"),
    "44.1 kHz, 16 bits": Source(44_100, "PCM16"),
    "48 kHz, 32 bits": Source(48_000, "PCM32"),
}


@dataclass(frozen=True)
class InputCost:
    """``bit_exact`` is whether the board's samples score as the source itself does in Python."""

    flash_bytes: int
    state_bytes: int
    stack_bytes: int
    instructions_per_second: int
    bit_exact: bool


def measure_input(source: Source, board: Board, samples: NDArray[np.int16]) -> InputCost:
    """Play up to two seconds' worth of ``samples`` as if they had come from ``source``."""
    samples = samples[: 2 * source.sample_rate]
    encoding: Encoding = "mulaw" if source.encoding == "MULAW" else "pcm16"
    for_python = samples.astype("u1") if encoding == "mulaw" else samples
    frames = samples.astype("<i4") << 16 if source.encoding == "PCM32" else for_python
    defines = {
        "RATE": source.sample_rate,
        "ENCODING": f"STAPES_{source.encoding}",
        "FRAME_BYTES": frames.itemsize,
    }
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        export_model("tiny", "c", folder / "library", prefix="stapes")
        emulation.build_input_stage(board, folder / "library", folder, defines)
        run = emulation.run(board, folder, frames)
        made = np.fromfile(folder / "samples.raw", "<i2")
    scorer = Scorer(DEFAULT_MODEL, sample_rate=source.sample_rate, encoding=encoding)
    expected = np.concatenate([scorer.push(for_python.tobytes()), scorer.flush()])
    return InputCost(
        flash_bytes=run.flash_bytes,
        state_bytes=run.state_bytes,
        stack_bytes=run.stack_bytes,
        instructions_per_second=round(run.instructions[:, -1].sum() * SAMPLE_RATE / len(made)),
        bit_exact=np.array_equal(
            Scorer(DEFAULT_MODEL, sample_rate=SAMPLE_RATE).push(made), expected
        ),
    )
