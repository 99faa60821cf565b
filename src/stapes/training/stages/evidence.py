"""Choosing how much evidence the segmenter asks for, which trades words against false segments."""

from itertools import product
from typing import Any, NamedTuple

from stapes.training.segmenting import Hearing, Rule
from stapes.training.settings import Evidence

_EVIDENCE = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8)
_WEIGHTS = (1, 2, 4, 8)
_SHIFTS = (-2.0, -1.5, -1.0, -0.5, 0.0, 0.5)
_COMPARED_AT = 0.97
"""Models are compared by their fewest false segments at this share of single words."""


class Trials(NamedTuple):
    """A model's outputs on ordinary scenes, on single words, and on sounds with no speech."""

    talk: Hearing
    words: Hearing
    sounds: Hearing


def choose_rule(trials: Trials, limits: Evidence, second_look: bool) -> tuple[Rule, dict[str, Any]]:
    """The rule with the fewest false segments within the limits, or else no evidence at all."""
    looks = list(product(_WEIGHTS, _SHIFTS)) if second_look else [(1, 0.0)]
    rules = [Rule(), *(Rule(evidence, *look) for evidence in _EVIDENCE for look in looks)]
    words = {rule: trials.words.outcome(rule).turns_found for rule in rules}
    false = {
        rule: trials.sounds.outcome(rule).false_segments
        for rule in rules
        if rule == Rule() or words[rule] >= min(limits.words, _COMPARED_AT)
    }
    plain = trials.talk.outcome(Rule())

    def allowed(rule: Rule) -> bool:
        if words[rule] < limits.words:
            return False
        talk = trials.talk.outcome(rule)
        return (
            talk.speech_kept >= plain.speech_kept - limits.speech_lost
            and round(1000 * (talk.start_delay - plain.start_delay)) <= limits.added_delay_ms
        )

    def figures(rule: Rule) -> dict[str, float]:
        talk = trials.talk.outcome(rule)
        return {
            "false_segments": false[rule],
            "single_words_found": round(words[rule], 4),
            "speech_kept": round(talk.speech_kept, 4),
            "start_delay": talk.start_delay,
        }

    best = next(filter(allowed, sorted(false, key=lambda rule: (false[rule], rule))), Rule())
    compared = (count for rule, count in false.items() if words[rule] >= _COMPARED_AT)
    return best, best._asdict() | {
        "without_evidence": figures(Rule()),
        "with_evidence": figures(best),
        "false_segments_at_97_percent_of_words": min(compared, default=None),
    }
