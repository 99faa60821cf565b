"""A checkpoint's name follows the settings that a run uses, and no others."""

from stapes.training.names import stage_name
from stapes.training.settings import Fit, Prune, Search, Training


class LaterFit(Fit):
    novelty: float = 0.25


class LaterTraining(Training):
    novelty: float = 0.25


def test_a_new_setting_restarts_nothing_until_it_is_used():
    today = stage_name([], Fit(kind="fit", steps=5))
    assert stage_name([], LaterFit(kind="fit", steps=5)) == today
    assert stage_name([], LaterFit(kind="fit", steps=5, novelty=0.25)) == today
    assert stage_name([], LaterFit(kind="fit", steps=5, novelty=0.5)) != today
    assert stage_name([], Fit(kind="fit", steps=6)) != today


def test_so_it_is_in_a_nested_table():
    today, later = (
        stage_name([], Prune(kind="prune", budget=9, search=Search(training=table(steps=5))))
        for table in (Training, LaterTraining)
    )
    assert today == later
