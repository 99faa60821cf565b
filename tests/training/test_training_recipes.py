"""Reading recipes, and checking the committed ones."""

from pathlib import Path

import pytest

from stapes.errors import StapesError
from stapes.training.recipe import find_recipe, load_recipe, parse_override

RECIPES = Path(__file__).parents[2] / "recipes"
SMALLEST = 'version = 1\nstart = "tiny"\n[[stages]]\nkind = "fit"\nsteps = 5\n'


@pytest.fixture
def load(tmp_path):
    def read(text, *overrides):
        (tmp_path / "recipe.toml").write_text(text, encoding="utf-8")
        return load_recipe(tmp_path / "recipe.toml", dict(map(parse_override, overrides)))

    return read


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_committed_recipes_are_valid_and_hold_no_paths(path):
    data = load_recipe(path).data
    assert data.speech + data.noise + data.music + data.rooms + data.recordings == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 3\nnew_thing = 1", "recipe format 3 is newer"),
        ("version = 1", "", "version: Field required"),
        ("steps = 5", "stesp = 5", "stages.0.fit.stesp: unknown setting"),
        ("steps = 5", "steps = 5\nepochs = 2", "steps or epochs, not both"),
        ("steps = 5", "learning_rate = nan", "learning_rate"),
        ("steps = 5", 'teacher = "base"', "needs a teacher_weight"),
        ('"fit"', '"shrink"', "'shrink'.*'prune'"),
        ('start = "tiny"', "", r"either a \[network\] table or a start"),
        ("steps = 5", "steps 5", "not valid TOML.*line 5"),
    ],
)
def test_mistakes_are_named(load, old, new, message):
    with pytest.raises(StapesError, match=message):
        load(SMALLEST.replace(old, new))


def test_paths_are_relative_to_the_recipe_and_stay_out_of_results(load, tmp_path):
    text = SMALLEST.replace('"tiny"', '"old/a.stapes"') + '[data]\nspeech = "talk"\nnoise = ["n"]'
    recipe = load("\ufeff" + text.replace("\n", "\r\n"))
    assert recipe.start == str(tmp_path / "old/a.stapes")
    assert (recipe.data.speech, recipe.data.noise) == ([tmp_path / "talk"], [tmp_path / "n"])
    assert recipe.portable()["data"]["speech"] == ["talk"]


def test_a_recipe_is_found_by_name_or_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny").write_text(SMALLEST)
    assert find_recipe("Fine-Tune").read_text() == (RECIPES / "fine-tune.toml").read_text()
    assert (find_recipe("tiny").name, find_recipe("./tiny").name) == ("tiny.toml", "tiny")
    with pytest.raises(StapesError, match=r"'finetune' is neither.*fine-tune"):
        find_recipe("finetune")


def test_overrides_set_and_remove(load):
    recipe = load(SMALLEST, "stages.0.steps=", "stages.0.targets=hard", "scenes.snr_db = [0, 5]")
    assert (recipe.stages[0].steps, recipe.stages[0].targets) == (None, "hard")
    assert recipe.scenes.snr_db == (0, 5)
    with pytest.raises(StapesError, match=r"no place for stages\.3\.steps"):
        load(SMALLEST, "stages.3.steps=1")


def test_every_run_of_the_claims_study_has_a_valid_recipe_and_comes_after_its_inputs(monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    import claims

    earlier = set()
    for run in claims.plan():
        recipe = load_recipe(RECIPES / f"{run.recipe}.toml", run.changes)
        assert earlier.issuperset(run.after)
        assert recipe.start in (None, *run.after)
        if run.name == run.recipe:  # a shipped model is its recipe, unchanged
            assert recipe == load_recipe(RECIPES / f"{run.recipe}.toml")
        earlier.add(run.name)
    assert len(earlier) == len(claims.plan())


def test_format_1_keeps_its_scenes_and_format_2_has_no_murmur(tmp_path):
    def scenes(version):
        path = tmp_path / "recipe.toml"
        path.write_text(f'version = {version}\nstart = "tiny"\nstages = [{{ kind = "quantise" }}]')
        return load_recipe(path).scenes

    assert (scenes(1).murmur_share, scenes(1).distant_share, scenes(1).loud_share) == (0.5, 0, 0.18)
    assert scenes(2).murmur_share == 0 < scenes(2).distant_share
