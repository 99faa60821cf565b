"""Choose the floating-point twin of one of the engine's frontends."""

from typing import Protocol

from stapes.errors import StapesError
from stapes.export.graph import frugal, streaming, window
from stapes.export.graph.tensors import Operations, State, Tensor
from stapes.model_file.layers import Frontend


def state_sizes(frontend: Frontend) -> dict[str, int]:
    """The parts of the state that ``features`` reads and writes."""
    return _twin(frontend).state_sizes(frontend)


def features(
    ops: Operations, frontend: Frontend, samples: Tensor, state: State, steps: int = 1
) -> Tensor:
    """Turn (batch, steps * step) samples on the int16 scale into a row of codes for each frame."""
    values = _twin(frontend).features(ops, frontend, samples, state, steps)
    return ops.clip(ops.apply("round", values), -128, 127)


class _Twin(Protocol):
    def state_sizes(self, frontend: Frontend) -> dict[str, int]: ...

    def features(
        self, ops: Operations, frontend: Frontend, samples: Tensor, state: State, steps: int
    ) -> Tensor: ...


def _twin(frontend: Frontend) -> _Twin:
    twins: dict[str, _Twin] = {
        "streaming": streaming,
        "window": window,
        "frugal": frugal,
    }
    if frontend.name not in twins:
        raise StapesError(f"no graph export has the '{frontend.name}' frontend")
    return twins[frontend.name]
