"""Merging segments into unbroken stretches. ``packing`` leaves the pauses out instead."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Real

from stapes.errors import StapesError
from stapes.segments import Segment

SHORTEST_MAXIMUM_SECONDS = 0.01
_ROUNDING_SECONDS = 1e-9
"""Times are floats, so a stretch of exactly the maximum may seem this much longer."""


def check_maximum(max_seconds: object, name: str = "max_seconds") -> None:
    """Refuse a chunk length that is no use."""
    if not (isinstance(max_seconds, Real) and float(max_seconds) >= SHORTEST_MAXIMUM_SECONDS):
        raise StapesError(
            f"{name} must be a number of at least {SHORTEST_MAXIMUM_SECONDS}, not {max_seconds!r}"
        )


def merge_segments(
    segments: Iterable[tuple[float, float]], max_seconds: float = 30
) -> list[Segment]:
    """Pack neighbours into as few chunks as fit ``max_seconds``. No speech is lost.

    >>> merge_segments([Segment(1, 9), Segment(12, 28), Segment(29, 40)], max_seconds=30)
    [Segment(start=1.0, end=28.0), Segment(start=29.0, end=40.0)]

    A chunk includes the pauses inside it, and ends only where a segment ends. The exception is a
    segment longer than the maximum, which is cut into equal parts. To have that cut at its least
    speech-like points instead, pass ``max_segment_seconds`` to ``detect``.
    """
    check_maximum(max_seconds)
    limit = max_seconds + _ROUNDING_SECONDS
    chunks: list[Segment] = []
    for whole in without_overlaps(segments):
        count = max(math.ceil(whole.duration / limit), 1)
        edges = [whole.start + whole.duration * part / count for part in range(count)]
        for start, end in pairwise([*edges, whole.end]):
            if chunks and end - chunks[-1].start <= limit:
                chunks[-1] = Segment(chunks[-1].start, end)
            else:
                chunks.append(Segment(start, end))
    return chunks


def without_overlaps(segments: Iterable[tuple[float, float]]) -> list[Segment]:
    """In order, with overlapping segments joined. Those that only touch stay apart."""
    joined: list[Segment] = []
    for start, end in sorted((float(start), float(end)) for start, end in segments):
        if not -math.inf < start <= end < math.inf:
            raise StapesError(f"a segment cannot run from {start} s to {end} s")
        if joined and start < joined[-1].end:
            joined[-1] = Segment(joined[-1].start, max(end, joined[-1].end))
        else:
            joined.append(Segment(start, end))
    return joined
