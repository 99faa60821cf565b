import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from random_models import random_streaming_model, random_window_model

from stapes.errors import StapesError
from stapes.export import agreement
from stapes.export.drivers import drive
from stapes.export.graph.frontends import features, state_sizes
from stapes.export.graph.tensors import State
from stapes.export.graph.torch_operations import TorchOperations
from stapes.export.graph.twin import Twin
from stapes.export.targets import export_model
from stapes.model import load_model, model_path, shipped_models
from stapes.model_file import decode, encode
from stapes.model_file.features import engine_features
from stapes.model_file.layers import Frontend

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")

GRAPHS = {
    "onnx": ("onnx", False),
    "onnx-int8": ("onnx", True),
    "slot": ("silero-onnx", False),
    "torch": ("torchscript", False),
}


def twin_features(frontend, samples):
    ops, sizes, codes = TorchOperations(), state_sizes(frontend), []
    flat = torch.zeros(1, sum(sizes.values()))
    for step in torch.tensor(samples, dtype=torch.float32).split(frontend.step_samples):
        if len(step) == frontend.step_samples:
            state = State(ops, flat, sizes)
            codes.append(features(ops, frontend, step[None], state))
            flat = ops.join(state.following()) if sizes else flat
    return torch.stack(codes).numpy()


@pytest.mark.parametrize(
    "frontend",
    [
        Frontend(),
        Frontend("frugal", 18, 512),
        Frontend("window", 64, 3200, 3200),
        Frontend("window", 64, 3200, 5760),
    ],
    ids=["streaming", "frugal", "window", "overlapping"],
)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.02, 8000), (30, 0)])
def test_the_float_frontend_follows_the_engine(frontend, gain, offset, talk_and_silence):
    samples = np.rint(talk_and_silence * float(gain) + offset).clip(-32768, 32767).astype(np.int16)
    difference = np.abs(twin_features(frontend, samples) - engine_features(frontend, samples))
    assert difference.mean(axis=(0, 1)).max() < 2, "some feature is off by 2 codes on average"
    assert difference.mean() < 0.5


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_graph_follows_the_engine_from_its_description(
    graph, random_model, talk_and_silence, tmp_path
):
    target, int8 = GRAPHS[graph]
    *_, description = export_model(random_model, target, tmp_path, int8=int8)
    step = json.loads(description.read_text())["step_samples"]
    recordings = [talk_and_silence, np.zeros(16_000, np.int16), talk_and_silence[60_000:]]
    for samples, result in zip(recordings, drive(description, recordings), strict=True):
        engine = agreement.live_probabilities(random_model, samples, step)
        assert np.abs(result - engine).mean() < agreement.MAX_MEAN_DIFFERENCE
        np.testing.assert_array_equal(result == 0, engine == 0)


def odd_model(shape):
    model = random_streaming_model(8, 2, (1, 2), settled_steps=2)
    stem, filtered, mixed, *_, head = model.layers
    wide = random_streaming_model(9, model.frontend.features, (1,)).layers[1]
    if shape == "short steps":
        return random_window_model(8, context_samples=800, step_samples=200)
    if shape == "three outputs, depthwise last":
        model = random_streaming_model(8, 3, (1, 2), settled_steps=2, second_look_steps=5)
        return replace(model, layers=(model.layers[0], replace(model.layers[1], zero_point=0)))
    if shape == "not causal":
        return replace(random_streaming_model(8, 6, (1,), taps=2), causal=False)
    layers = {
        "no history": (stem, head),
        "one tap": (stem, replace(filtered, weights=filtered.weights[:, :1]), head),
        "uneven": (replace(wide, weights=wide.weights[:, :2]), stem, filtered, filtered, head),
        "depthwise last": (stem, replace(filtered, zero_point=0)),
        "skip last": (stem, filtered, replace(mixed, zero_point=0)),
    }
    return replace(model, layers=layers[shape])


@pytest.mark.parametrize(
    "shape",
    [
        "no history",
        "one tap",
        "uneven",
        "depthwise last",
        "skip last",
        "not causal",
        "short steps",
        "three outputs, depthwise last",
    ],
)
def test_any_network_that_the_engine_runs_is_exported(shape, talk_and_silence, tmp_path):
    model, samples = tmp_path / "odd.stapes", talk_and_silence[:24_000]
    model.write_bytes(encode(odd_model(shape)))
    for target, step in [("onnx", None), ("silero-onnx", 512)]:
        [result] = drive(export_model(model, target, tmp_path)[-1], [samples])
        engine = agreement.live_probabilities(model, samples, step)
        assert np.abs(result - engine).mean() < min(0.02, engine.std() / 2)


def test_two_steps_at_once_are_the_same_as_one_at_a_time(model_files, talk_and_silence, tmp_path):
    plain, slot = (
        drive(export_model(model_files["streaming"], target, tmp_path)[-1], [talk_and_silence])[0]
        for target in ["onnx", "silero-onnx"]
    )
    assert np.abs(plain[1::2] - slot).mean() < 1e-3


