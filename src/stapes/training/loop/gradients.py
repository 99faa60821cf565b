"""Ways to fill the gradients for a batch: plainly, across processes, or by a CUDA graph."""

import os
from collections.abc import Callable

import torch
from torch import Tensor, nn

from stapes.training.loop.rows import Batch
from stapes.training.loop.world import World

Backward = Callable[[Batch], Tensor]
"""Sets every parameter's gradient, and returns the loss."""


def prepare_backward(objective: nn.Module, example: Batch, world: World) -> Backward:
    """The fastest way for this world. ``STAPES_CUDA_GRAPHS=0`` turns graphs off."""
    if world.size > 1:
        return _plain(nn.parallel.DistributedDataParallel(objective), world)
    if world.device.type == "cuda" and os.environ.get("STAPES_CUDA_GRAPHS") != "0":
        state = {name: value.clone() for name, value in objective.state_dict().items()}
        try:
            return _recorded(objective, example, world)
        except RuntimeError as error:
            world.say(f"  training without a CUDA graph: {error}")
        finally:
            objective.load_state_dict(state)  # warming up moved batch norm's statistics
    return _plain(objective, world)


def _plain(objective: nn.Module, world: World) -> Backward:
    parameters = list(objective.parameters())

    def backward(batch: Batch) -> Tensor:
        for parameter in parameters:
            parameter.grad = None
        with torch.autocast(world.device.type, torch.bfloat16, world.bfloat16, cache_enabled=False):
            loss: Tensor = objective(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.detach()

    return backward


def _recorded(objective: nn.Module, example: Batch, world: World) -> Backward:
    """These networks are so small that launching their kernels takes longer than running them."""
    inputs = Batch._make(None if column is None else column.clone() for column in example)
    plain, graph = _plain(objective, world), torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            plain(inputs)
        objective.zero_grad()
        with torch.cuda.graph(graph, stream=stream):
            loss = plain(inputs)
    torch.cuda.current_stream().wait_stream(stream)

    def backward(batch: Batch) -> Tensor:
        for kept, column in zip(inputs, batch, strict=True):
            if kept is not None and column is not None:
                kept.copy_(column)
        graph.replay()
        return loss

    return backward
