"""Model files and exports from release 0.1.0 give the probabilities that they gave then."""

from pathlib import Path

import numpy as np
import pytest

import stapes
from stapes import model_file

STORED = Path(__file__).parent / "0.1.0"
MODELS = ["streaming", "tiny", "window", "four-bit"]


@pytest.fixture(scope="module")
def stored():
    with np.load(STORED / "probabilities.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_same_probabilities(name, stored, conversation_path):
    heard = stapes.probabilities(conversation_path, model=STORED / f"{name}.stapes")
    np.testing.assert_array_equal(heard.values, stored[name])


@pytest.mark.parametrize("name", MODELS)
def test_its_one_output_is_also_the_live_one(name, stored, conversation):
    model = stapes.load_model(STORED / f"{name}.stapes")
    stream, live = stapes.Stream(model, sample_rate=16_000), []
    for step in conversation[: 100 * model.step_samples].reshape(100, -1):
        stream.push(step)
        live.append(stream.probability)
    np.testing.assert_array_equal(live, stored[name][:100])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_written_back_unchanged(name):
    data = (STORED / f"{name}.stapes").read_bytes()
    assert model_file.encode(model_file.decode(data)) == data


def test_an_export_is_driven_by_its_description(stored, conversation):
    pytest.importorskip("onnxruntime")
    from stapes.export.drivers import drive

    (heard,) = drive(STORED / "streaming.onnx.json", [conversation])
    np.testing.assert_allclose(heard, stored["onnx"], atol=0.01)  # floats differ by processor
