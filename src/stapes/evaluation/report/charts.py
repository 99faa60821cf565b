"""ROC and DET curves, as SVG."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.special import ndtri

from stapes.evaluation.report.results import Figures

_DET_PERCENTS = np.array([0.2, 1, 2, 5, 10, 20, 40, 60, 80])


def colour(index: int) -> str:
    """The colour of the detector at an index: ten strong ones, then their pale partners."""
    return to_hex(colormaps["tab20"](index % 10 * 2 + index // 10 % 2))


def curves_svg(by_detector: Mapping[str, Figures]) -> bytes:
    """Both curves of one set, with a dot at each detector's threshold."""
    # Names are text, never formulas, and the browser draws them, so any script has a font.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(11, 4.2), layout="constrained")
        roc, det = figure.subplots(1, 2)
        lines = []
        for index, figures in enumerate(by_detector.values()):
            assert figures.roc is not None and figures.flagged and figures.recall
            point = np.array([[figures.flagged.value, figures.recall.value]])
            for points, style in ((point, "o"), (figures.roc, "-")):
                rate, recall = np.clip(points, 1e-5, 1 - 1e-5).T
                det.plot(ndtri(rate), ndtri(1 - recall), style, color=colour(index))
                drawn = roc.plot(100 * rate, 100 * recall, style, color=colour(index))
            lines += drawn
        roc.set(title="ROC", ylabel="Recall (%)", xlim=(0, 100), ylim=(0, 100))
        ticks, labels = ndtri(_DET_PERCENTS / 100), [f"{value:g}" for value in _DET_PERCENTS]
        det.set_xticks(ticks, labels)
        det.set_yticks(ticks, labels)
        det.set(title="DET", ylabel="Misses (%)", xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
        for axes in (roc, det):
            axes.set_xlabel("False positives (%)")
            axes.grid(alpha=0.3)
        names = [
            f"{figures.auc.value:.3f}  {name}"
            for name, figures in by_detector.items()
            if figures.auc
        ]
        figure.legend(lines, names, loc="outside right upper", title="Frame AUC", frameon=False)
        drawing = io.BytesIO()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
            figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return drawing.getvalue()
