"""Running every detector over one recording, which is decoded once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stapes.degradations import SWEEP
from stapes.evaluation.detectors.interface import Run, RunnableDetector
from stapes.evaluation.detectors.score_files import ScoreFile
from stapes.evaluation.detectors.settled import SettledOutput, SettledRun
from stapes.evaluation.protocol import Scores, Truth
from stapes.evaluation.sets.recordings import MarkedRecording
from stapes.evaluation.sets.words import PLACEMENTS

Source = RunnableDetector | SettledOutput | ScoreFile

AS_RECORDED = ""
"""The variant that changes nothing. The others are the keys of ``SWEEP`` and ``PLACEMENTS``."""


@dataclass(frozen=True)
class Scored:
    """A recording's truth, and each detector's scores by its name."""

    recording: MarkedRecording
    samples: int
    truth: Truth
    scores: dict[str, Scores]

    def frames(self, detector: str) -> NDArray[np.float32]:
        return self.scores[detector].frames(len(self.truth))


def can_score(source: Source, variant: str) -> bool:
    """Whether a source knows a variant. A file of scores may lack those that change the audio."""
    return not isinstance(source, ScoreFile) or variant in (AS_RECORDED, *source.variants)


def score_recording(
    recording: MarkedRecording, sources: Sequence[Source], variant: str = AS_RECORDED
) -> Scored:
    blocks = recording.blocks()
    if variant != AS_RECORDED:
        blocks = map((SWEEP | PLACEMENTS)[variant], blocks)
    runs = {
        source.name: SettledRun(source.model) if isinstance(source, SettledOutput) else Run(source)
        for source in sources
        if not isinstance(source, ScoreFile)
    }
    samples = 0
    for block in blocks:
        samples += len(block)
        for run in runs.values():
            run.push(block)
    truth = recording.truth(samples)
    scores = {
        source.name: source.scores(recording, variant, samples)
        if isinstance(source, ScoreFile)
        else runs[source.name].finish()
        for source in sources
    }
    return Scored(recording, samples, truth, scores)
