"""How long a detector's raw decision lags the start and the end of speech."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.protocol import Label, Truth
from stapes.labels.grid import FRAME_SAMPLES, runs
from stapes.model_file.layers import SAMPLE_RATE


def onset_delays_ms(
    truth: Truth, flagged: NDArray[np.bool_], feed_samples: int
) -> list[float | None]:
    """For each stretch of speech, the delay until it is flagged, or None if it never is."""
    return list(_delays(runs(truth > Label.NO_SPEECH), flagged, feed_samples))


def offset_delays_ms(
    truth: Truth, flagged: NDArray[np.bool_], feed_samples: int
) -> list[float | None]:
    """For each pause that follows speech, the delay until the flag drops, or None."""
    pauses = runs(truth == Label.NO_SPEECH)
    starts, _ = pauses.T
    after_speech = (starts > 0) & (truth[starts - 1] > Label.NO_SPEECH)
    return list(_delays(pauses[after_speech], ~flagged, feed_samples))


def _delays(
    stretches: NDArray[np.intp], agrees: NDArray[np.bool_], feed_samples: int
) -> Iterator[float | None]:
    # A frame's score is known only when its feed is complete, so one whole feed is added.
    for start, end in stretches:
        first = int(agrees[start:end].argmax())
        waited = first * FRAME_SAMPLES + feed_samples
        yield waited * 1000 / SAMPLE_RATE if agrees[start + first] else None
