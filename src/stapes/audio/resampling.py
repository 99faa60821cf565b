"""Sample rates, and the resampler for audio that is returned or written. Detection has its own."""

from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stapes.errors import StapesError

if TYPE_CHECKING:
    import av

LOWEST_RATE = 4_000
HIGHEST_RATE = 768_000


def checked_rate(sample_rate: object) -> int:
    """A sample rate as an int, or an error that says what is wrong with it."""
    if sample_rate is None:
        raise StapesError("samples do not state their rate: pass it, as in sample_rate=16_000")
    if isinstance(sample_rate, Real):
        rate = float(sample_rate)
        if LOWEST_RATE <= rate <= HIGHEST_RATE and rate.is_integer():
            return int(rate)
    raise StapesError(
        f"sample_rate must be a whole number of hertz from {LOWEST_RATE} to {HIGHEST_RATE}, "
        f"not {sample_rate!r}"
    )


def frame_samples(frame: "av.AudioFrame", dtype: DTypeLike, channels: int) -> NDArray[Any]:
    """A (samples, channels) view of a packed frame. It is far cheaper than ``to_ndarray``."""
    plane: Any = frame.planes[0]
    return np.ndarray((frame.samples, channels), dtype, plane)


class Resampler:
    """Changes the rate of float32 (samples, channels) blocks, with no shift in time.

    The output does not depend on how the input is cut up. About 16 samples at the lower of the
    two rates are held back until ``flush``.
    """

    def __init__(self, source_rate: int, target_rate: int, channels: int) -> None:
        import av

        self._source_rate, self._target_rate = source_rate, target_rate
        self._channels = channels
        self._layout = av.AudioLayout(f"{channels} channels")
        self._new_frame = av.AudioFrame
        self._new_filter = partial(av.AudioResampler, "flt", self._layout, target_rate)
        self._filter = self._new_filter()
        self._taken = self._given = 0

    def push(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """The output that ``block`` completes."""
        if not len(block):
            return block
        frame = self._new_frame("flt", self._layout, len(block))
        frame.sample_rate = self._source_rate
        frame_samples(frame, np.float32, self._channels)[:] = block
        self._taken += len(block)
        return self._joined(self._filter.resample(frame))

    def flush(self) -> NDArray[np.float32]:
        """The output held back, up to the end of the input. More may be pushed afterwards."""
        owed = self._taken * self._target_rate // self._source_rate - self._given
        rest = self._joined(self._filter.resample(None))
        self._given += owed - len(rest)
        self._filter = self._new_filter()
        return np.pad(rest[:owed], ((0, max(owed - len(rest), 0)), (0, 0)))

    def _joined(self, frames: "list[av.AudioFrame]") -> NDArray[np.float32]:
        parts = [frame_samples(frame, np.float32, self._channels) for frame in frames]
        parts = parts or [np.empty((0, self._channels), np.float32)]
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts)
        self._given += len(joined)
        return joined
