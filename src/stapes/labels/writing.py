"""Segments as text, in the formats that people and other programs read."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from stapes.escaping import csv_cell, one_field, printable
from stapes.segments import Segment

STDIN_NAME = "<stdin>"


class Detection(NamedTuple):
    """One recording's result. ``name`` tells it from the others in a batch.

    It covers ``duration`` seconds from ``start``. All times count from the start of the file.
    """

    file: str
    name: str
    duration: float
    segments: list[Segment]
    start: float = 0.0
    speech_seconds: float | None = None
    """By default the sum of the segments. That is too much once they are merged across pauses."""


def _speech(detection: Detection) -> tuple[float, float]:
    """Its seconds, and its share from 0 to 1."""
    seconds = detection.speech_seconds
    if seconds is None:
        seconds = sum(segment.duration for segment in detection.segments)
    return seconds, min(seconds / detection.duration, 1.0) if detection.duration else 0.0


def _table(detections: Sequence[Detection]) -> str:
    blocks = []
    for detection in detections:
        file, _, duration, segments, first, _ = detection
        lines = [printable(file), f"{'start':>10}{'end':>10}{'seconds':>10}"][: 1 + bool(segments)]
        lines += (f"{s.start:10.3f}{s.end:10.3f}{s.duration:10.3f}" for s in segments)
        speech, share = _speech(detection)
        count = f"{len(segments)} segment{'s' * (len(segments) != 1)}"
        since = f" from {first:.1f} s" if first else ""
        lines.append(
            f"{count}: {speech:.1f} s of speech in {duration:.1f} s{since} ({share:.0%})\n"
        )
        blocks.append("\n".join(lines))
    return "\n".join(blocks)


def _json(detections: Sequence[Detection]) -> str:
    records = [
        {
            "file": detection.file,
            "duration": detection.duration,
            "speech_seconds": round(seconds, 6),
            "speech_share": round(share, 6),
            "segments": [segment._asdict() for segment in detection.segments],
        }
        for detection, (seconds, share) in zip(detections, map(_speech, detections), strict=True)
    ]
    return json.dumps(records, indent=2) + "\n"


def _csv(detections: Sequence[Detection]) -> str:
    lines = ["file,start,end\n"]
    for file, _, _, segments, *_ in detections:
        cell = csv_cell(file)
        lines += (f"{cell},{start:.3f},{end:.3f}\n" for start, end in segments)
    return "".join(lines)


def _rttm(detections: Sequence[Detection]) -> str:
    return "".join(
        f"SPEAKER {one_field(name)} 1 {start:.3f} {round(end, 3) - round(start, 3):.3f} "
        "<NA> <NA> speech <NA> <NA>\n"
        for _, name, _, segments, *_ in detections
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
    [(_, _, duration, segments, first, _)] = detections
    edges = [0.0, *(time for segment in segments for time in segment), first + duration]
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


def _clock(seconds: float, decimal_mark: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return (
        f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"
    )


def _cues(detections: Sequence[Detection], decimal_mark: str) -> str:
    """Each cue has a text to replace, because players and editors drop an empty one."""
    [detection] = detections
    return "".join(
        f"{number}\n{_clock(start, decimal_mark)} --> {_clock(end, decimal_mark)}\n[speech]\n\n"
        for number, (start, end) in enumerate(detection.segments, 1)
    )


def _srt(detections: Sequence[Detection]) -> str:
    return _cues(detections, ",")


def _vtt(detections: Sequence[Detection]) -> str:
    return "WEBVTT\n\n" + _cues(detections, ".")


def _kaldi(detections: Sequence[Detection]) -> str:
    """Kaldi wants the lines sorted, and the padded milliseconds keep that the order of time."""
    lines: list[str] = []
    for _, name, _, segments, *_ in detections:
        recording = one_field(name)
        for start, end in segments:
            utterance = f"{recording}-{start * 1000:09.0f}-{end * 1000:09.0f}"
            lines.append(f"{utterance} {recording} {start:.3f} {end:.3f}\n")
    return "".join(sorted(lines))


def _jsonl(detections: Sequence[Detection]) -> str:
    """NeMo looks for a relative path beside the manifest, so paths are made absolute."""
    lines = []
    for file, _, _, segments, *_ in detections:
        path = file if file == STDIN_NAME else str(Path(file).absolute())
        for start, end in segments:
            times = {"offset": round(start, 7), "duration": round(end - start, 7)}
            lines.append(json.dumps({"audio_filepath": path, **times, "text": ""}) + "\n")
    return "".join(lines)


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
    "srt": Format(_srt, ".srt", holds_many=False),
    "vtt": Format(_vtt, ".vtt", holds_many=False),
    "kaldi": Format(_kaldi, ".segments"),
    "jsonl": Format(_jsonl, ".jsonl"),
}
