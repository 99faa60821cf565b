import numpy as np
import pytest

from stapes import StapesError
from stapes.packing import pack_speech

RATE = 1000
RAMP = np.arange(200 * RATE, dtype=np.float64)
"""Each sample holds its own number."""


def random_segments(seed):
    steps = np.random.default_rng(seed).uniform(0.01, (10, 14), (8, 2))
    return steps.cumsum().reshape(-1, 2).tolist()


@pytest.mark.parametrize("max_seconds", [5, 30, np.inf])
def test_chunks_hold_the_speech_alone_and_know_where_each_sample_came_from(max_seconds):
    for seed in range(30):
        segments = random_segments(seed)
        chunks = pack_speech(RAMP, RATE, segments, max_seconds)
        speech = [RAMP[round(start * RATE) : round(end * RATE)] for start, end in segments]
        assert np.array_equal(np.hstack([chunk.audio for chunk in chunks]), np.hstack(speech))
        for chunk in chunks:
            assert 0 < chunk.duration <= max_seconds
            parts = [RAMP[segment.to_slice(RATE)] for segment in chunk.segments]
            assert np.array_equal(chunk.audio, np.hstack(parts))
            joins = np.cumsum([0, *map(len, parts)])
            for index in {*joins[:-1], *(joins[1:] - 1), len(chunk.audio) // 2}:
                assert chunk.source_time(index / RATE) * RATE == pytest.approx(chunk.audio[index])


def test_sparse_talk_fills_its_chunks():
    segments = [(start, start + 3) for start in range(0, 200, 10)]
    assert [chunk.duration for chunk in pack_speech(RAMP, RATE, segments)] == [30, 30]


def test_only_a_segment_that_fits_no_chunk_is_cut():
    chunks = pack_speech(RAMP, RATE, [(0, 20), (30, 50), (60, 100)])
    assert [c.segments for c in chunks] == [[(0, 20)], [(30, 50)], [(60, 80)], [(80, 100)]]


def test_times_on_a_join_and_outside_the_chunk():
    [chunk] = pack_speech(RAMP, RATE, [(10, 12), (100, 103)])
    assert (chunk.source_time(2), chunk.source_time(2, is_end=True)) == (100, 12)
    assert (chunk.source_time(-1), chunk.source_time(0, is_end=True)) == (10, 10)
    assert (chunk.source_time(5), chunk.source_time(np.inf)) == (103, 103)
    assert chunk.source_span(1.75, 2.5) == (100, 100.5)
    assert chunk.source_span(1.5, 2.25) == (11.5, 12)
    with pytest.raises(StapesError, match="number of seconds"):
        chunk.source_time(np.nan)


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("given", "packed"), [((3000,), (1500,)), ((3000, 2), (1500, 2)), ((1, 3000), (1500,))]
)
def test_chunks_keep_the_type_and_channels(dtype, given, packed):
    samples = np.ones(given, dtype)
    [chunk] = pack_speech(samples, RATE, [(2, 3.2), (-0.1, 0.25), (0.2, 0.5), (1, 1)])
    assert (chunk.audio.dtype, chunk.audio.shape) == (dtype, packed)
    assert chunk.segments == [(0, 0.5), (2, 3)]
    assert not np.shares_memory(chunk.audio, samples)


def test_no_speech_gives_no_chunks():
    assert pack_speech(RAMP, RATE, []) == pack_speech(RAMP[:0], RATE, [(0, 0)]) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RAMP, 16_000, [(10, 20)]), "at 16000 Hz the audio lasts 12.5 s"),
        ((RAMP, RATE, [(2, 1)]), "cannot run"),
        ((RAMP, RATE, [], 0), "max_seconds"),
        ((RAMP, None, []), "sample_rate"),
        ((RAMP.reshape(2, -1), RATE, []), "transpose"),
        ((b"\0\0", RATE, []), "frombuffer"),
        (("talk.mp3", RATE, []), "not str"),
    ],
)
def test_nonsense_is_refused(arguments, message):
    with pytest.raises(StapesError, match=message):
        pack_speech(*arguments)
