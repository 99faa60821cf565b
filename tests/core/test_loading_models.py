import numpy as np
import pytest
from random_models import random_streaming_model, random_window_model

import stapes
from stapes.export.runtime_sources import runtime_folder
from stapes.model import model_path
from stapes.model_file import encode
from stapes.model_file.features import engine_features
from stapes.model_file.layers import Frontend


@pytest.mark.parametrize("build", [random_streaming_model, random_window_model])
def test_a_model_by_path_or_loaded(tmp_path, conversation, build):
    source = build(0)
    path = tmp_path / "mine.stapes"
    path.write_bytes(encode(source))
    model = stapes.load_model(path)
    assert (model.name, model.family) == ("mine", source.frontend.family)
    assert model.parameters == source.parameters
    scores = [stapes.probabilities(conversation, 16_000, model=m) for m in (model, str(path))]
    np.testing.assert_array_equal(scores[0].values, scores[1].values)
    assert len(scores[0].times) == len(conversation) // source.frontend.step_samples


def test_the_default_is_a_shipped_streaming_model():
    model = stapes.load_model()
    assert model.family == "streaming"
    assert model.data == model_path(model.name.upper()).read_bytes()


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match=r"'tinny'.*tiny"):
        stapes.load_model("tinny")


def test_a_damaged_model_file_is_named(tmp_path):
    (tmp_path / "cut.stapes").write_bytes(stapes.load_model().data[:-8])
    with pytest.raises(ValueError, match=r"cut\.stapes: .*cut short"):
        stapes.load_model(tmp_path / "cut.stapes")


@pytest.mark.parametrize("frontend", [Frontend(), Frontend("window", 64, 3200, 3200)])
def test_features_cover_the_complete_steps(conversation, frontend):
    features = engine_features(frontend, conversation[:40_000])
    assert features.shape == (40_000 // frontend.step_samples, frontend.frames, frontend.features)
    np.testing.assert_array_equal(
        features, engine_features(frontend, conversation)[: len(features)]
    )
    with pytest.raises(ValueError, match="int16"):
        engine_features(frontend, conversation / 32768)


def test_the_c_sources_are_at_hand():
    assert (runtime_folder() / "include" / "stapes.h").is_file()
    assert list((runtime_folder() / "src").glob("*.c"))
