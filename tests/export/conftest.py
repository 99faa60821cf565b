import numpy as np
import pytest
from random_models import random_frugal_model, random_streaming_model, random_window_model

from stapes.model import shipped_models
from stapes.model_file import encode

# Between them: every frontend, one to three outputs, both weight sizes, odd widths, even taps,
# and overlapping windows.
RANDOM_MODELS = {
    "streaming": lambda: random_streaming_model(1, settled_steps=6, second_look_steps=32),
    "frugal": lambda: random_frugal_model(7),
    "streaming-int4": lambda: random_streaming_model(2, 7, (1, 3), taps=3, bits=4, bands=24),
    "window": lambda: random_window_model(3),
    "window-long": lambda: random_window_model(4, bits=4, context_samples=5760),
    "window-short": lambda: random_window_model(5, 6, 5, context_samples=1600),
}


@pytest.fixture(scope="session")
def model_files(tmp_path_factory):
    """What to pass as a model, by name: a path for the random ones."""
    folder = tmp_path_factory.mktemp("models")
    for name, make in RANDOM_MODELS.items():
        (folder / f"{name}.stapes").write_bytes(encode(make()))
    own = {name: str(folder / f"{name}.stapes") for name in RANDOM_MODELS}
    return own | {name: name for name in shipped_models()}


@pytest.fixture(params=[*RANDOM_MODELS, *shipped_models()])
def any_model(request, model_files):
    return model_files[request.param]


@pytest.fixture(params=RANDOM_MODELS)
def random_model(request, model_files):
    return model_files[request.param]


@pytest.fixture(scope="session")
def talk_and_silence(conversation):
    """Speech from the first sample, a second of digital silence, and more speech."""
    speech = conversation[20_000:100_000]
    return np.concatenate([speech[:40_000], np.zeros(16_000, np.int16), speech[40_000:]])
