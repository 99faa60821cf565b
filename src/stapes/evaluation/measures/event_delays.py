"""How long after a labelled start or end of speech a live stream returns its event."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.protocol import Label, Truth
from stapes.labels.grid import FRAME_SAMPLES, FRAMES_PER_SECOND, runs
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Event
from stapes.stream import Stream


class Returned(NamedTuple):
    event: Event
    frames: int
    """How many had been pushed by then."""


class EventRun:
    """A stream that is fed a frame at a time. What only the end of the audio brings is left out."""

    def __init__(self, model: Model, threshold: float) -> None:
        self.events: list[Returned] = []
        self._stream = Stream(model, SAMPLE_RATE, start_threshold=threshold)
        self._pending: NDArray[np.int16] = np.empty(0, np.int16)
        self._frames = 0

    def push(self, block: NDArray[np.int16]) -> None:
        samples = np.concatenate([self._pending, block])
        whole, rest = np.split(samples, [len(samples) - len(samples) % FRAME_SAMPLES])
        pushed = map(self._stream.push, whole.reshape(-1, FRAME_SAMPLES))
        for frames, events in enumerate(pushed, self._frames + 1):
            if events:
                self.events += (Returned(event, frames) for event in events)
        self._pending, self._frames = rest.copy(), self._frames + len(whole) // FRAME_SAMPLES


def event_delays_ms(events: Iterable[Returned], truth: Truth, kind: str) -> NDArray[np.float64]:
    """For each start, or each end, the audio pushed since the labelled one nearest to its time."""
    labelled = runs(truth > Label.NO_SPEECH)[:, ("start", "end").index(kind)]
    delays = [
        frames - labelled[np.abs(labelled - event.time * FRAMES_PER_SECOND).argmin()]
        for event, frames in events
        if event.kind == kind and len(labelled)
    ]
    return np.array(delays, np.float64) * (1000 / FRAMES_PER_SECOND)
