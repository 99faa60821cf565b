"""All that ``plot`` draws, gathered in one reading of the audio.

The audio is reduced to columns as it passes. When they run out, neighbours are joined in pairs, so
the length need not be known beforehand, and an hour costs the memory of a second.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader
from stapes.audio.samples import to_float32
from stapes.detection import Probabilities, score_recording
from stapes.errors import StapesError
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer
from stapes.segments import Segment
from stapes.settings import SegmenterSettings

COLUMNS = 1200
"""The least that a recording is cut into. The most is twice this."""
HIGHEST_HERTZ = SAMPLE_RATE // 2
_FRAME_SECONDS = 0.032
_FRAMES_APART = 8
"""In a long recording, the spectrum is taken of about one frame in this many."""
_SHORTEST_SECONDS = 0.01
_SCORER_SETTINGS = ("ignore_below_db", "sleep")
_TRANSFORMED_AT_ONCE = 1 << 17
"""Samples of all frames and channels."""


class Overview(NamedTuple):
    """A recording in columns, and the speech in it. Times count from the start of the file."""

    edges: NDArray[np.float64]
    """Seconds, one more than there are columns."""
    lows: NDArray[np.float32]
    highs: NDArray[np.float32]
    decibels: NDArray[np.float32]
    """(frequencies, columns), from 0 to ``top_hertz``. Full scale is 0."""
    top_hertz: float
    scores: Probabilities
    segments: list[Segment]


class _Columns:
    """For each ``width`` samples: the extremes, and the summed spectra of the loudest channel."""

    def __init__(self, sample_rate: int, channel: int | None) -> None:
        self._channels = slice(None) if channel is None else slice(channel, channel + 1)
        frame = 64 * round(sample_rate * _FRAME_SECONDS / 64)  # a length that transforms quickly
        window = np.hanning(frame).astype(np.float32)
        self._window = window * 2 / window.sum()
        self._longest_hop = 1 << (frame * _FRAMES_APART).bit_length() - 1
        self._earlier: NDArray[Any] | None = None
        bins = min(HIGHEST_HERTZ * frame // sample_rate, frame // 2) + 1
        self.top_hertz = (bins - 1) * sample_rate / frame
        self.width, self.samples = 1, 0
        self.lows = np.full(2 * COLUMNS, np.inf, np.float32)
        self.highs = -self.lows
        self.powers = np.zeros((2 * COLUMNS, bins), np.float32)
        self.frames = np.zeros(2 * COLUMNS, np.float32)

    def passing(self, block: NDArray[Any]) -> NDArray[Any]:
        """Take note of a (samples, channels) block, and hand it on."""
        while self.samples + len(block) > self.width * 2 * COLUMNS:
            self._join_pairs()
        if len(block):
            self._add_extremes(block[:, self._channels])
            self._add_spectra(block[:, self._channels])
            self.samples += len(block)
        return block

    def _join_pairs(self) -> None:
        for values, join, empty in (
            (self.lows, np.minimum, np.inf),
            (self.highs, np.maximum, -np.inf),
            (self.powers, np.add, 0),
            (self.frames, np.add, 0),
        ):
            values[:COLUMNS], values[COLUMNS:] = join(values[::2], values[1::2]), empty
        self.width *= 2

    def _add_extremes(self, block: NDArray[Any]) -> None:
        first, inside = divmod(self.samples, self.width)
        starts = np.arange(-inside, len(block), self.width).clip(0)
        for values, join in ((self.lows, np.minimum), (self.highs, np.maximum)):
            if block.flags.c_contiguous:  # many times quicker than along one of two axes
                extremes = join.reduceat(block.reshape(-1), starts * block.shape[1])
            else:
                extremes = join.reduce([join.reduceat(channel, starts) for channel in block.T])
            columns = values[first : first + len(starts)]
            join(columns, to_float32(extremes), out=columns)

    def _add_spectra(self, block: NDArray[Any]) -> None:
        """Each frame counts in the column in which it ends."""
        frame, hop = len(self._window), min(self.width, self._longest_hop)
        if self._earlier is None:
            self._earlier = np.zeros_like(block, shape=(frame - 1, block.shape[1]))
        joined = np.concatenate([self._earlier, block])
        self._earlier = joined[len(block) :]
        windows = sliding_window_view(joined, frame, axis=0)
        every_end = np.arange(-self.samples % hop, len(block), hop)
        count = max(_TRANSFORMED_AT_ONCE // windows[0].size, 1)
        for ends in np.split(every_end, range(count, len(every_end), count)):
            spectra = np.fft.rfft(to_float32(windows[ends]) * self._window)
            powers = np.abs(spectra[..., : self.powers.shape[1]]).max(axis=1) ** 2
            columns = (self.samples + ends) // self.width
            np.add.at(self.powers, columns, powers)
            np.add.at(self.frames, columns, 1)


def survey(
    reader: AudioReader, model: Model, settings: SegmenterSettings, channel: int | None
) -> Overview:
    """Read the audio once, for its picture, its settled probabilities and its segments."""
    rate, start = reader.sample_rate, reader.start_seconds
    scoring = {name: value for name, value in vars(settings).items() if name in _SCORER_SETTINGS}
    scorer = Scorer(model, sample_rate=rate, channels=reader.channels, channel=channel, **scoring)
    columns = _Columns(rate, channel)
    scores = score_recording(scorer, map(columns.passing, reader.blocks()), start)
    if columns.samples < _SHORTEST_SECONDS * rate:
        raise StapesError(f"{reader.name}: nothing to draw in under {_SHORTEST_SECONDS} s of audio")

    edges = np.append(np.arange(0, columns.samples, columns.width), columns.samples)
    used = slice(len(edges) - 1)
    return Overview(
        start + edges / rate,
        columns.lows[used],
        columns.highs[used],
        10 * np.log10(columns.powers[used].T / columns.frames[used] + 1e-14),
        columns.top_hertz,
        scores,
        scores.segments(**vars(settings)),
    )
