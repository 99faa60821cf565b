"""The segmenter, against a whole-file statement of its rules."""

from itertools import pairwise

import numpy as np
import pytest
import reference_segmenter

from stapes import _engine
from stapes.settings import PackedSettings

STEP = 256
HIGH, BETWEEN, LOW = 60_000, 28_000, 1_000


def plain(speech, silence, pad, longest):
    return PackedSettings(32768, 22938, speech, silence, pad, pad, longest, 0, 0, 0)


def segments(codes, settings, tail=0, step=STEP):
    segmenter = _engine.Segmenter(step, settings)
    events = segmenter.push(np.uint16(codes).tobytes()) + segmenter.flush(tail)
    assert [kind for kind, _ in events] == [0, 1] * (len(events) // 2)
    return [(start, end) for (_, start), (_, end) in zip(events[::2], events[1::2], strict=True)]


def expected(codes, settings, tail):
    start_threshold, end_threshold, min_speech, min_silence, pad, *_ = settings
    active = [False]
    for code in codes:
        active.append(code >= (end_threshold if active[-1] else start_threshold))
    found = []
    for start, end in np.flatnonzero(np.diff([*active, False])).reshape(-1, 2) * STEP:
        if found and start - found[-1][1] < max(min_silence, pad):
            found[-1][1:] = end, found[-1][2] + end - start
        else:
            found.append([start, end, end - start])
    padded, floor, whole = [], 0, len(codes) * STEP
    for start, end in [span for *span, speech in found if speech >= min_speech]:
        padded.append(
            (max(start - pad, floor), min(end + (pad if end < whole else tail), whole + tail))
        )
        floor = padded[-1][1]
    return padded


def random_case(seed):
    rng = np.random.default_rng(seed)
    codes = np.repeat(rng.choice([HIGH, BETWEEN, LOW], 60), rng.geometric(0.15, 60))
    lengths = rng.integers(0, [2000, 5000, 3000]) * rng.integers(0, 2, 3)
    settings = plain(*lengths.tolist(), 0)
    return codes + rng.integers(0, 900, len(codes)), settings, int(rng.integers(STEP))


def merged(spans):
    edges = [edge for span in spans for edge in span]
    return [edge for edge in edges if edges.count(edge) == 1]


def test_streaming_gives_the_whole_file_segments():
    for seed in range(300):
        codes, settings, tail = random_case(seed)
        assert segments(codes, settings, tail) == expected(codes, settings, tail), seed


def test_evidence_and_the_second_look_follow_the_reference():
    late = dropped = 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        codes, settings, tail = random_case(seed)
        codes = np.where(
            codes > HIGH - 1, np.resize(rng.integers(32768, 50_000, 9), len(codes)), codes
        )
        looks = np.resize(rng.integers(0, 65536, 200).repeat(rng.integers(1, 20)), len(codes))
        lag, weight = int(rng.choice([0, 1, 13, 26])), int(rng.integers(1, 9))
        settings = settings._replace(
            pad_end_samples=int(rng.integers(3000)), min_evidence=int(rng.integers(1500))
        )
        segmenter = _engine.Segmenter(STEP, settings, lag, weight)
        events, steps = segmenter.trace(np.uint16([codes, np.roll(looks, lag)]).T.tobytes())
        times = [sample for _, sample in events + segmenter.flush(tail)]
        found = list(zip(times[::2], times[1::2], [*steps[::2], len(codes)], strict=False))
        wanted = reference_segmenter.segments(
            codes, settings, STEP, tail, looks, lag, weight * bool(lag)
        )
        assert found == wanted, seed
        late += sum(step * STEP > end for _, end, step in found)
        dropped += len(segments(codes, settings._replace(min_evidence=0), tail)) > len(found)
    assert late > 100
    assert dropped > 100


def test_a_minimum_of_speech_drops_segments_and_leaves_the_others_whole():
    word, pause = [HIGH] * 20, [LOW] * 10
    codes = word + [LOW] * 40 + (word + pause) * 4 + [LOW] * 40 + (word + pause) * 3
    short, long, sparse = segments(codes, plain(0, 4800, 960, 0))
    assert segments(codes, plain(16_000, 4800, 960, 0)) == [long]
    assert segments(codes, plain(60 * STEP, 4800, 960, 0)) == [long, sparse]
    assert segments(codes, plain(20 * STEP, 4800, 960, 0)) == [short, long, sparse]


def test_a_maximum_length_loses_no_audio():
    splits = 0
    for seed in range(300):
        codes, settings, tail = random_case(seed)
        limit = max(settings[2] + settings[4], settings[3]) + 2 * STEP + seed * 17
        whole, capped = (
            segments(codes, settings, tail),
            segments(codes, settings._replace(max_segment_samples=limit), tail),
        )
        assert all(0 < end - start <= limit for start, end in capped), seed
        assert all(end <= start for (_, end), (start, _) in pairwise(capped)), seed
        # A segment with too little speech is kept if it has to be split.
        edges = merged(capped)
        joined = set(zip(edges[::2], edges[1::2], strict=True))
        extra = [end - start for start, end in joined if (start, end) not in whole]
        if settings[2] == 0 or not extra:
            assert edges == merged(whole), seed
        assert all(
            any(a <= start + settings[4] and end <= b for a, b in joined) for start, end in whole
        )
        splits += len(capped) - len(whole)
    assert splits > 1000


@pytest.mark.parametrize("dip", [51, 75, 99])
def test_a_split_falls_at_the_least_speech_like_step(dip):
    codes = np.full(140, HIGH)
    codes[[60, dip]] = HIGH - 5, HIGH - 9
    cut = dip * STEP + STEP // 2
    assert segments(codes, plain(0, 0, 0, 100 * STEP)) == [(0, cut), (cut, 140 * STEP)]


def test_defaults_find_a_short_word_promptly():
    segmenter = _engine.Segmenter(STEP, _engine.default_settings())
    codes = [HIGH] * 8 + [LOW] * 50
    delays = [
        16 * (i + 1) for i, code in enumerate(codes) if segmenter.push(np.uint16(code).tobytes())
    ]
    assert len(delays) == 2
    assert delays[0] <= 150
    assert delays[1] - 8 * 16 <= 400


def test_a_short_gap_is_a_pause_and_a_long_one_an_end():
    segmenter = _engine.Segmenter(STEP, _engine.default_settings())
    speech = np.full(20, HIGH, np.uint16).tobytes()
    assert segmenter.push(speech) + segmenter.drop(1000) + segmenter.push(speech) == [(0, 0)]
    heard = 40 * STEP + 1000
    assert segmenter.drop(50_000) + segmenter.push(speech) == [(1, heard), (0, heard + 50_000)]
