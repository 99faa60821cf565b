"""What adapting a model has changed, on audio that it did not learn from."""

from collections.abc import Callable

from stapes.corpus.settings import SceneSettings
from stapes.model_file.layers import Frontend
from stapes.training.loop.rows import Rows
from stapes.training.loop.validation import score
from stapes.training.loop.world import World
from stapes.training.segmenting import Hearing, Rule
from stapes.training.trained import Trained
from stapes.training.word_test import word_test

Figures = dict[str, dict[str, float]]

_SCENES = 120
_SETS = {
    "recordings": SceneSettings(validation_count=_SCENES, recordings_share=1),
    "altered": SceneSettings(validation_count=_SCENES, remixed_share=1, no_speech_share=0),
    "other_sounds": SceneSettings(validation_count=_SCENES, rehearsal_share=1, no_speech_share=1),
}
_LINES = (
    ("recordings", "false_segments", "false segments in your recordings", "d"),
    ("recordings", "speech_kept", "their speech that is kept (recall)", ".1%"),
    ("recordings", "auc", "their AUC", ".4f"),
    ("altered", "speech_kept", "recall if it is faint, far or whispered", ".1%"),
    ("words", "turns_found", "single words found, by other speakers", ".1%"),
    ("other_sounds", "false_segments", "false segments in made-up sounds", "d"),
)


def _figures(model: Trained, rows: Rows, world: World) -> dict[str, float]:
    logits = rows.logits(model.module(), world.device)
    outcome = Hearing(model.weights, logits, rows).outcome(Rule.of(model.weights))
    of_speech = {"speech_kept": outcome.speech_kept, "turns_found": outcome.turns_found}
    figures = score(logits, rows) | {"false_segments": outcome.false_segments}
    return figures | of_speech if rows.labels.any() else figures


def compare(
    before: Trained,
    after: Trained,
    held_out: Callable[[Frontend, SceneSettings], Rows],
    world: World,
) -> dict[str, Figures]:
    """Print the figures of both models, and return them."""
    figures = {}
    for when, model in (("before", before), ("after", after)):
        frontend = model.weights.frontend
        sets = {name: held_out(frontend, scenes) for name, scenes in _SETS.items()}
        sets["words"] = word_test(frontend)
        figures[when] = {name: _figures(model, rows, world) for name, rows in sets.items()}
    world.say(f"{'On held-out audio':42}{'before':>8}{'after':>8}")
    for name, key, title, style in _LINES:
        if key in figures["before"][name]:
            cells = "".join(f"{figures[when][name][key]:8{style}}" for when in figures)
        else:
            cells = "  not measured: the held-out audio has too little talk or noise"
        world.say(f"  {title:40}{cells}")
    return figures
