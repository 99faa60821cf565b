"""A transcript against the words of the clean clips."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.frame import Bench
from benchmarks.recognisers.recordings import Clip, Recording
from benchmarks.recognisers.whisper import Transcript, Whisper
from stapes.audio import read_mono

MARGIN_SECONDS = 0.5
HEADER = ["Word errors", "Words lost", "Invented words", "Whisper calls"]


class Score(NamedTuple):
    words: int
    errors: int
    lost: list[int]
    """Of each clip."""
    invented: int
    calls: int


def english_clips(bench: Bench, whisper: Whisper, paths: Iterable[Path]) -> list[Clip]:
    """Each with Whisper's own transcript. Left out are those in another script, and loops."""
    clips = []
    for samples in map(read_mono, paths):
        text = bench.cached(partial(whisper.clean, samples), "clean clip", whisper.key, samples)
        words = _words(text)
        if text.isascii() and len(set(words)) > len(words) / 3:
            clips.append(Clip(samples, words))
    return clips


def score(recording: Recording, transcript: Transcript) -> Score:
    from rapidfuzz.distance import Levenshtein

    said = [(word, clip) for clip, (*_, words) in enumerate(recording.said) for word in words]
    heard = [(word, (a + b) / 2) for a, b, text in transcript.words for word in _words(text)]
    edits = Levenshtein.editops([word for word, _ in said], [word for word, _ in heard])
    lost, invented = [0] * len(recording.said), 0
    for edit in edits:
        if edit.tag != "insert":
            lost[said[edit.src_pos][1]] += 1
        if edit.tag != "delete":
            time = heard[edit.dest_pos][1]
            invented += not any(
                start - MARGIN_SECONDS < time < end + MARGIN_SECONDS
                for start, end, _ in recording.said
            )
    return Score(len(said), len(edits), lost, invented, transcript.calls)


def cells(scores: Sequence[Score]) -> list[str]:
    """The figures of ``HEADER``, over all of ``scores``."""
    words = sum(each.words for each in scores)
    wrong = sum(each.errors for each in scores), sum(sum(each.lost) for each in scores)
    counts = sum(each.invented for each in scores), sum(each.calls for each in scores)
    return [*(f"{n / words:.1%}" if words else "n/a" for n in wrong), *map(str, counts)]


def more_lost(ours: Sequence[Score], theirs: Sequence[Score]) -> str:
    """The difference in words lost, in points, with a 95% interval from resampling the clips."""
    mine, other = (np.hstack([each.lost for each in scores]) for scores in (ours, theirs))
    points = 100 * (mine - other) / sum(each.words for each in ours)
    draws = np.random.default_rng(0).choice(points, (2000, len(points))).sum(axis=1)
    low, high = np.percentile(draws, [2.5, 97.5])
    return f"{points.sum():+.1f} points ({low:+.1f} to {high:+.1f})"


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())
