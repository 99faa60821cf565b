"""False segments and single words are bought with each other, so fix one and count the other."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from stapes.detection import Probabilities

WORDS_TO_FIND = 0.97
_EVIDENCES = range(30_000)
"""In thousandths, as the engine counts them."""


@dataclass(frozen=True)
class Trade:
    min_evidence: float
    false_segments: int


def false_segments_at_words(
    words: Sequence[Probabilities], others: Sequence[Probabilities], threshold: float
) -> Trade | None:
    """At the highest ``min_evidence`` that finds enough of the words, if any does."""

    def counts(files: Sequence[Probabilities], thousandths: int) -> list[int]:
        settings = {"start_threshold": threshold, "min_evidence": thousandths / 1000}
        return [len(file.segments(**settings)) for file in files]

    def too_strict(thousandths: int) -> bool:
        return sum(map(bool, counts(words, thousandths))) < WORDS_TO_FIND * len(words)

    highest = bisect_left(_EVIDENCES, True, key=too_strict) - 1
    return Trade(highest / 1000, sum(counts(others, highest))) if highest >= 0 else None