def test_an_unknown_frontend_or_layer_is_refused():
    network = decode(load_model("base").data)
    vars(network.frontend)["name"] = "cochlear"
    with pytest.raises(StapesError, match="'cochlear' frontend"):
        Twin(network)
    vars(network.layers[1])["kind"] = "recurrent"
    with pytest.raises(StapesError, match="'recurrent' layers"):
        Twin(network)


@pytest.mark.parametrize("target", ["onnx", "silero-onnx", "torchscript"])
def test_nan_and_infinity_do_not_poison_the_state(target, model_files, conversation, tmp_path):
    *_, description = export_model(model_files["streaming"], target, tmp_path)
    broken, mended = np.tile(conversation[20_000:30_000].astype(np.float32), (2, 1))
    broken[:3], mended[:3] = [np.nan, np.inf, -np.inf], [0, 32767, -32768]
    np.testing.assert_allclose(*drive(description, [broken, mended]), atol=1e-3, equal_nan=False)


@pytest.fixture(scope="module")
def noisy_recordings(conversation, conversation_truth, clips):
    """Enough steps for an AUC to three places, with digital silence at the end of each."""
    recordings = []
    for index, noise in enumerate(clips("noise/*")):
        speech = conversation[index * 350 :]
        background = np.resize(noise, len(speech)) * (0.2 * speech.std() / noise.std())
        samples = np.pad((speech + background).clip(-32768, 32767), (0, 16_000)).astype(np.int16)
        recordings.append((samples, np.array(conversation_truth) - index * 350 / 16_000))
    return recordings


@pytest.mark.parametrize("export", ["onnx", "onnx-int8", "silero-onnx"])
@pytest.mark.parametrize("model", shipped_models())
def test_shipped_models_keep_their_accuracy(model, export, noisy_recordings):
    result = agreement.compare(model, export, noisy_recordings)
    assert result.engine_auc > 0.7
    assert result.within_limits, result


@pytest.mark.parametrize("name", ["tiny", "kilo-2k"])
def test_torchscript_equals_onnx_and_brings_the_state_dict(name, talk_and_silence, tmp_path):
    descriptions = [export_model(name, target, tmp_path)[-1] for target in ["onnx", "torchscript"]]
    first, second = (drive(path, [talk_and_silence])[0] for path in descriptions)
    assert np.abs(first - second).mean() < 1e-3
    state_dict = tmp_path / json.loads(descriptions[1].read_text())["state_dict"]
    assert state_dict.read_bytes() == model_path(name).with_suffix(".safetensors").read_bytes()


@pytest.mark.parametrize("damage", ["emptied", "cut short", "NaN"])
def test_torchscript_refuses_corrupt_float_weights(damage, tmp_path):
    model = shutil.copy(model_path("nano"), tmp_path)
    whole = model_path("nano").with_suffix(".safetensors").read_bytes()
    broken = {"emptied": b"", "cut short": whole[:-9], "NaN": whole[:-4] + b"\xff" * 4}
    (tmp_path / "nano.safetensors").write_bytes(broken[damage])
    with pytest.raises(StapesError, match=r"nano\.safetensors: "):
        export_model(model, "torchscript", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_settings_are_refused_by_an_export_that_would_drop_them(tmp_path):
    with pytest.raises(StapesError, match=r"only the c export.*start_threshold"):
        export_model("tiny", "onnx", tmp_path, settings={"start_threshold": 0.6})


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(
    ("name", "ports"),
    [
        ("streaming", ["audio", "state", "probability", "next_state"]),
        ("window", ["audio", "probability"]),
    ],
)
def test_the_onnx_file_is_valid_and_as_described(name, ports, int8, model_files, tmp_path):
    file, description_path = export_model(model_files[name], "onnx", tmp_path, int8=int8)
    onnx.checker.check_model(file, full_check=True)
    graph, description = onnx.load(file).graph, json.loads(description_path.read_text())
    found = {
        port.name: [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]
        for port in [*graph.input, *graph.output]
    }
    assert list(found) == ports
    assert found == {p["name"]: p["shape"] for p in description["inputs"] + description["outputs"]}
    operators = {node.op_type for node in graph.node}
    assert ("QLinearConv" in operators) == int8
    assert not (int8 and "Conv" in operators)
    assert description["weight_bytes"] < description["file_bytes"] == file.stat().st_size


def test_onnx_and_tflite_need_no_torch(model_files, tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None; from stapes.export.targets import export_model\n"
        "for target in ['onnx', 'silero-onnx', 'tflite']:\n"
        "    export_model(sys.argv[1], target, sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", script, model_files["streaming"], tmp_path], check=True)


def test_the_agreement_command_fails_outside_the_limits(
    model_files, conversation_path, monkeypatch, tmp_path, capsys
):
    for path in [conversation_path, conversation_path.with_suffix(".rttm")]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    arguments = [str(tmp_path), "-m", model_files["window"], "-e", "tflite"]
    assert agreement.main(arguments) == 0
    assert "| 0.0000 | 0.000 |" in capsys.readouterr().out
    monkeypatch.setattr(agreement, "drive", lambda *given: [1 - x for x in drive(*given)])
    assert agreement.main(arguments) == 1
