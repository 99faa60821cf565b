"""Segments as text, in the formats that people and other programs read."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stapes.escaping import csv_cell, one_field, printable
from stapes.segments import Segment


class Detection(NamedTuple):
    """One recording's result. ``name`` tells it from the others in a batch."""

    file: str
    name: str
    duration: float
    segments: list[Segment]


def _table(detections: Sequence[Detection]) -> str:
    blocks = []
    for file, _, duration, segments in detections:
        lines = [printable(file), f"{'start':>10}{'end':>10}{'seconds':>10}"][: 1 + bool(segments)]
        lines += (f"{s.start:10.3f}{s.end:10.3f}{s.duration:10.3f}" for s in segments)
        speech = sum(segment.duration for segment in segments)
        count = f"{len(segments)} segment{'s' * (len(segments) != 1)}"
        lines.append(f"{count}: {speech:.1f} s of speech in {duration:.1f} s\n")
        blocks.append("\n".join(lines))
    return "\n".join(blocks)


def _json(detections: Sequence[Detection]) -> str:
    records = [
        {"file": file, "duration": duration, "segments": [s._asdict() for s in segments]}
        for file, _, duration, segments in detections
    ]
    return json.dumps(records, indent=2) + "\n"


def _csv(detections: Sequence[Detection]) -> str:
    lines = ["file,start,end\n"]
    for file, _, _, segments in detections:
        cell = csv_cell(file)
        lines += (f"{cell},{start:.3f},{end:.3f}\n" for start, end in segments)
    return "".join(lines)


def _rttm(detections: Sequence[Detection]) -> str:
    return "".join(
        f"SPEAKER {one_field(name)} 1 {start:.3f} {round(end, 3) - round(start, 3):.3f} "
        "<NA> <NA> speech <NA> <NA>\n"
        for _, name, _, segments in detections
        for start, end in segments
    )


def _audacity(detections: Sequence[Detection]) -> str:
    return "".join(
        f"{start:.6f}\t{end:.6f}\tspeech\n"
        for detection in detections
        for start, end in detection.segments
    )


def _textgrid(detections: Sequence[Detection]) -> str:
    """Praat's long text form. Its intervals must cover the tier, and none may be empty."""
    [(_, _, duration, segments)] = detections
    edges = [0.0, *(time for segment in segments for time in segment), duration]
    edges = [round(edge, 6) for edge in edges]
    intervals = [
        (edges[i], edges[i + 1], "speech" * (i % 2))
        for i in range(len(edges) - 1)
        if edges[i] < edges[i + 1]
    ] or [(0.0, 1e-6, "")]
    end = f"{intervals[-1][1]:.6f}"
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        f"xmin = 0\nxmax = {end}\ntiers? <exists>\nsize = 1\nitem []:\n    item [1]:",
        '        class = "IntervalTier"\n        name = "speech"',
        f"        xmin = 0\n        xmax = {end}\n        intervals: size = {len(intervals)}",
    ]
    for number, (start, stop, text) in enumerate(intervals, 1):
        lines.append(f"        intervals [{number}]:\n            xmin = {start:.6f}")
        lines.append(f'            xmax = {stop:.6f}\n            text = "{text}"')
    return "\n".join(lines) + "\n"


class Format(NamedTuple):
    """``holds_many`` says whether one file of it can describe several recordings."""

    render: Callable[[Sequence[Detection]], str]
    suffix: str
    holds_many: bool = True


FORMATS = {
    "table": Format(_table, ".txt"),
    "json": Format(_json, ".json"),
    "csv": Format(_csv, ".csv"),
    "rttm": Format(_rttm, ".rttm"),
    "audacity": Format(_audacity, ".txt", holds_many=False),
    "textgrid": Format(_textgrid, ".TextGrid", holds_many=False),
}
