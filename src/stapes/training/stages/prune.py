"""Structured pruning: remove the channels of least L2 norm, and everything coupled to them.

A group is a set of tensors that must keep the same channels: a pointwise layer's output, and what
depthwise layers, means and identity skips make of it. The window network has eight groups. The
streaming network's skips tie all its layers into one.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from stapes.errors import StapesError
from stapes.model_file.weights import FloatModel, LayerSpec, count_parameters
from stapes.training.loop.validation import CollapseError
from stapes.training.network.modules import Block, Network


def _roots(specs: Sequence[LayerSpec]) -> list[int]:
    """For each layer but the classifier, the first layer of its group."""
    roots: list[int] = []
    for index, spec in enumerate(specs[:-1]):
        if spec.skip is not None and not spec.projected:
            roots.append(roots[spec.skip - 1])
        else:
            roots.append(index if spec.kind == "pointwise" else roots[-1])
    return roots


def group_widths(model: FloatModel) -> list[int]:
    """The channels of each group, from input to output."""
    return [model.layers[root].channels for root in sorted(set(_roots(model.layers)))]


def _resized(specs: Sequence[LayerSpec], widths: Sequence[int]) -> tuple[LayerSpec, ...]:
    roots = _roots(specs)
    width_of = dict(zip(sorted(set(roots)), widths, strict=True))
    return (
        *(replace(specs[i], channels=width_of[root]) for i, root in enumerate(roots)),
        specs[-1],
    )


def parameters_at(model: FloatModel, widths: Sequence[int]) -> int:
    """The size that the network would have with these group widths."""
    return count_parameters(model.frontend, _resized(model.layers, widths))


def widths_within(
    model: FloatModel, budget: int, shares: Sequence[float], most: Sequence[int] | None = None
) -> list[int]:
    """The widest groups within ``budget``, each keeping channels in proportion to its share."""
    full = group_widths(model)
    widths, most = [1] * len(full), most or full
    if (least := parameters_at(model, widths)) > budget:
        raise CollapseError(
            f"a budget of {budget} would remove a whole layer: one channel in each needs {least}"
        )
    growing = {group for group, width in enumerate(most) if width > 1}
    while growing:
        group = min(sorted(growing), key=lambda g: (widths[g] + 0.5) / (shares[g] * full[g]))
        widths[group] += 1
        if widths[group] > most[group] or parameters_at(model, widths) > budget:
            widths[group] -= 1
            growing.remove(group)
    return widths


def widths_from_ratios(model: FloatModel, budget: int, ratios: Sequence[float] | None) -> list[int]:
    """Remove these shares of the groups, and more if the budget demands. None is uniform."""
    full = group_widths(model)
    if ratios is None:
        return widths_within(model, budget, [1.0] * len(full))
    if len(ratios) != len(full):
        raise StapesError(f"this network needs {len(full)} pruning ratios, not {len(ratios)}")
    kept = [round(width * (1 - ratio)) for width, ratio in zip(full, ratios, strict=True)]
    if 0 in kept:
        raise CollapseError(f"the ratio {ratios[kept.index(0)]} would remove a whole layer")
    return widths_within(model, budget, [1 - ratio for ratio in ratios], kept)


def prune(model: FloatModel, widths: Sequence[int]) -> FloatModel:
    """Cut each group down to its width. Batch norm's statistics are stale afterwards."""
    import torch_pruning

    network = Network.from_model(model)
    wiring = _Wiring(network)
    graph = torch_pruning.DependencyGraph().build_dependency(
        wiring, torch.zeros(1, model.frontend.features, 1), verbose=False
    )
    importance = torch_pruning.importance.GroupMagnitudeImportance(p=2)
    cut = torch_pruning.prune_conv_out_channels
    roots = sorted(set(_roots(model.layers)))
    groups = []
    for root, width in zip(roots, widths, strict=True):  # rank them all before cutting any
        conv, channels = wiring.blocks[root].conv, model.layers[root].channels
        if width < channels:
            scores = importance(graph.get_pruning_group(conv, cut, list(range(channels))))
            weakest = sorted(scores.argsort(stable=True)[: channels - width].tolist())
            groups.append(graph.get_pruning_group(conv, cut, weakest))
    for group in groups:
        group.prune()
    return replace(network.to_model(), layers=_resized(model.layers, widths))


class _Wiring(nn.Module):
    """Calls a network's modules the standard way for DepGraph, which needs only the connections."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.blocks = [block for block in network.layers if isinstance(block, Block)]

    def forward(self, features: Tensor) -> Tensor:
        tensors = [features]
        for block in self.blocks:
            spec, values = block.spec, tensors[-1]
            if spec.kind != "mean":
                block.conv.padding, block.conv.stride = (spec.taps // 2,), (2,)  # keep one frame
                values = block.conv(values)
            if spec.norm:
                values = block.norm(values)
            if spec.skip is not None:
                skip = tensors[spec.skip]
                skip = block.skip_norm(block.skip_conv(skip)) if spec.projected else skip
                values = values + skip
            tensors.append(values)
        return tensors[-1]
