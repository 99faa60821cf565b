import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import tflite
from random_models import random_streaming_model, random_window_model
from tflite_micro.python.tflite_micro.runtime import Interpreter

from stapes.export.agreement import live_probabilities
from stapes.export.drivers import drive
from stapes.export.graph.tflite_arena import arena_bytes
from stapes.export.graph.tflite_file import serialise
from stapes.export.graph.tflite_network import build_graph
from stapes.export.targets import export_model
from stapes.model_file import encode

SILENCE = np.zeros(16_000, np.int16)


def assert_same_as_engine(model, folder, recordings):
    *_, description = export_model(model, "tflite", folder)
    for samples, result in zip(recordings, drive(description, recordings), strict=True):
        engine = live_probabilities(model, samples)
        # Neighbouring logits are more than 2e-5 apart in probability, so this is the same logit.
        np.testing.assert_allclose(result, engine, atol=1e-5, rtol=0)


def test_tflite_micro_gives_the_engines_logits(any_model, talk_and_silence, tmp_path):
    assert_same_as_engine(any_model, tmp_path, [talk_and_silence, SILENCE])


@pytest.mark.parametrize("make", [random_streaming_model, random_window_model])
def test_dead_channels_and_even_taps(make, talk_and_silence, tmp_path):
    model = make(6)
    layers = list(model.layers)
    layers[0].multiplier[1] = 0
    layers[1] = replace(layers[1], weights=layers[1].weights[:, :2])
    (tmp_path / "odd.stapes").write_bytes(encode(replace(model, layers=tuple(layers))))
    assert_same_as_engine(tmp_path / "odd.stapes", tmp_path, [talk_and_silence])


def test_the_file_is_all_integer_and_as_its_description_says(random_model, tmp_path):
    *_, file, description_path = export_model(random_model, "tflite", tmp_path)
    description = json.loads(description_path.read_text())
    model = tflite.Model.GetRootAs(file.read_bytes())
    graph = model.Subgraphs(0)
    codes = [model.OperatorCodes(i).BuiltinCode() for i in range(model.OperatorCodesLength())]
    assert [tflite.opcode2name(code) for code in codes] == description["operators"]
    types = {graph.Tensors(i).Type() for i in range(graph.TensorsLength())}
    assert types == {tflite.TensorType.INT8, tflite.TensorType.INT32}
    ports = description["inputs"] + description["outputs"]
    for port, index in zip(ports, [*graph.InputsAsNumpy(), *graph.OutputsAsNumpy()], strict=True):
        tensor = graph.Tensors(index)
        assert port["name"] == tensor.Name().decode()
        assert port["scale"] == tensor.Quantization().Scale(0)
        assert port["zero_point"] == tensor.Quantization().ZeroPoint(0)
    assert description["weight_bytes"] < description["file_bytes"] == file.stat().st_size


@pytest.mark.parametrize(
    "model",
    [
        random_streaming_model(0, 4, (1,)),
        random_streaming_model(0),
        random_streaming_model(0, 96, (1, 2, 4, 8, 16, 32) * 3),
        random_window_model(0, 2, 2),
        random_window_model(0, 128, 64, context_samples=5760),
    ],
)
def test_the_stated_arena_is_enough_and_not_far_too_much(model, capfd):
    graph = build_graph(model)
    interpreter = Interpreter.from_bytes(serialise(graph), arena_size=arena_bytes(graph))
    interpreter.invoke()
    interpreter.print_allocations()
    used = int(capfd.readouterr().err.split("allocation total")[1].split()[0])
    assert used <= arena_bytes(graph) <= 1.25 * used + 6144


@pytest.mark.parametrize(
    ("name", "silent"), [("streaming", 32768), ("frugal", 32768), ("window", 0)]
)
def test_the_frontend_links_alone_from_cpp(name, silent, model_files, tmp_path):
    export_model(model_files[name], "tflite", tmp_path, prefix="vad")
    (tmp_path / "main.cpp").write_text(
        f"""
        #include "src/vad_tflite.h"
        int main() {{
            static int8_t features[VAD_FEATURE_BYTES];
            vad_segmenter segmenter;
            if (vad_segmenter_init(&segmenter, VAD_STEP_SAMPLES, nullptr) != VAD_OK) return 1;
            if (vad_step_probability(features, 0) != {silent}) return 2;
            features[VAD_FEATURE_BYTES - 1] = 1;
            if (vad_step_probability(features, 0) != 32768) return 3;
            return vad_tflite_model[4] != 'T' || (uintptr_t)vad_tflite_model % 16;
        }}
        """
    )
    script = "cc -std=c99 -Wall -Wextra -Werror -c src/*.c && c++ main.cpp *.o && ./a.out"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
