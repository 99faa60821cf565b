"""Model files and exports from earlier releases give the probabilities that they gave then."""

from pathlib import Path

import numpy as np
import pytest

import stapes
from stapes import model_file

STORED = Path(__file__).parent / "0.1.0"
MODELS = ["streaming", "tiny", "window", "four-bit"]
LATER_MODELS = [
    *(("0.2.0", name, {"pad_seconds": 0.06}) for name in ("base", "tiny", "nano")),
    *(("0.3.0", name, {}) for name in ("base", "small", "tiny")),
]
"""Each with the settings that the changelog gives for its release's segments."""


@pytest.fixture(scope="module")
def stored():
    with np.load(STORED / "probabilities.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_same_probabilities(name, stored, conversation_path):
    heard = stapes.probabilities(conversation_path, model=STORED / f"{name}.stapes")
    np.testing.assert_array_equal(heard.values, stored[name])


def first_live(path, conversation):
    model = stapes.load_model(path)
    stream, live = stapes.Stream(model, sample_rate=16_000), []
    for step in conversation[: 100 * model.step_samples].reshape(100, -1):
        stream.push(step)
        live.append(stream.probability)
    return live


@pytest.mark.parametrize("name", MODELS)
def test_its_one_output_is_also_the_live_one(name, stored, conversation):
    live = first_live(STORED / f"{name}.stapes", conversation)
    np.testing.assert_array_equal(live, stored[name][:100])


@pytest.mark.parametrize(("release", "name", "settings"), LATER_MODELS)
def test_a_later_model_gives_the_same_scores_and_segments(release, name, settings, conversation):
    path = STORED.with_name(release) / f"{name}.stapes"
    heard = stapes.probabilities(conversation, 16_000, model=path).values
    segments = stapes.detect(conversation, 16_000, model=path, **settings)
    with np.load(path.with_name("probabilities.npz")) as stored:
        np.testing.assert_array_equal(heard, stored[name])
        np.testing.assert_array_equal(first_live(path, conversation), stored[f"{name}_live"])
        np.testing.assert_array_equal(segments, stored[f"{name}_segments"])


@pytest.mark.parametrize(
    "path", sorted(STORED.parent.glob("*/*.stapes")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_model_is_written_back_unchanged(path):
    data = path.read_bytes()
    assert model_file.encode(model_file.decode(data)) == data


def test_an_export_is_driven_by_its_description(stored, conversation):
    pytest.importorskip("onnxruntime")
    from stapes.export.drivers import drive

    (heard,) = drive(STORED / "streaming.onnx.json", [conversation])
    np.testing.assert_allclose(heard, stored["onnx"], atol=0.01)  # floats differ by processor
