"""How long after a labelled start or end of speech a live stream returns its event."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.protocol import Label, Truth
from stapes.labels.grid import FRAME_SAMPLES, FRAMES_PER_SECOND, runs
from stapes.model import ModelChoice
from stapes.model_file.layers import SAMPLE_RATE
from stapes.stream import Stream


def event_delays_ms(
    model: ModelChoice, samples: NDArray[np.int16], truth: Truth
) -> Iterator[tuple[str, float]]:
    """Each event's kind, and the audio pushed since the labelled boundary nearest to its time.

    The stream takes one frame at a time. What only the end of the audio brings is left out.
    """
    boundaries = dict(zip(("start", "end"), runs(truth > Label.NO_SPEECH).T, strict=True))
    stream = Stream(model, SAMPLE_RATE)
    frames = samples[: len(truth) * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    for pushed, frame in enumerate(frames, start=1):
        for kind, time in stream.push(frame):
            if len(labelled := boundaries[kind]):
                nearest = labelled[np.abs(labelled - time * FRAMES_PER_SECOND).argmin()]
                yield kind, float(pushed - nearest) * 1000 / FRAMES_PER_SECOND
