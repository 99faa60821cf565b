"""The speed of training.

One step of each shipped streaming network, forwards and backwards, on a batch of 16 scenes and one
thread. With `fused = true` a recipe runs its blocks in C that is compiled for the processor.
"""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.frame import Bench, Table, machine, median_seconds
from stapes.corpus.signals import SCENE_SAMPLES
from stapes.model import model_path
from stapes.model_file.weights import load_weights
from stapes.training.network.modules import Network


def step(network: Network, features: torch.Tensor) -> None:
    torch.autograd.backward(network.outputs(features).square().mean())


def measure(bench: Bench) -> Iterator[Table]:
    torch.set_num_threads(1)
    rows = []
    for name in bench.models:
        model = load_weights(model_path(name).with_suffix(".safetensors"))
        shape = 16, SCENE_SAMPLES // model.frontend.step_samples, model.frontend.features
        features = torch.randint(-64, 64, shape, dtype=torch.int8)
        ways = {
            way: partial(step, Network.from_model(model, way == "fused").train(), features)
            for way in ("torch", "fused")
        }
        for warm_up in ways.values():
            warm_up()
        plain, fused = median_seconds(ways, rounds=7).values()
        rows.append(
            [f"`{name}`", f"{plain * 1e3:.1f} ms", f"{fused * 1e3:.1f} ms", f"{plain / fused:.1f}"]
        )
    yield Table("One step", f"{machine()}.", ["Model", "torch", "Fused", "Times as fast"], rows)
