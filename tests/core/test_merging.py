import itertools

import numpy as np
import pytest

from stapes import Segment, StapesError
from stapes.merging import merge_segments


def random_segments(seed, longest):
    random = np.random.default_rng(seed)
    steps = random.uniform(0.1, (6, longest), (random.integers(1, 9), 2))
    return [Segment(*pair) for pair in steps.cumsum().reshape(-1, 2).tolist()]


def fewest_chunks(segments, max_seconds):
    """By trying every choice of pauses to cut in."""
    for cuts in range(len(segments)):
        for chosen in itertools.combinations(range(1, len(segments)), cuts):
            groups = itertools.pairwise([0, *chosen, len(segments)])
            if all(segments[b - 1].end - segments[a].start <= max_seconds for a, b in groups):
                return cuts + 1


def test_chunks_are_as_few_as_fit_and_end_in_pauses():
    for seed in range(100):
        segments = random_segments(seed, 14)
        chunks = merge_segments(segments, max_seconds=30)
        assert len(chunks) == fewest_chunks(segments, 30)
        assert {chunk.start for chunk in chunks} <= {segment.start for segment in segments}
        assert {chunk.end for chunk in chunks} <= {segment.end for segment in segments}


def test_long_segments_are_split_and_no_speech_is_lost():
    for seed in range(100):
        segments = random_segments(seed, 40)
        chunks = merge_segments(segments, max_seconds=11)
        assert all(0 < chunk.duration <= 11 for chunk in chunks)
        assert all(a.end <= b.start for a, b in itertools.pairwise(chunks))
        for segment in segments:
            shared = [min(c.end, segment.end) - max(c.start, segment.start) for c in chunks]
            kept = [seconds for seconds in shared if seconds > 0]
            assert sum(kept) == pytest.approx(segment.duration)
            assert len(kept) == np.ceil(segment.duration / 11)


@pytest.mark.parametrize(
    ("segments", "chunks"),
    [
        ([], []),
        ([(2.2, 32.2)], [(2.2, 32.2)]),
        ([(0, 31)], [(0, 15.5), (15.5, 31)]),
        ([(0, 25), (25, 40)], [(0, 25), (25, 40)]),
        ([(50, 60), (0, 20), (5, 6), (10, 25)], [(0, 25), (50, 60)]),
    ],
)
def test_edges(segments, chunks):
    assert merge_segments(iter(segments)) == chunks


@pytest.mark.parametrize(
    ("segments", "max_seconds"),
    [([], 0), ([], -1), ([], np.nan), ([], None), ([(2, 1)], 30), ([(0, np.inf)], 30)],
)
def test_nonsense_is_refused(segments, max_seconds):
    with pytest.raises(StapesError):
        merge_segments(segments, max_seconds)
