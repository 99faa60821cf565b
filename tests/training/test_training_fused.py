"""The fused C blocks against torch's own operators."""

import pytest
import torch
from toy_examples import SMALL_STREAMING, untrained

from stapes.errors import StapesError
from stapes.training.network import fused
from stapes.training.network.architectures import describe_network
from stapes.training.network.modules import Network, initialise


@pytest.fixture
def compiler(monkeypatch):
    """Build afresh with the given command."""
    fused._library.cache_clear()
    yield lambda command: monkeypatch.setenv("CC", command)
    fused._library.cache_clear()


def outcome(model, features, fuse):
    """Logits in training, every gradient, the running statistics, and logits in evaluation."""
    network = Network.from_model(model, fuse).train()
    assert network.fused == fuse
    logits = network(features)
    (logits * torch.linspace(-1, 2, logits.numel()).view_as(logits)).mean().backward()
    statistics = [value for value in network.buffers() if value.is_floating_point()]
    with torch.no_grad():
        evaluated = network.eval()(features)
    return [logits, *(value.grad for value in network.parameters()), *statistics, evaluated]


def assert_same(frames=100, **shape):
    model = initialise(describe_network(SMALL_STREAMING.model_copy(update=shape)), seed=0)
    generator = torch.Generator().manual_seed(0)
    for name, value in model.state.items():
        if ".norm." in name:
            value += torch.rand(value.shape, generator=generator).numpy() / 2
    size = 3, frames, model.frontend.features
    features = torch.randint(-128, 128, size, dtype=torch.int8, generator=generator)
    ours, theirs = (outcome(model, features, fuse) for fuse in (True, False))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"channels": 1},
        {"channels": 37, "frames": 128},
        {"channels": 6, "kernel": 5, "causal": False},
        {"kernel": 4, "causal": False, "dilations": [7, 255]},
        {"dilations": [], "frames": 65},
    ],
    ids=str,
)
def test_values_gradients_and_statistics_equal_torchs(shape):
    assert_same(**shape)


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability()[:3] != "AVX", reason="x86 flags")
@pytest.mark.parametrize("without", ["avx512f", "avx"])
def test_narrower_vectors_agree_too(compiler, without):
    compiler(f"cc -mno-{without}")
    assert_same(channels=7)


def test_other_networks_stay_with_torch():
    linear = SMALL_STREAMING.model_copy(update={"adapter_relu": False})
    for model in (untrained("window"), initialise(describe_network(linear), seed=0)):
        assert not Network.from_model(model, fuse=True).fused


def test_a_missing_compiler_is_named_with_the_way_round(compiler):
    compiler("no-such-compiler")
    with pytest.raises(StapesError, match=r"fused=false.*no-such-compiler"):
        assert_same()
