"""Running the ONNX graphs inside other packages, without importing those or torch."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stapes.errors import require

SILERO_STEP = 512
SILERO_CONTEXT = 64
SILERO_BULK_GRAPH = "silero_vad_16k_sequence.onnx"
_BATCH_STEPS = 512


def package_file(module: str, *parts: str) -> Path:
    """A file inside an installed package, found without importing the package."""
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(module)
    return Path(spec.origin).parent.joinpath(*parts).resolve(strict=True)


@cache
def session(module: str, graph: str) -> Any:
    """A one-thread session on a graph in a package's data folder."""
    require("eval", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Otherwise int8 sums saturate on x86 processors without VNNI, and scores vary by machine.
    options.add_session_config_entry("session.x64quantprecision", "1")
    path = package_file(module, "data", graph)
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def batches(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Few enough rows at a time that a graph's memory stays small."""
    return np.split(rows, range(_BATCH_STEPS, len(rows), _BATCH_STEPS))


class SileroRun:
    """Silero's whole-file graph over one recording, from a fresh state.

    >>> scores = SileroRun().push(np.pad(audio, (0, -len(audio) % SILERO_STEP)))
    """

    def __init__(self) -> None:
        self._graph = session("silero_vad", SILERO_BULK_GRAPH)
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._context = np.zeros(SILERO_CONTEXT, np.float32)

    def push(self, audio: NDArray[np.float32]) -> NDArray[np.float32]:
        """A score for each step of audio from -1 to 1, which holds whole steps."""
        heard = np.concatenate([self._context, audio])
        self._context[:] = heard[-SILERO_CONTEXT:]
        scores = []
        for steps in batches(
            sliding_window_view(heard, SILERO_CONTEXT + SILERO_STEP)[::SILERO_STEP]
        ):
            values, *state = self._graph.run(None, {"input": steps.copy()} | self._state)
            self._state = dict(zip("hc", state, strict=True))
            scores.append(values)
        return np.concatenate(scores)
