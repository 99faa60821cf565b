"""What users expect of segments, at the default settings."""

import numpy as np
import pytest
from audio_files import frame_f1

import stapes
from stapes import _engine
from stapes.segments import SegmenterSettings, segment_scores, to_segments


def loud_part(word):
    """From the first to the last 10 ms that is within 20 dB of the loudest."""
    power = (word[: len(word) // 160 * 160].reshape(-1, 160).astype(float) ** 2).mean(axis=1)
    loud = np.flatnonzero(power > power.max() / 100)
    return word[loud[0] * 160 : (loud[-1] + 1) * 160]


@pytest.mark.parametrize("lead_samples", [0, 16_000])
def test_short_words_are_found_even_from_sample_zero(clips, lead_samples):
    words = [loud_part(word)[:4_800] for word in clips("words/*")]
    assert all(2_400 <= len(word) <= 4_800 for word in words)
    found = [stapes.detect(np.pad(word, (lead_samples, 8_000)), 16_000) for word in words]
    starts = [segments[0].start - lead_samples / 16_000 for segments in found if segments]
    assert len(starts) >= 0.9 * len(words)
    assert max(map(abs, starts)) < 0.2


def test_every_utterance_is_found(conversation, conversation_truth):
    assert frame_f1(stapes.detect(conversation, 16_000), conversation_truth) > 0.9


def test_flush_ends_speech_that_is_cut_off(conversation):
    stream = stapes.Stream(sample_rate=16_000)
    assert [event.kind for event in stream.push(conversation[:32_100])] == ["start"]
    assert stream.flush() == [("end", 32_100 / 16_000)]
    assert stream.flush() == []


@pytest.mark.parametrize("count", [88_200, 88_201, 88_203])
def test_a_segment_never_ends_after_the_audio(conversation, count):
    everything = stapes.detect(conversation[:count], 44_100, start_threshold=0)
    assert 0 <= count / 44_100 - everything[-1].end < 1 / 16_000


def test_the_clock_runs_on_after_flush_and_drop_but_not_reset(conversation):
    expected = np.array(stapes.detect(conversation, 16_000))
    length = len(conversation) / 16_000
    stream = stapes.Stream(sample_rate=16_000)

    def run():
        return to_segments(stream.push(conversation) + stream.flush())

    np.testing.assert_array_equal(run(), expected)
    np.testing.assert_allclose(run(), expected + length)
    assert stream.drop(10) == []
    np.testing.assert_allclose(run(), expected + 2 * length + 10)
    stream.push(conversation[:32_000])
    stream.reset()
    assert stream.probability == 0
    np.testing.assert_array_equal(run(), expected)


def test_settings_change_while_running(conversation):
    stream = stapes.Stream(sample_rate=16_000, start_threshold=1)
    assert stream.push(conversation) == []
    with pytest.raises(ValueError, match="pad_seconds"):
        stream.configure(start_threshold=0.5, pad_seconds=-1)
    assert stream.settings.start_threshold == 1
    stream.configure(start_threshold=0.5)
    assert stream.push(conversation)


def test_a_cap_loses_no_audio_when_streaming(conversation):
    stream = stapes.Stream(sample_rate=16_000, max_segment_seconds=1)
    events = [event for chunk in np.array_split(conversation, 700) for event in stream.push(chunk)]
    capped = to_segments(events + stream.flush())
    whole = stapes.detect(conversation, 16_000)
    assert capped == stapes.detect(conversation, 16_000, max_segment_seconds=1)
    assert len(capped) > len(whole)
    assert max(segment.duration for segment in capped) <= 1 + 1e-9
    assert frame_f1(capped, whole) == 1


def test_a_cap_splits_at_the_least_speech_like_point():
    scores = np.full(150, 0.9)
    scores[80] = 0.6
    first, second = segment_scores(scores, 160, SegmenterSettings(max_segment_seconds=1))
    assert (first.start, first.end, second.start, second.end) == (0, 0.805, 0.805, 1.5)


def test_events_arrive_promptly(conversation, conversation_truth):
    stream = stapes.Stream(sample_rate=16_000)
    arrivals = {"start": [], "end": []}
    for at in range(0, len(conversation), 512):
        for event in stream.push(conversation[at : at + 512]):
            arrivals[event.kind].append((at + 512) / 16_000)
    for kind, truths, limit in zip(
        arrivals, zip(*conversation_truth, strict=True), (0.25, 0.6), strict=True
    ):
        delays = [min((time - truth for time in arrivals[kind]), key=abs) for truth in truths]
        assert np.median(np.abs(delays)) <= limit


@pytest.mark.parametrize(
    "settings",
    [
        {"start_threshold": 50},
        {"start_threshold": float("nan")},
        {"end_threshold": 0.6},
        {"min_speech_seconds": -1},
        {"min_silence_seconds": "1"},
        {"pad_seconds": float("inf")},
        {"pad_start_seconds": -1},
        {"pad_end_seconds": "1"},
        {"min_evidence": 100},
        {"max_segment_seconds": 0},
        {"max_segment_seconds": 0.01},
    ],
)
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        stapes.detect(np.zeros(100, np.int16), 16_000, **settings)


def test_the_defaults_and_the_shortest_cap_are_the_engines():
    assert SegmenterSettings().packed(256) == _engine.default_settings()
    with pytest.raises(ValueError, match="at least") as refusal:
        SegmenterSettings(max_segment_seconds=0.01).packed(256)
    least = float(str(refusal.value).split("at least ")[1].split()[0])
    packed = SegmenterSettings(max_segment_seconds=least).packed(256)
    _engine.Segmenter(256, packed)
    with pytest.raises(ValueError, match="setting"):
        _engine.Segmenter(256, packed._replace(max_segment_samples=packed.max_segment_samples - 1))


def test_a_low_threshold_alone_still_ends_segments():
    scores = [0.2] * 50 + [0.01] * 50 + [0.2] * 50
    assert len(segment_scores(scores, 256, SegmenterSettings(start_threshold=0.1))) == 2


@pytest.mark.parametrize("scores", [[1.5], [np.nan], [[0.5]]])
def test_scores_must_be_probabilities(scores):
    with pytest.raises(ValueError, match="0 to 1"):
        segment_scores(scores, 256)
