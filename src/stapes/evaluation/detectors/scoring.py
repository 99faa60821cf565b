"""Running every detector over one recording, which is decoded once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stapes.degradations import SWEEP
from stapes.detection import Probabilities
from stapes.evaluation.detectors.interface import Run, RunnableDetector
from stapes.evaluation.detectors.score_files import ScoreFile
from stapes.evaluation.detectors.settled import SettledOutput, SettledRun, settled_scores
from stapes.evaluation.measures.event_delays import EventRun, Returned
from stapes.evaluation.protocol import Scores, Truth
from stapes.evaluation.sets.recordings import MarkedRecording
from stapes.evaluation.sets.words import PLACEMENTS
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Segment

Source = RunnableDetector | SettledOutput | ScoreFile

AS_RECORDED = ""
"""The variant that changes nothing. The others are the keys of ``SWEEP`` and ``PLACEMENTS``."""


class Cut(NamedTuple):
    """One detector's segments of one recording."""

    segments: list[Segment]
    probabilities: Probabilities
    """For cutting it again by the Stapes segmenter, with other settings."""
    events: Sequence[Returned]
    """Those of a live stream of one of our models, where the recording has labelled speech."""


@dataclass(frozen=True)
class Scored:
    """A recording's truth, and each detector's scores and segments by its name."""

    recording: MarkedRecording
    samples: int
    truth: Truth
    scores: dict[str, Scores]
    cuts: dict[str, Cut]

    def frames(self, detector: str) -> NDArray[np.float32]:
        return self.scores[detector].frames(len(self.truth))


def can_score(source: Source, variant: str) -> bool:
    """Whether a source knows a variant. A file of scores may lack those that change the audio."""
    return not isinstance(source, ScoreFile) or variant in (AS_RECORDED, *source.variants)


def score_recording(
    recording: MarkedRecording,
    sources: Sequence[Source],
    variant: str = AS_RECORDED,
    thresholds: Mapping[str, float] | None = None,
) -> Scored:
    """Only the detectors that have one of the ``thresholds`` are cut into segments."""
    blocks = recording.blocks()
    if variant != AS_RECORDED:
        blocks = map((SWEEP | PLACEMENTS)[variant], blocks)
    listeners = {
        source.name: _Listener(source, (thresholds or {}).get(source.name), recording, variant)
        for source in sources
    }
    samples = 0
    for block in blocks:
        samples += len(block)
        for listener in listeners.values():
            listener.push(block)
    file = Scored(recording, samples, recording.truth(samples), {}, {})
    for name, listener in listeners.items():
        file.scores[name], cut = listener.finish(samples)
        if cut:
            file.cuts[name] = cut
    return file


class _Listener:
    """All the runs that one source needs over one recording."""

    def __init__(
        self, source: Source, threshold: float | None, recording: MarkedRecording, variant: str
    ) -> None:
        self.source, self.threshold = source, threshold
        self.recording, self.variant = recording, variant
        self.live = Run(source) if isinstance(source, RunnableDetector) else None
        self.settled: SettledRun | None = None
        self.stream: EventRun | None = None
        model = None if isinstance(source, ScoreFile) else source.model
        if model and (threshold is not None or not self.live):
            self.settled = SettledRun(model)
        if model and threshold is not None and recording.marks:
            self.stream = EventRun(model, threshold)

    def push(self, block: NDArray[np.int16]) -> None:
        for run in (self.live, self.settled, self.stream):
            if run:
                run.push(block)

    def finish(self, samples: int) -> tuple[Scores, Cut | None]:
        source, found = self.source, self.settled.finish() if self.settled else None
        if isinstance(source, ScoreFile):
            scores = source.scores(self.recording, self.variant, samples)
        elif self.live:
            scores = self.live.finish()
        else:
            assert found, "a source that is not live is a settled output"
            scores = settled_scores(found)
        if self.threshold is None:
            return scores, None
        if not found:
            steps, tail = divmod(samples, scores.step_samples)
            step_seconds = scores.step_samples / SAMPLE_RATE
            found = Probabilities(scores.steps[:steps], step_seconds, tail_samples=tail)
        if isinstance(source, RunnableDetector) and source.segmenter:
            segments = source.segmenter(scores.steps, samples, self.threshold)
        else:
            segments = found.segments(start_threshold=self.threshold)
        return scores, Cut(segments, found, self.stream.events if self.stream else ())
