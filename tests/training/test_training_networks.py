"""The float networks, their file, and widening."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch.nn import functional
from toy_examples import toy_rows, untrained

from stapes.errors import StapesError
from stapes.model_file.layers import FEATURE_SCALE
from stapes.model_file.weights import encode_weights, load_weights
from stapes.training.network.architectures import describe_network, widen
from stapes.training.network.convolutions import depthwise
from stapes.training.network.modules import Network, initialise, refresh_norms
from stapes.training.settings import StreamingNetwork, WindowNetwork

FAMILIES = ["streaming", "window"]


def standard_depthwise(inputs, weights, dilation, causal):
    reach = (weights.shape[1] - 1) * dilation
    before = reach if causal else reach // 2
    padded = functional.pad(inputs.transpose(1, 2), (before, reach - before))
    outputs = functional.conv1d(padded, weights[:, None], dilation=dilation, groups=len(weights))
    return outputs.transpose(1, 2)


@pytest.mark.parametrize("frames", [21, 90])
@pytest.mark.parametrize(
    ("taps", "dilation", "causal"), [(4, 1, True), (4, 32, True), (29, 2, False), (3, 5, False)]
)
def test_depthwise_and_its_gradients_equal_torchs(frames, taps, dilation, causal):
    torch.manual_seed(0)
    inputs = torch.randn(3, frames, 5, requires_grad=True)
    weights = torch.randn(5, taps, requires_grad=True)
    upstream = torch.randn(3, frames, 5)
    results = []
    for function in (depthwise, standard_depthwise):
        outputs = function(inputs, weights, dilation, causal)
        results.append([outputs, *torch.autograd.grad(outputs, (inputs, weights), upstream)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("context_ms", [200, 360])
def test_the_window_network_has_81090_parameters(context_ms):
    settings = WindowNetwork(family="window", context_ms=context_ms)
    model = initialise(describe_network(settings), seed=0)
    counted = sum(value.numel() for value in Network.from_model(model).parameters())
    assert model.parameters == counted == 81_090


def test_the_default_streaming_network_fits_the_tiny_budget():
    model = initialise(describe_network(StreamingNetwork(family="streaming")), seed=0)
    assert 1800 < model.parameters <= 2118


def test_a_streaming_network_does_not_hear_the_future():
    model = untrained("streaming")
    features = toy_rows(model.frontend).sample()
    network = Network.from_model(refresh_norms(model, features))
    changed = features.clone()
    changed[:, 50:] = 0
    assert torch.equal(network(features)[:, :50], network(changed)[:, :50])
    assert not torch.equal(network(features)[:, 50], network(changed)[:, 50])


@pytest.mark.parametrize("family", FAMILIES)
def test_folding_keeps_the_function(family):
    model = untrained(family)
    rng = np.random.default_rng(0)
    state = {name: a + rng.normal(0, 0.1, a.shape).astype("f4") for name, a in model.state.items()}
    features = toy_rows(model.frontend).sample()
    model = refresh_norms(replace(model, state=state), features)
    tensors = [features * FEATURE_SCALE]
    for layer in model.folded():
        weights = torch.tensor(layer.weights)
        if layer.kind == "mean":
            values = tensors[-1].mean(1, keepdim=True)
        elif layer.kind == "depthwise":
            values = standard_depthwise(tensors[-1], weights, layer.dilation, layer.causal)
        else:
            values = tensors[-1] @ weights.T
        if layer.skip is not None:
            skip, weights = tensors[layer.skip], torch.tensor(layer.skip_weights)
            values = values + (skip @ weights.T if weights.ndim == 2 else skip * weights)
        values = values + torch.tensor(layer.bias)
        tensors.append(values.relu() if layer.relu else values)
    expected = Network.from_model(model)(features)
    assert expected.std() > 0.01
    torch.testing.assert_close(tensors[-1][..., 0], expected, atol=1e-3, rtol=1e-3)


def test_widening_zeroes_just_the_taps_that_were_out_of_reach():
    model = untrained("window")
    ones = {name: np.ones_like(array) for name, array in model.state.items()}
    wide = widen(replace(model, state=ones), 360)
    assert (wide.frontend.frames, wide.frontend.step_samples) == (37, 3200)
    assert wide.state["layers.9.conv.weight"][0, 0].tolist() == [0] * 4 + [1] * 21 + [0] * 4
    assert wide.state["layers.7.conv.weight"].all()
    with pytest.raises(StapesError, match="already longer"):
        widen(wide, 200)
    with pytest.raises(StapesError, match="only a window network"):
        widen(untrained("streaming"), 360)


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_survive_their_file(family, tmp_path):
    model, path = untrained(family), tmp_path / "model.safetensors"
    path.write_bytes(encode_weights(model))
    loaded = load_weights(path)
    assert (loaded.frontend, loaded.layers) == (model.frontend, model.layers)
    np.testing.assert_equal(loaded.state, model.state)


def test_bad_weights_files_are_refused_by_name(tmp_path):
    model, path = untrained("streaming"), tmp_path / "model.safetensors"
    newer = safetensors.numpy.save({}, metadata={"stapes": json.dumps({"version": 4})})
    cases = {
        "format 4 is newer": newer,
        "not a Stapes float weights file": encode_weights(model)[:-9],
        "do not match the table": encode_weights(replace(model, layers=model.layers[:-1])),
    }
    for message, content in cases.items():
        path.write_bytes(content)
        with pytest.raises(StapesError, match=message):
            load_weights(path)
