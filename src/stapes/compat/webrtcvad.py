"""The interface of the ``webrtcvad`` package: ``from stapes.compat import webrtcvad``."""

import operator
from typing import Any

from stapes.errors import StapesError
from stapes.scoring import Scorer

MODE_THRESHOLDS = (0.15, 0.25, 0.4, 0.55)
"""The probability from which each mode calls a frame speech."""

# Until it has heard the room, a model gives any sound a fair chance of being speech, and that
# passes the lower modes' thresholds. So a new stream must first pass this one too.
_WARM_UP_SECONDS = 0.25
_WARM_UP_THRESHOLD = 0.5


class Error(StapesError):
    """A frame that WebRTC's detector would refuse too."""


def valid_rate_and_frame_length(rate: int, frame_length: int) -> bool:
    """Whether ``frame_length`` samples are 10, 20 or 30 ms at 8, 16, 32 or 48 kHz."""
    for value in (rate, frame_length):
        if operator.index(value) >= 1 << 31:
            raise StapesError(f"{value} is too large for a rate or a frame length")
    lengths = (rate // 100, rate // 50, 3 * rate // 100)
    return rate in (8_000, 16_000, 32_000, 48_000) and frame_length in lengths


class Vad:
    """Judges the frames of one stream, in order. Higher modes, 0 to 3, call less of it speech."""

    def __init__(self, mode: int | None = None) -> None:
        self.set_mode(0 if mode is None else mode)
        self._scorer: Scorer | None = None
        self._warm_up_left = 0
        self._usual: tuple[int, int] | None = None
        """The rate and byte count of frames that need no more checks."""

    def set_mode(self, mode: int) -> None:
        """Takes effect from the next frame."""
        if operator.index(mode) not in range(4):
            raise StapesError(f"the mode must be 0, 1, 2 or 3, not {mode}")
        self._threshold = MODE_THRESHOLDS[mode]

    def is_speech(self, buf: Any, sample_rate: int, length: int | None = None) -> bool:
        """Whether the next frame of mono 16-bit PCM is speech. ``length`` counts samples."""
        scorer = self._scorer
        if scorer and type(buf) is bytes and not length and (sample_rate, len(buf)) == self._usual:
            engine = scorer.engine
            engine.push(buf)
            return engine.probability() >= self._threshold

        view = memoryview(buf)
        if view.format.lstrip("<=@") not in ("B", "b", "c", "h"):
            raise Error(f"a frame must be 16-bit PCM, not a buffer of type '{view.format}'")
        held = view.nbytes // 2
        length = length or held
        if length > held:
            raise IndexError(f"length is {length}, but the buffer holds {held} samples")
        if not valid_rate_and_frame_length(sample_rate, length):
            raise Error(
                "a frame must be 10, 20 or 30 ms at 8, 16, 32 or 48 kHz, "
                f"not {length} samples at {sample_rate} Hz"
            )
        if scorer is None or scorer.sample_rate != sample_rate:
            self._scorer = scorer = Scorer(sample_rate=sample_rate, channels=1)
            self._warm_up_left, self._usual = round(_WARM_UP_SECONDS * sample_rate), None
        scorer.push_codes(view.tobytes()[: 2 * length])
        if self._warm_up_left > 0:
            self._warm_up_left -= length
            return scorer.probability >= max(self._threshold, _WARM_UP_THRESHOLD)
        self._usual = (sample_rate, 2 * length)
        return scorer.probability >= self._threshold
