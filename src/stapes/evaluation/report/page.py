"""One HTML page that needs nothing else: tables, curves, and mistakes that can be played."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

import numpy as np

from stapes.audio.writing import wav_bytes
from stapes.evaluation.measures.mistakes import KINDS, Mistake
from stapes.evaluation.protocol import Label
from stapes.evaluation.report.charts import colour, curves_svg
from stapes.evaluation.report.results import Results
from stapes.evaluation.report.summary import set_table, summary_tables, threshold_table
from stapes.labels.grid import FRAME_SAMPLES, FRAMES_PER_SECOND, runs


def render_report(results: Results) -> str:
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return template.replace("<!-- body -->", "\n".join(_sections(results)))


def _sections(results: Results) -> Iterator[str]:
    detectors = results.detectors
    for title, messages in (("Files left out", results.skipped), ("Notes", results.notes)):
        if messages:
            items = "".join(f"<li>{escape(message)}</li>" for message in messages)
            yield f"<details class='warning'><summary>{title}: {len(messages)}</summary>"
            yield f"<ul>{items}</ul></details>"
    yield "<h2 id='figures'>Figures</h2>"
    yield from (table.html() for table in summary_tables(results))

    yield "<h2 id='curves'>Curves</h2>"
    yield "<p>A dot marks each detector's threshold. A set with one class has no curves.</p>"
    for index, figures in enumerate(detectors[0].sets):
        for group in results.by_causality() if figures.auc else ():
            svg = curves_svg({detector.name: detector.sets[index] for detector in group})
            yield set_table(results, group, index).html()
            yield f"<img alt='ROC and DET curves' src='{_data_uri('image/svg+xml', svg)}'>"

    yield "<h2 id='thresholds'>Thresholds</h2>"
    yield (
        "<p>A threshold picked from these tables is tuned to the test sets, and will do worse "
        "elsewhere. To freeze one on separate recordings, use <code>--validation</code>.</p>"
    )
    for detector in detectors:
        if any(figures.thresholds for figures in detector.sets):
            yield threshold_table(detector).html()

    yield f"<h2 id='mistakes'>Worst mistakes of {escape(detectors[0].name)}</h2>"
    yield (
        "<p>Green is labelled speech, the red bar is the mistake, and the dashes are the "
        "threshold. Click a timeline to play from there. The audio is normalised.</p>"
    )
    for kind, title in zip(KINDS, ("Misses", "False alarms"), strict=True):
        chosen = [mistake for mistake in results.mistakes if mistake.kind == kind]
        yield f"<h3>{title}</h3>" + ("" if chosen else "<p>None.</p>")
        for mistake in sorted(chosen, key=lambda mistake: -mistake.severity):
            yield _timeline(mistake, detectors[0].threshold)


def _timeline(mistake: Mistake, threshold: float) -> str:
    """A drawing that is one unit wide for each frame and 100 high, above its audio."""
    samples = mistake.audio().astype(np.float32)
    samples -= samples.mean()
    samples /= max(1, np.abs(samples).max())
    width, frames = len(mistake.truth), np.arange(len(mistake.truth)) + 0.5
    peaks = 48 * np.abs(samples).reshape(width, FRAME_SAMPLES).max(axis=1)
    outline = _points(np.r_[frames, frames[::-1]], np.r_[50 - peaks, 50 + peaks[::-1]])
    shapes = [
        f"<rect class='speech' x='{start}' width='{end - start}' height='100'/>"
        for start, end in runs(mistake.truth > Label.NO_SPEECH)
    ]
    shapes += [
        f"<polygon class='wave' points='{outline}'/>",
        f"<rect class='wrong' x='{mistake.start - mistake.first}' y='102' "
        f"width='{mistake.end - mistake.start}' height='6'/>",
        f"<path class='threshold' d='M0 {100 - 100 * threshold:.1f}H{width}'/>",
    ]
    legend = []
    for index, (name, scores) in enumerate(mistake.scores.items()):
        legend.append(f"<span style='border-color:{colour(index)}'>{escape(name)}</span>")
        shapes.append(
            f"<polyline class='{'other' if index else 'first'}' stroke='{colour(index)}' "
            f"points='{_points(frames, 100 - 100 * scores)}'/>"
        )
    start, end, left, right = (
        mistake.recording.offset_seconds + frame / FRAMES_PER_SECOND
        for frame in (mistake.start, mistake.end, mistake.first, mistake.first + width)
    )
    audio = _data_uri("audio/wav", wav_bytes((samples * 16384).astype(np.int16)))
    return (
        f"<figure><figcaption>{escape(mistake.recording.name)}, {start:.2f} to {end:.2f} s"
        f"</figcaption><svg viewBox='0 -2 {width} 110' preserveAspectRatio='none' role='img' "
        f"aria-label='Scores over time'>{''.join(shapes)}<path class='head' d='M0 -2V108'/></svg>"
        f"<div class='axis'><span>{left:.2f} s</span><span>{right:.2f} s</span></div>"
        f"<div class='legend'><audio controls src='{audio}'></audio>{''.join(legend)}"
        "</div></figure>"
    )


def _points(xs: Iterable[float], ys: Iterable[float]) -> str:
    return " ".join(f"{x:g},{y:.0f}" for x, y in zip(xs, ys, strict=True))


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"
