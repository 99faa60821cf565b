"""The float network: one torch module that runs any table of layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stapes.model_file.layers import FEATURE_SCALE, Frontend
from stapes.model_file.weights import NORM_EPSILON, FloatModel, LayerSpec
from stapes.training.network import fused
from stapes.training.network.architectures import Shape, zero_unreached_taps
from stapes.training.network.convolutions import depthwise, pointwise

LIVE, SETTLED, SECOND_LOOK = range(3)
"""Among a network's outputs."""

Outputs = TypeVar("Outputs", Tensor, NDArray[Any])


def output(outputs: Outputs, which: int) -> Outputs:
    """One output of (..., outputs). Where a network lacks it, the latest that it has serves."""
    return outputs[..., min(which, outputs.shape[-1] - 1)]


class Block(nn.Module):
    """One layer. Standard modules hold its values, so that torch-pruning can cut them."""

    def __init__(self, spec: LayerSpec, widths: Sequence[int]) -> None:
        """``widths`` holds the channels of every tensor up to this layer's input."""
        super().__init__()
        self.spec = spec
        if spec.kind != "mean":
            groups = spec.channels if spec.kind == "depthwise" else 1
            self.conv = nn.Conv1d(widths[-1], spec.channels, spec.taps, 1, 0, 1, groups, spec.bias)
        if spec.norm:
            self.norm = nn.BatchNorm1d(spec.channels, NORM_EPSILON)
        if spec.projected and spec.skip is not None:
            self.skip_conv = nn.Conv1d(widths[spec.skip], spec.channels, 1, bias=False)
            self.skip_norm = nn.BatchNorm1d(spec.channels, NORM_EPSILON)

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        spec, values = self.spec, tensors[-1]
        if spec.kind == "mean":
            return values.permute(2, 0, 1).mean(2, keepdim=True).permute(1, 2, 0)
        weights = self.conv.weight.flatten(1)
        if spec.kind == "depthwise":
            values = depthwise(values, weights, spec.dilation, spec.causal)
        else:
            values = pointwise(values, weights, self.norm if spec.norm else None)
        if self.conv.bias is not None:
            values = values + self.conv.bias
        if spec.skip is not None:
            skip = tensors[spec.skip]
            if spec.projected:
                skip = pointwise(skip, self.skip_conv.weight.flatten(1), self.skip_norm)
            values = values + skip
        return values.relu() if spec.relu else values


class Scoring(nn.Module):
    """Maps int8 features (batch, time, features) to live logits (batch, decisions).

    A streaming network decides at every time step, and a window network once.
    """

    frontend: Frontend
    settled_steps: int
    second_look_steps: int

    @property
    def delays(self) -> list[int]:
        """How many steps late each output is."""
        return [0, *filter(None, (self.settled_steps, self.second_look_steps))]

    def outputs(self, features: Tensor) -> Tensor:
        """(batch, decisions, outputs): the live logits, then any late ones."""
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        return self.outputs(features)[..., LIVE]

    def aligned(self, features: Tensor) -> Tensor:
        """As ``outputs``, each logit at its own time. The last steps keep an earlier output."""
        live, *others = self.outputs(features).unbind(-1)
        columns = [live]
        for values, late in zip(others, self.delays[1:], strict=True):
            columns.append(torch.cat([values[:, late:], columns[-1][:, -late:]], 1))
        return torch.stack(columns, -1)


class Network(Scoring):
    """The float network."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.frontend, specs, self.settled_steps, self.second_look_steps = shape
        self.fused = False
        self._source = FloatModel(self.frontend, specs, {}, {}, *shape[2:])
        widths = [self.frontend.features, *(spec.channels for spec in specs)]
        self.layers = nn.ModuleList(Block(spec, widths[: i + 1]) for i, spec in enumerate(specs))

    @classmethod
    def from_model(cls, model: FloatModel, fuse: bool = False) -> "Network":
        """On the CPU, in evaluation mode. ``fuse`` asks for the C blocks, where they apply."""
        network = cls(Shape.of(model))
        network._source = replace(model, metadata={})
        network.fused = fuse and fused.fits(model.layers)
        state = {name: torch.tensor(array) for name, array in model.state.items()}
        network.load_state_dict(network.state_dict() | state)
        return network.eval()

    def to_model(self) -> FloatModel:
        """A copy of the present values."""
        state = {
            name: value.cpu().numpy().copy()
            for name, value in self.state_dict().items()
            if value.is_floating_point()
        }
        return replace(self._source, state=state)

    def tensors(self, features: Tensor) -> list[Tensor]:
        """The real features, then the output of every layer."""
        tensors = [features * FEATURE_SCALE]
        for layer in self.layers:
            tensors.append(layer(tensors))
        return tensors

    def outputs(self, features: Tensor) -> Tensor:
        if self.fused and features.is_cpu and (self.training or not torch.is_grad_enabled()):
            scores = fused.outputs(list(self.layers), features)
        else:
            scores = self.tensors(features)[-1].float()
        two_classes = scores.shape[-1] == 2 and not self.settled_steps
        return scores.diff(dim=-1) if two_classes else scores


def initialise(shape: Shape, seed: int) -> FloatModel:
    """An untrained network."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return zero_unreached_taps(Network(shape).to_model())


def refresh_norms(model: FloatModel, features: Tensor) -> FloatModel:
    """Measure batch norm's statistics anew, after a change that made them stale."""
    network = Network.from_model(model).train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d):
            module.momentum = 1.0
    with torch.no_grad():
        network(features)
    return network.to_model()
