"""Float weights, recipes and half-done runs from earlier releases are taken up where they were."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import stapes

torch = pytest.importorskip("torch")

STORED = Path(__file__).parent
FIRST_DRAWS_SUM = 0.5549082729557995


@pytest.fixture
def release():
    return "0.1.0"


@pytest.fixture
def folder(release, tmp_path, conversation_path):
    """A copy of the stored files, with the recordings that the recipes name."""
    shutil.copytree(STORED / release, tmp_path, dirs_exist_ok=True)
    (tmp_path / "recordings").mkdir()
    for suffix in (".flac", ".rttm"):
        shutil.copy(conversation_path.with_suffix(suffix), tmp_path / "recordings")
    return tmp_path


@pytest.fixture
def train(folder, run_cli):
    """Runs a stored recipe, and returns what it said and its result."""

    def run(name, *more):
        recipe = folder / f"{name}.toml"
        finished = run_cli("train", recipe, "-o", folder, "-j", 1, "--device", "cpu", *more)
        assert finished.code == 0, finished.err
        return finished.err, json.loads(recipe.with_suffix(".json").read_text())

    return run


@pytest.fixture
def distance(folder, conversation_path):
    """The mean difference between a model's probabilities and the stored ones."""

    def measure(path, name):
        with np.load(folder / "probabilities.npz") as stored:
            heard = stapes.probabilities(conversation_path, model=path).values
            return np.abs(heard - stored[name]).mean()

    return measure


@pytest.mark.parametrize(
    ("release", "end"), [("0.1.0", "streaming"), ("0.2.0", "tuned"), ("0.3.0", "tuned")]
)
def test_a_run_keeps_its_finished_stage_and_resumes_the_next(end, train, folder, distance):
    said, result = train("tuned")
    assert said.count("already done") == 1
    assert "resuming at step 50 of 100" in said
    assert result["stages"][1]["history"][-1]["step"] == 100
    assert not list(folder.glob("tuned.work/*.checkpoint"))
    assert distance(folder / "tuned.stapes", end) < 0.03


def test_a_new_network_resumes_and_ends_where_the_release_did(train, folder, distance):
    # The checkpoint is named after the first weights, whose last bits depend on the processor.
    draws = torch.empty(1000).uniform_(-0.3, 0.3, generator=torch.Generator().manual_seed(0))
    if draws.double().sum().item() != FIRST_DRAWS_SUM:
        pytest.skip("torch draws other first weights here than where the run was stored")
    said, _ = train("fresh")
    assert "resuming at step 50 of 100" in said
    assert distance(folder / "fresh.stapes", "streaming") < 0.01


@pytest.mark.parametrize(
    ("release", "name", "bits"),
    [
        *(("0.1.0", name, 8) for name in ("streaming", "tiny", "window")),
        ("0.1.0", "four-bit", 4),
        *(("0.2.0", name, 8) for name in ("base", "tiny", "nano")),
        *(("0.3.0", name, 8) for name in ("base", "small", "tiny")),
    ],
)
def test_float_weights_can_be_fine_tuned(name, bits, train, folder, distance):
    start = folder / f"{name}.safetensors"
    fit = '{kind="fit",steps=3,batch=8,learning_rate=1e-4}'
    stages = f'stages=[{fit},{{kind="quantise",bits={bits}}}]'
    train("tuned", "--start", start, "--set", stages)
    assert 0 < distance(folder / "tuned.stapes", name) < 0.1


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/recipes/*.toml")), ids=lambda p: f"{p.parts[-3]}/{p.stem}"
)
def test_a_recipe_keeps_every_setting(path):
    from stapes.training.recipe import load_recipe

    def kept(written, read):
        if isinstance(written, dict):
            return all(kept(value, read[key]) for key, value in written.items())
        if isinstance(written, list):
            return all(kept(*pair) for pair in zip(written, read, strict=True))
        return written == read

    written = tomllib.loads(path.read_text())
    del written["version"]
    assert kept(written, load_recipe(path).portable())
