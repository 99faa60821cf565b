"""Sample rates, and the resampler for audio that is returned or written. Detection has its own."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError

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


class Resampler:
    """Changes the rate of float32 (samples, channels) blocks, with no shift in time.

    The output does not depend on how the input is cut up. About 16 samples at the lower of the
    two rates are held back until ``flush``.
    """

    def __init__(self, source_rate: int, target_rate: int, channels: int) -> None:
        import av

        self._source_rate, self._target_rate = source_rate, target_rate
        self._layout = av.AudioLayout(f"{channels} channels")
        self._filter: av.AudioResampler | None = None
        self._taken = self._given = 0

    def push(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """The output that ``block`` completes."""
        self._taken += len(block)
        return self._resample(block.astype(np.float32, copy=False)) if len(block) else block

    def flush(self) -> NDArray[np.float32]:
        """The output held back, up to the end of the input. More may be pushed afterwards."""
        owed = self._taken * self._target_rate // self._source_rate - self._given
        rest = self._resample(None)
        self._given += owed - len(rest)
        self._filter = None
        return np.pad(rest[:owed], ((0, max(owed - len(rest), 0)), (0, 0)))

    def _resample(self, block: NDArray[np.float32] | None) -> NDArray[np.float32]:
        import av

        from stapes.audio.frames import frame_of, samples_of

        self._filter = self._filter or av.AudioResampler("flt", self._layout, self._target_rate)
        frame = None if block is None else frame_of(block, self._layout, self._source_rate)
        nothing = np.empty((0, self._layout.nb_channels), np.float32)
        joined = np.concatenate([nothing, *map(samples_of, self._filter.resample(frame))])
        self._given += len(joined)
        return joined
