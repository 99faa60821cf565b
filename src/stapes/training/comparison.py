"""What adapting a model has changed, on audio that it did not learn from."""

from pathlib import Path

from stapes.corpus.settings import SceneSettings
from stapes.training.examples import cached_corpus, held_out_examples
from stapes.training.loop.rows import Rows
from stapes.training.loop.validation import measure
from stapes.training.loop.world import World
from stapes.training.recipe import Recipe
from stapes.training.trained import Trained

Figures = dict[str, dict[str, float]]

_SCENES = 120
_SETS = {
    "recordings": SceneSettings(validation_count=_SCENES, recordings_share=1),
    "other_sounds": SceneSettings(validation_count=_SCENES, rehearsal_share=1, no_speech_share=1),
}
_LINES = (
    ("recordings", "auc", "your held-out recordings, AUC", ".4f"),
    ("recordings", "recall", "their speech that is flagged", ".1%"),
    ("recordings", "false_positives", "the rest of them that is flagged", ".1%"),
    ("other_sounds", "false_alarms", "made-up noise and music that is flagged", ".1%"),
)


def compare(
    before: Trained, after: Trained, recipe: Recipe, cache: Path, jobs: int, world: World
) -> dict[str, Figures]:
    """Print the figures of both models, and return them."""
    figures: dict[str, Figures] = {"before": {}, "after": {}}
    frontends = {model.weights.frontend for model in (before, after)}
    _, held_out = cached_corpus(recipe.data, cache, jobs)
    for name, scenes in _SETS.items():
        examples = held_out_examples(held_out, scenes, frontends, cache, jobs)
        for when, model in (("before", before), ("after", after)):
            frontend = model.weights.frontend
            rows = Rows.from_examples(examples[frontend], frontend)
            figures[when][name] = measure(model.module(), rows, world.device)
    world.say(f"{'':42}{'before':>8}{'after':>8}")
    for name, key, title, style in _LINES:
        if key in figures["before"][name]:
            cells = "".join(f"{figures[when][name][key]:8{style}}" for when in figures)
            world.say(f"  {title:40}{cells}")
    return figures
