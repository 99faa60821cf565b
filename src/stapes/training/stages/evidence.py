"""Choosing how much evidence the segmenter asks for, which trades words against false segments."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from stapes.evaluation.measures.trade import WORDS_TO_FIND
from stapes.training.segmenting import Hearing, Rule
from stapes.training.settings import Evidence

_EVIDENCE = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6)
_WEIGHTS = (1, 3, 8)
_SHIFTS = [eighths / 8 for eighths in range(-24, 33)]


class Trials(NamedTuple):
    """A model's outputs on ordinary scenes, on single words, and on sounds with no speech."""

    talk: Hearing
    words: Hearing
    sounds: Hearing


def _strictest(passes: Callable[[Rule], bool], second_look: bool) -> list[Rule]:
    """For each amount of evidence and each weight, the lowest second look that passes, if any."""
    weights, shifts = (_WEIGHTS, _SHIFTS) if second_look else ((1,), [0.0])
    found = [Rule()] if passes(Rule()) else []
    for evidence, weight in product(_EVIDENCE, weights):
        rules = [Rule(evidence, weight, shift) for shift in shifts]
        found += rules[bisect_left(rules, True, key=passes) :][:1]
    return found


def choose_rule(trials: Trials, limits: Evidence, second_look: bool) -> tuple[Rule, dict[str, Any]]:
    """The rule with the fewest false segments within the limits, or else no evidence at all."""
    talk, words, sounds = (cache(hearing.outcome) for hearing in trials)

    def keeps_speech(rule: Rule) -> bool:
        return (
            words(rule).turns_found >= limits.words
            and talk(rule).speech_kept >= talk(Rule()).speech_kept - limits.speech_lost
        )

    def is_prompt(rule: Rule) -> bool:
        added = talk(rule).start_delay - talk(Rule()).start_delay
        return round(1000 * added) <= limits.added_delay_ms

    def figures(rule: Rule) -> dict[str, float]:
        return {
            "false_segments": sounds(rule).false_segments,
            "single_words_found": round(words(rule).turns_found, 4),
            "speech_kept": round(talk(rule).speech_kept, 4),
            "start_delay": talk(rule).start_delay,
        }

    allowed = filter(is_prompt, _strictest(keeps_speech, second_look))
    best = min(allowed, key=lambda rule: sounds(rule).false_segments, default=Rule())
    compared = _strictest(lambda rule: words(rule).turns_found >= WORDS_TO_FIND, second_look)
    fewest = min((sounds(rule).false_segments for rule in compared), default=None)
    return best, best._asdict() | {
        "without_evidence": figures(Rule()),
        "with_evidence": figures(best),
        "false_segments_at_97_percent_of_words": fewest,
    }
