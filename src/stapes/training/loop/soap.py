"""SOAP (Vyas et al., 2024): Adam, run in the eigenbases of each kernel's gradient statistics.

These networks have few channels, and those are strongly correlated, so the bases cost little and
save many steps. Kernels of one shape are stacked, and share each operation.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.99
_REFRESH_STEPS = 40


class Soap(torch.optim.Optimizer):
    """Kernels are the values with three axes. Only they decay, and the rest get plain Adam."""

    def __init__(self, values: Sequence[Tensor], rate: float, weight_decay: float) -> None:
        shapes = defaultdict(list)
        for value in values:
            shapes[value.shape].append(value)
        groups = [
            {"params": alike, "weight_decay": weight_decay * (len(shape) == 3)}
            for shape, alike in shapes.items()
        ]
        super().__init__(groups, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            values = group["params"]
            gradient = torch.stack([value.grad for value in values])
            state = self.state[values[0]]
            if values[0].ndim == 3:
                direction = _rotated_adam(state, gradient.flatten(2)).view_as(gradient)
                torch._foreach_mul_(values, 1 - group["lr"] * group["weight_decay"])
            else:
                direction = _adam(state, gradient, None)
            torch._foreach_add_(values, direction.unbind(), alpha=-group["lr"])


def _adam(state: dict[str, Any], gradient: Tensor, bases: tuple[Tensor, Tensor] | None) -> Tensor:
    if "step" not in state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if bases:
        gradient, mean = (bases[0].mT @ values @ bases[1] for values in (gradient, mean))
    square = state["square"].lerp_(gradient.square(), 1 - _MEMORY)
    correction = (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
    direction: Tensor = mean * correction / (square.sqrt() + 1e-9)
    return bases[0] @ direction @ bases[1].mT if bases else direction


def _rotated_adam(state: dict[str, Any], gradient: Tensor) -> Tensor:
    step = int(state.get("step", 0))
    for side, product in (("left", gradient @ gradient.mT), ("right", gradient.mT @ gradient)):
        statistics = state.setdefault(side, product).lerp_(product, 1 - _MEMORY)
        # Eigenvectors come in order of size, so Adam's squares still fit them after a refresh.
        if step < _REFRESH_STEPS or step % _REFRESH_STEPS == 0:
            basis = torch.linalg.eigh(statistics.double().nan_to_num(0, 0, 0)).eigenvectors
            state[f"{side}_basis"] = basis.float().contiguous()
    return _adam(state, gradient, (state["left_basis"], state["right_basis"]))
