"""Voices that are easily missed, and sounds that are easily taken for one.

All are made from the test sets or from nothing, so they imitate the real thing. Our segments are
those of `stapes.detect`, and Silero's those of its `get_speech_timestamps`, both at their defaults.
It needs the `ffmpeg` program, with its GSM encoder.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks._sets.reading import Decoded, detector, read_set
from benchmarks.frame import Bench, Table
from benchmarks.hard_cases import sounds, voices
from stapes.degradations import Samples
from stapes.evaluation.detectors.interface import RunnableDetector
from stapes.evaluation.detectors.scoring import score_recording
from stapes.evaluation.evaluator import DEFAULT_THRESHOLD
from stapes.evaluation.measures.segments import SegmentMatch
from stapes.evaluation.protocol import Label, Truth, frame_truth
from stapes.labels.grid import FRAME_SAMPLES, on_grid
from stapes.segments import Segment


def measure(bench: Bench) -> Iterator[Table]:
    sources = [detector(bench, name) for name in (*bench.models, "silero")]
    header = ["Case", *(source.name for source in sources)]
    talk = voices.joined(read_set(bench.test_set("labelled/ten"), "labelled"))
    rows = []
    for title, change in voices.CASES.items():
        case = change(talk)
        matches = (SegmentMatch.of(_truth(case), each) for each in _segments(sources, case.samples))
        rows.append([title, *(f"{m.found / (m.found + m.missed):.1%}" for m in matches)])
    yield Table(
        "Speech that must be kept",
        "The share of `ten`'s labelled speech that lies inside segments, with its clips joined at "
        "one level. For held vowels, the share of the vowels alone.",
        header,
        rows,
    )

    words = voices.spaced_words(read_set(bench.test_set("words"), "words"))
    frames = len(words.samples) // FRAME_SAMPLES
    each_word = [on_grid([span], frames) for span in words.speech]
    shares = (
        np.mean([inside[word].all() for word in each_word])
        for inside in (on_grid(each, frames) for each in _segments(sources, words.samples))
    )
    yield Table(
        "Word edges",
        "The words of `words`, 20 dB above pink noise. One is whole if a segment holds all that "
        "rises above the noise, but for 30 ms at either end.",
        header,
        [["Words kept whole", *(f"{share:.1%}" for share in shares)]],
    )

    music = [each.samples for each in read_set(bench.test_set("music"), "no speech")]
    rows = []
    for title, clips in sounds.cases(music).items():
        counts = np.sum([list(map(len, _segments(sources, clip))) for clip in clips], axis=0)
        rows.append([title, *counts])
    yield Table("Sounds that must not trigger", "The count of segments.", header, rows)


def _truth(talk: voices.Talk) -> Truth:
    marks = [(start, end, Label.SPEECH) for start, end in talk.speech]
    return frame_truth(marks, len(talk.samples) // FRAME_SAMPLES, Label.NO_SPEECH)


def _segments(sources: Sequence[RunnableDetector], samples: Samples) -> list[list[Segment]]:
    thresholds = {source.name: DEFAULT_THRESHOLD for source in sources}
    scored = score_recording(Decoded("", Path(), samples=samples), sources, thresholds=thresholds)
    return [cut.segments for cut in scored.cuts.values()]
