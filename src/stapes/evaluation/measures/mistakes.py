"""A detector's worst misses and false alarms, with a little of what surrounds them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.detectors.scoring import Scored
from stapes.evaluation.protocol import Label, Truth
from stapes.evaluation.sets.recordings import MarkedRecording
from stapes.labels.grid import FRAME_SAMPLES, FRAMES_PER_SECOND, runs

MistakeKind = Literal["miss", "false alarm"]

KINDS: tuple[MistakeKind, ...] = ("miss", "false alarm")
SHOWN_OF_EACH_KIND = 3
"""For each set."""
EXCERPT_FRAMES = 6 * FRAMES_PER_SECOND


@dataclass(frozen=True)
class Mistake:
    """Frames ``start`` to ``end`` are wrong. The arrays are an excerpt from frame ``first``."""

    kind: MistakeKind
    recording: MarkedRecording
    severity: float
    start: int
    end: int
    first: int
    truth: Truth
    scores: dict[str, NDArray[np.float32]]

    def audio(self) -> NDArray[np.int16]:
        start = self.first * FRAME_SAMPLES
        end = start + len(self.truth) * FRAME_SAMPLES
        parts, position = [], 0
        for block in self.recording.blocks():
            parts.append(block[max(0, start - position) : end - position].copy())
            position += len(block)
            if position >= end:
                break
        return np.concatenate(parts)


def find_mistakes(file: Scored, detector: str, threshold: float) -> list[Mistake]:
    """A file's worst of each kind: the run of wrong frames that sums furthest from the truth."""
    scores = file.frames(detector)
    flagged, speech = scores >= threshold, file.truth > Label.NO_SPEECH
    distance = np.r_[0, np.abs(speech - scores).cumsum(dtype=np.float64)]
    wrong = (speech & ~flagged, (file.truth == Label.NO_SPEECH) & flagged)
    found = []
    for kind, stretches in zip(KINDS, map(runs, wrong), strict=True):
        if len(stretches):
            starts, ends = stretches.T
            severities = distance[ends] - distance[starts]
            start, end = stretches[severities.argmax()].tolist()
            first = max(0, min((start + end - EXCERPT_FRAMES) // 2, len(scores) - EXCERPT_FRAMES))
            shown = slice(first, first + EXCERPT_FRAMES)
            traces = {name: file.frames(name)[shown].copy() for name in file.scores}
            severity, truth = float(severities.max()), file.truth[shown].copy()
            found.append(Mistake(kind, file.recording, severity, start, end, first, truth, traces))
    return found


def worst(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """The few worst of each kind."""
    ordered = sorted(mistakes, key=lambda mistake: -mistake.severity)
    kept = []
    for kind in KINDS:
        kept += [mistake for mistake in ordered if mistake.kind == kind][:SHOWN_OF_EACH_KIND]
    return kept
