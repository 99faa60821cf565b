"""Power spectra, windows and mel filters for the graphs' frontends."""

import numpy as np

from stapes.export.graph.tensors import Array, Operations, Tensor

BIN_HZ = 31.25
"""The distance between bins, in every frontend."""
_ROW = 16


class Spectrum:
    """A Fourier transform of ``size`` real values in two matrix products.

    In onnxruntime this is several times as fast as the DFT operator. The frame is cut into rows of
    16, and transformed down the columns, then along the rows. The bins come out shuffled, in
    ``width`` columns: ``power[:, columns]`` has those below half the sample rate in order.
    """

    def __init__(self, size: int) -> None:
        self._size, self._rows = size, size // _ROW
        self._kept = np.arange(self._rows // 2 + 1)  # The other rows mirror these.
        bins = (self._kept[:, None] + self._rows * np.arange(_ROW)).ravel()
        self.width = len(bins)
        self.columns = np.unique(np.minimum(bins, size - bins), return_index=True)[1][:-1]

    def power(self, ops: Operations, frames: Tensor) -> Tensor:
        """(frames, size) to (frames, width)."""
        row = np.arange(_ROW)
        down = _phasors(self._kept, np.arange(self._rows), self._rows)
        turn = _phasors(self._kept, row, self._size)
        along = _phasors(row, row, _ROW)
        # The complex product of `down` and `turn` stays as its four real terms, which `along` sums.
        first = np.stack([down.real, down.imag, down.real, down.imag], 1).reshape(-1, self._rows)
        twiddles = np.stack([turn.real, -turn.imag, turn.imag, turn.real], 1).reshape(-1, _ROW)
        second = np.vstack([along, along, 1j * along, 1j * along])
        x = (ops.constant(first) @ ops.reshape(frames, self._rows, _ROW)) * ops.constant(twiddles)
        x = ops.reshape(x, 4 * _ROW) @ ops.constant(np.hstack([second.real, second.imag]))
        return ops.reshape((x * x) @ ops.constant(np.vstack([np.eye(_ROW)] * 2)), self.width)


def _phasors(rows: Array, columns: Array, period: int) -> Array:
    return np.asarray(np.exp(-2j * np.pi * np.outer(rows, columns) / period).round(12))


def hann(length: int) -> Array:
    return np.hanning(length + 1)[:-1]


def mel_bank(bins: int, bands: int, low_hz: float, high_hz: float) -> Array:
    """(bins, bands) triangles."""
    mels = np.log1p(np.arange(bins) * BIN_HZ / 700)
    low, high = np.log1p([low_hz / 700, high_hz / 700])
    corners, spacing = np.linspace(low, high, bands + 2, retstep=True)
    return np.asarray((1 - np.abs(mels[:, None] - corners[1:-1]) / spacing).clip(0))
