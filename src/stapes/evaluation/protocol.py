"""How labels and scores meet: 10 ms frames, 200 ms windows, and what a detector had heard."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from stapes.labels.grid import FRAME_SAMPLES, frames_in

FEED_SAMPLES = 512
"""What a streaming detector is handed at a time."""
WINDOW_FRAMES = 20
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES
LATER_AUDIO = "later audio"
"""How the protocol of scores that are not causal begins."""

Truth = NDArray[np.int8]
"""A ``Label`` for each frame. Every value above ``NO_SPEECH`` is speech."""


class Label(IntEnum):
    UNLABELLED = -1
    NO_SPEECH = 0
    SPEECH = 1
    CLEAN_SPEECH = 2
    SPEECH_WITH_NOISE = 3
    SPEECH_WITH_MUSIC = 4


@dataclass(frozen=True)
class Scores:
    """A detector's probability at each of its own steps, through the padded end of a recording.

    ``feed_samples`` is a whole number of steps.
    """

    steps: NDArray[np.float32]
    step_samples: int
    feed_samples: int

    @property
    def by_feed(self) -> NDArray[np.float32]:
        """(feeds, steps in a feed). The last column is the newest probability after each feed."""
        return self.steps.reshape(-1, self.feed_samples // self.step_samples)

    def frames(self, count: int) -> NDArray[np.float32]:
        """For each frame, the newest probability after the feed that holds its centre."""
        centres = np.arange(count) * FRAME_SAMPLES + FRAME_SAMPLES // 2
        return self.by_feed[:, -1].take(centres // self.feed_samples)


def is_causal(protocol: str) -> bool:
    return not protocol.casefold().startswith(LATER_AUDIO)


def frame_truth(marks: Iterable[tuple[float, float, Label]], frames: int, rest: Label) -> Truth:
    """Give each frame the label of the [start, end) that holds its centre, or else ``rest``."""
    truth = np.full(frames, rest, np.int8)
    for start, end, label in marks:
        truth[frames_in(start, end)] = label
    return truth


def windows(truth: Truth, scores: NDArray[np.float32]) -> tuple[Truth, NDArray[np.float32]]:
    """Complete windows: speech if half their frames are, and scored by the frames' mean."""
    length = len(truth) // WINDOW_FRAMES * WINDOW_FRAMES
    labels = truth[:length].reshape(-1, WINDOW_FRAMES)
    speech = (labels > Label.NO_SPEECH).sum(axis=1) >= WINDOW_FRAMES / 2
    unlabelled = (labels == Label.UNLABELLED).any(axis=1)
    means = scores[:length].reshape(-1, WINDOW_FRAMES).mean(axis=1, dtype=np.float64)
    return np.where(unlabelled, Label.UNLABELLED, speech).astype(np.int8), means.astype(np.float32)
