"""Made-up features that a network can learn in seconds, for testing the stages without audio."""

import numpy as np

from stapes.model_file.layers import Frontend
from stapes.training.examples import Examples
from stapes.training.loop.fit import fit
from stapes.training.loop.objectives import Objective
from stapes.training.loop.rows import Rows
from stapes.training.loop.world import World
from stapes.training.network.architectures import describe_network
from stapes.training.network.modules import Network, initialise
from stapes.training.settings import StreamingNetwork, Training, WindowNetwork
from stapes.training.stages.prune import prune, widths_from_ratios

SMALL_STREAMING = StreamingNetwork(family="streaming", bands=16, channels=8, dilations=[1, 3])


def toy_examples(frontend: Frontend, scenes: int, seed: int) -> Examples:
    """Speech tilts the features a little. Every fourth scene has none."""
    rng = np.random.default_rng(seed)
    steps, run = (96, 12) if frontend.family == "streaming" else (8, 1)
    labels = np.repeat(rng.random((scenes, steps // run)) < 0.5, run, axis=1)
    negative = np.arange(scenes) % 4 == 0
    labels[negative] = False
    strength = 12 if frontend.family == "streaming" else 4
    tilt = strength * np.cos(np.arange(frontend.features))
    features = rng.normal(0, 30, (scenes, steps, frontend.frames, frontend.features))
    features += labels[:, :, None, None] * tilt
    codes = np.clip(features.round(), -128, 127).astype(np.int8)
    return Examples(codes, labels.astype(np.float16), labels.astype(np.uint8), negative)


def toy_rows(frontend: Frontend, scenes: int = 64, seed: int = 0) -> Rows:
    return Rows.from_examples(toy_examples(frontend, scenes, seed), frontend)


def untrained(family: str):
    """A small network of either family. The window one is the real shape, narrowed."""
    if family == "streaming":
        return initialise(describe_network(SMALL_STREAMING), seed=0)
    full = initialise(describe_network(WindowNetwork(family="window")), seed=0)
    return prune(full, widths_from_ratios(full, 3000, None))


def toy_model(family: str):
    """That network, trained on the toy rows."""
    network = Network.from_model(untrained(family))
    settings = Training(steps=100, batch=16 if family == "streaming" else 64, learning_rate=0.01)
    fit(Objective(network, settings), toy_rows(network.frontend, 256), 0, World())
    return network.to_model()
