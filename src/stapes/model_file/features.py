"""The engine's frontend on its own, for training and export."""

import numpy as np
from numpy.typing import NDArray

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.layers import FRONTENDS, Frontend


def _packed(frontend: Frontend) -> tuple[int, ...]:
    sizes = (frontend.bands, frontend.step_samples, frontend.context_samples)
    if not all(0 < size < 1 << 16 for size in sizes):
        raise StapesError(f"the engine cannot run {frontend}")
    return (FRONTENDS.index(frontend.name), *sizes)


def frontend_bytes(frontend: Frontend) -> int:
    """The RAM that the frontend needs in C."""
    return _engine.frontend_size(_packed(frontend))


def engine_features(frontend: Frontend, samples: NDArray[np.int16]) -> NDArray[np.int8]:
    """int8 (steps, frames, features) for the complete steps of mono int16 at 16 kHz."""
    if samples.dtype != np.int16 or samples.ndim != 1:
        raise StapesError(f"features need int16 (samples,), not {samples.dtype} {samples.shape}")
    codes = _engine.features(_packed(frontend), np.require(samples, requirements=("C", "A")))
    return np.frombuffer(codes, np.int8).reshape(-1, frontend.frames, frontend.features)
