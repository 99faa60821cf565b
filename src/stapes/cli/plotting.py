"""One picture of a recording and its speech. Needs matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator
from numpy.typing import ArrayLike, NDArray

from stapes.cli.overview import COLUMNS, HIGHEST_HERTZ, Overview
from stapes.detection import Probabilities
from stapes.escaping import printable
from stapes.segments import Segment

_SPECTROGRAM_RANGE_DB = 70
_QUIETEST_PEAK_DB = -82
_MARGINS = {"left": 0.075, "right": 0.975, "bottom": 0.08, "top": 0.95, "hspace": 0.14}
"""Fixed, because a layout engine would draw everything twice."""
_FOUND, _TRUE, _INK = "#1b9e77", "#7570b3", "#333333"


def _stairs(axes: Axes, values: ArrayLike, edges: ArrayLike, **style: Any) -> None:
    """As ``Axes.stairs``, without its slow search for the limits of the data."""
    axes.add_artist(StepPatch(values, edges, **style))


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


def _draw_probability(axes: Axes, scores: Probabilities) -> None:
    values = scores.values
    if len(values) <= 2 * COLUMNS:
        edges = scores.start_seconds + np.arange(len(values) + 1) * scores.step_seconds
        _stairs(axes, values, edges, baseline=None, fill=False, color=_INK, linewidth=1)
        axes.set_ylabel("Probability")
        return
    # Too many steps to draw: their mean, over the band that holds the middle four fifths.
    groups = np.array_split(values, COLUMNS // 5)
    edges = scores.start_seconds + np.cumsum([0, *map(len, groups)]) * scores.step_seconds
    low, high = np.array([np.quantile(group, (0.1, 0.9)) for group in groups]).T
    _stairs(axes, high, edges, baseline=low, fill=True, color=_INK, alpha=0.15, linewidth=0)
    _stairs(axes, [group.mean() for group in groups], edges, baseline=None, fill=False, color=_INK)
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
    title: str,
    overview: Overview,
    *,
    threshold: float,
    truth: Sequence[tuple[float, float]] | None = None,
) -> Figure:
    """The waveform, spectrogram, probability, segments and any true labels."""
    edges, view = overview.edges, Segment(overview.edges[0], overview.edges[-1])
    strips: list[tuple[str, Sequence[tuple[float, float]], str]]
    strips = [("Detected", overview.segments, _FOUND)]
    if truth is not None:
        strips.append(("Labels", truth, _TRUE))
    figure = Figure(figsize=(12, 5.6 + 0.4 * len(strips)), dpi=130)
    wave, spectrum, probability, *rows = figure.subplots(
        3 + len(strips),
        sharex=True,
        height_ratios=[4, 5, 3.5] + [1] * len(strips),
        gridspec_kw=_MARGINS,
    )
    wave.set_title(printable(title), loc="left", parse_math=False)
    peak = max(overview.highs.max(), -overview.lows.min(), 1e-4) * 1.05
    _stairs(
        wave, overview.highs, edges, baseline=overview.lows, fill=True, color=_INK, linewidth=0.3
    )
    wave.set(ylabel="Amplitude", ylim=(-peak, peak))

    loudest = max(float(np.quantile(overview.decibels, 0.999)), _QUIETEST_PEAK_DB)
    spectrum.imshow(
        overview.decibels,
        origin="lower",
        aspect="auto",
        extent=(*view, 0, overview.top_hertz / 1000),
        cmap="magma",
        vmin=loudest - _SPECTROGRAM_RANGE_DB,
        vmax=loudest,
    )
    spectrum.set(ylabel="kHz", ylim=(0, HIGHEST_HERTZ / 1000))

    _draw_probability(probability, overview.scores)
    probability.axhline(threshold, color=_FOUND, linestyle="--", linewidth=0.8)
    probability.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))

    for axes, (name, spans, colour) in zip(rows, strips, strict=True):
        # A bar's height is the share of speech: solid blocks close up, and density from afar.
        bars = np.linspace(*view, (COLUMNS if view.duration < 300 else COLUMNS // 5) + 1)
        shares = _speech_share(spans, bars)
        _stairs(
            axes,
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
