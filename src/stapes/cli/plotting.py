"""One picture of a recording and its speech. Needs matplotlib.

Audio is reduced to a fixed number of columns as it is read, so an hour costs the memory of a
second and is drawn as legibly.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stapes.audio import read_blocks
from stapes.audio.excerpts import BlockCursor
from stapes.detection import Probabilities
from stapes.escaping import printable
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import Segment, to_samples

_COLUMNS = 1500
_FRAME = 512
_SPECTROGRAM_RANGE_DB = 70
_FOUND, _TRUE, _INK = "#1b9e77", "#7570b3", "#333333"


class _Overview(NamedTuple):
    edges: NDArray[np.float64]
    """Seconds, one more than there are columns."""
    lows: list[float]
    highs: list[float]
    decibels: NDArray[np.float64]


def _overview(path: Path, view: Segment, channel: int | None) -> _Overview:
    first, last = to_samples(view.start), to_samples(view.end)
    edges = np.unique(np.linspace(first, last, _COLUMNS + 1).round().astype(np.int64))
    cursor = BlockCursor(read_blocks(path))
    window = np.hanning(_FRAME).astype(np.float32)
    lows, highs, powers = [], [], []
    earlier = None
    for start, stop in pairwise(edges.tolist()):
        column = np.concatenate(list(cursor.read(start, stop))).T
        column = column if channel is None else column[channel : channel + 1]
        lows.append(float(column.min()))
        highs.append(float(column.max()))
        if earlier is None:
            earlier = np.zeros((len(column), _FRAME), np.float32)
        joined = np.concatenate([earlier, column], axis=1)
        earlier = joined[:, -_FRAME:]
        frames = sliding_window_view(joined, _FRAME, axis=1)[:, :0:-_FRAME]
        powers.append((np.abs(np.fft.rfft(frames * window)) ** 2).mean(axis=1).max(axis=0))
    return _Overview(edges / SAMPLE_RATE, lows, highs, 10 * np.log10(np.array(powers).T + 1e-10))


def _speech_share(segments: Sequence[tuple[float, float]], edges: NDArray[Any]) -> NDArray[Any]:
    """For each column, the share of it that the segments cover. They may overlap."""
    times, covered = [0.0], [0.0]
    for start, end in sorted(segments):
        start = max(start, times[-1])
        if end > start:
            times += [start, end]
            covered += [covered[-1], covered[-1] + end - start]
    shares: NDArray[Any] = np.diff(np.interp(edges, times, covered)) / np.diff(edges)
    return shares


def _draw_probability(axes: Axes, scores: Probabilities, view: Segment) -> None:
    first, last = int(view.start / scores.step_seconds), int(view.end / scores.step_seconds) + 1
    values = scores.values[first:last]
    if len(values) <= 2 * _COLUMNS:
        edges = (first + np.arange(len(values) + 1)) * scores.step_seconds
        axes.stairs(values, edges, baseline=None, color=_INK, linewidth=1)
        axes.set_ylabel("Probability")
        return
    # Too many steps to draw: their mean, over the band that holds the middle four fifths.
    groups = np.array_split(values, _COLUMNS // 5)
    edges = (first + np.cumsum([0, *map(len, groups)])) * scores.step_seconds
    low, high = np.array([np.quantile(group, (0.1, 0.9)) for group in groups]).T
    axes.stairs(high, edges, baseline=low, fill=True, color=_INK, alpha=0.15, linewidth=0)
    axes.stairs([group.mean() for group in groups], edges, baseline=None, color=_INK)
    axes.set_ylabel("Probability\n(mean, 10 to 90%)")


def _label_time(axes: Axes, view: Segment) -> None:
    axes.set_xlim(view)
    if view.duration < 120:
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.xaxis.set_major_locator(MaxNLocator(12, steps=[1, 2, 5, 10]))
        axes.set_xlabel("Seconds")
        return
    steps = (15, 30, 60, 120, 300, 600, 900, 1800, 3600)
    step = next((s for s in steps if view.duration / s <= 13), view.duration // 36_000 * 3600)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda t, _: f"{t // 3600:.0f}:{t // 60 % 60:02.0f}:{t % 60:02.0f}")
    )
    axes.set_xlabel("Hours:minutes:seconds")


def draw_recording(
    path: Path,
    view: Segment,
    scores: Probabilities,
    segments: Sequence[Segment],
    *,
    threshold: float,
    truth: Sequence[tuple[float, float]] | None = None,
    channel: int | None = None,
) -> Figure:
    """The waveform, spectrogram, probability, segments and any true labels within ``view``."""
    overview = _overview(path, view, channel)
    edges = overview.edges
    strips: list[tuple[str, Sequence[tuple[float, float]], str]] = [("Detected", segments, _FOUND)]
    if truth is not None:
        strips.append(("Labels", truth, _TRUE))
    figure = Figure(figsize=(12, 5.6 + 0.4 * len(strips)), dpi=130, layout="constrained")
    wave, spectrum, probability, *rows = figure.subplots(
        3 + len(strips), sharex=True, height_ratios=[4, 5, 3.5] + [1] * len(strips)
    )
    wave.set_title(printable(path.name), loc="left", parse_math=False)
    peak = max(max(overview.highs), -min(overview.lows), 1e-4) * 1.05
    wave.stairs(overview.highs, edges, baseline=overview.lows, fill=True, color=_INK, linewidth=0.3)
    wave.set(ylabel="Amplitude", ylim=(-peak, peak))

    loudest = max(float(np.quantile(overview.decibels, 0.999)), -40)
    spectrum.imshow(
        overview.decibels,
        origin="lower",
        aspect="auto",
        extent=(*view, 0, SAMPLE_RATE / 2000),
        cmap="magma",
        vmin=loudest - _SPECTROGRAM_RANGE_DB,
        vmax=loudest,
    )
    spectrum.set_ylabel("kHz")

    _draw_probability(probability, scores, view)
    probability.axhline(threshold, color=_FOUND, linestyle="--", linewidth=0.8)
    probability.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))

    for axes, (name, spans, colour) in zip(rows, strips, strict=True):
        # A bar's height is the share of speech: solid blocks close up, and density from afar.
        bars = edges if view.duration < 300 else edges[::5]
        shares = _speech_share(spans, bars)
        axes.stairs(
            shares.round() if view.duration < 60 else shares,
            bars,
            fill=True,
            color=colour,
            linewidth=0,
        )
        axes.set(ylim=(0, 1), yticks=())
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
    _label_time(rows[-1], view)
    return figure
