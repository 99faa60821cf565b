"""Arrays and streams: any chunking, type, rate or channel layout gives the one right answer."""

import array
import io
from itertools import cycle

import numpy as np
import pytest
from audio_files import at_rate, frame_f1

import stapes
from stapes.scoring import Scorer
from stapes.segments import to_segments


def chunked(data, sizes):
    at = 0
    for size in cycle(sizes):
        if at >= len(data):
            return
        yield data[at : at + size]
        at += size


def streamed(chunks, **options):
    stream = stapes.Stream(**{"sample_rate": 16_000, **options})
    return to_segments([event for chunk in chunks for event in stream.push(chunk)] + stream.flush())


def values(audio, rate=16_000, **options):
    return stapes.probabilities(audio, rate, **options).values


RANDOM_SIZES = np.random.default_rng(0).integers(0, 3000, 97).tolist()


@pytest.mark.parametrize("rate", [16_000, 8_000, 44_100])
@pytest.mark.parametrize("sizes", [[0, 1, 511], [160], [720], [4096], RANDOM_SIZES], ids=len)
def test_chunk_length_changes_nothing(conversation, rate, sizes):
    audio = at_rate(conversation[:112_000], rate)
    scorer = Scorer(sample_rate=rate)
    pieces = [*map(scorer.push_settled, chunked(audio, sizes)), scorer.flush_settled()]
    np.testing.assert_array_equal(np.concatenate(pieces), values(audio, rate))
    assert streamed(chunked(audio, sizes), sample_rate=rate) == stapes.detect(audio, rate) != []


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_one_sample_at_a_time(conversation, rate):
    audio = at_rate(conversation[16_000:26_000], rate)
    assert streamed(chunked(audio, [1]), sample_rate=rate) == stapes.detect(audio, rate) != []


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
@pytest.mark.parametrize("channels", [1, 2])
def test_bytes_may_split_inside_a_sample(conversation, kind, channels):
    audio = np.stack([conversation, conversation[::-1]][:channels], axis=1)
    chunks = map(kind, chunked(audio.tobytes(), [1, 333, 1024, 0, 2, 4097]))
    assert streamed(chunks, channels=channels) == stapes.detect(audio, 16_000)


@pytest.mark.parametrize("rate", [16_000, 22_050])
@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.tobytes(),
        lambda x: (x / 32768).astype(np.float32),
        lambda x: x / 32768,
        lambda x: (x / 32768).tolist(),
        lambda x: x.astype(">i2"),
        lambda x: x[:, None],
        lambda x: x[None],
        lambda x: np.repeat(x, 3)[::3],
        lambda x: (x[::-1] / 32768).astype(np.float32)[::-1],
        lambda x: np.frombuffer(b"\0" + (x / 32768).tobytes(), np.float64, offset=1),
        lambda x: array.array("h", x.tobytes()),
    ],
)
def test_every_sample_type_agrees(conversation, convert, rate):
    audio = conversation[:48_000]
    expected = values(audio, rate)
    np.testing.assert_array_equal(values(convert(audio), rate), expected)
    scorer = Scorer(sample_rate=rate)
    found = [*scorer.push_settled(convert(audio)), *scorer.flush_settled()]
    np.testing.assert_array_equal(found, expected)


def test_floats_are_rounded_and_overshoot_is_clipped(conversation):
    loud = conversation * np.float32(1.4 / np.abs(conversation).max())
    clipped = np.rint(loud * 32768).clip(-32768, 32767).astype(np.int16)
    np.testing.assert_array_equal(values(loud), values(clipped))


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("bad", "named"), [(np.nan, "NaN"), (-np.inf, "infinity"), (-9000, "int16 scale")]
)
def test_a_refused_chunk_changes_nothing(conversation, rate, dtype, bad, named):
    audio = (conversation[:64_000] / 32768).astype(dtype)
    spoiled = audio[:9_000].copy()
    spoiled[-1] = bad
    scorer = Scorer(sample_rate=rate)
    first = scorer.push_settled(audio[:20_001])
    with pytest.raises(ValueError, match=named):
        scorer.push(spoiled)
    found = np.concatenate([first, scorer.push_settled(audio[20_001:]), scorer.flush_settled()])
    np.testing.assert_array_equal(found, values(audio, rate))
    with pytest.raises(ValueError, match=named):
        stapes.detect(spoiled, rate)


@pytest.mark.parametrize(
    ("audio", "named"),
    [
        (np.zeros((2, 16_000), np.float32), "transpose"),
        (np.zeros((2, 40), np.int16), "transpose"),
        (np.zeros((100, 2, 2), np.int16), r"\(samples, channels\)"),
        (np.zeros(100, np.int32), "int32"),
        (np.zeros(100, np.uint8), "uint8"),
        (np.zeros(100, np.complex64), "complex64"),
        (None, "NoneType"),
        ([[0.1], [0.1, 0.2]], "array of samples"),
    ],
)
def test_bad_arrays_are_refused_by_name(audio, named):
    with pytest.raises(ValueError, match=named):
        stapes.detect(audio, 16_000)
    with pytest.raises(ValueError, match=named):
        stapes.Stream(sample_rate=16_000, channels=len(audio) if named == "transpose" else 1).push(
            audio
        )


def test_a_files_bytes_are_not_taken_for_pcm(conversation_path):
    data = conversation_path.read_bytes()
    with pytest.raises(ValueError, match="BytesIO"):
        stapes.detect(data, 16_000)
    assert stapes.detect(io.BytesIO(data)) == stapes.detect(conversation_path)


@pytest.mark.parametrize("rate", [None, 0, 16, 44.1, 16_000.5, "16000", float("nan"), 10**9])
def test_a_missing_or_senseless_rate_is_an_error(rate):
    with pytest.raises(ValueError, match="sample_rate"):
        stapes.detect(np.zeros(1000, np.int16), rate)
    with pytest.raises(ValueError, match="sample_rate"):
        stapes.Stream(sample_rate=rate)


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("count", [0, 1, 100])
def test_almost_no_audio(rate, count):
    assert stapes.detect(np.ones(count, np.int16), rate) == []
    assert len(stapes.probabilities(np.ones(count, np.int16), rate).times) == 0


@pytest.mark.parametrize(
    "rate", [8_000, 11_025, 22_050, 32_000, 44_100, 47_999, 48_000, 96_000, 192_000]
)
def test_any_rate_gives_the_same_decisions_at_the_same_times(conversation, rate):
    expected, found = values(conversation), values(at_rate(conversation, rate), rate)
    assert len(found) in (len(expected), len(expected) - 1)
    expected = expected[: len(found)]
    assert np.mean((found >= 0.5) == (expected >= 0.5)) >= 0.95
    error = {shift: np.abs(np.roll(found, shift) - expected).mean() for shift in (-2, 0, 2)}
    assert min(error, key=error.get) == 0


@pytest.mark.parametrize("rate", [8_000, 44_100, 192_000])
def test_the_readers_resampler_neither_shifts_nor_stretches(rate):
    from stapes.audio.resampling import Resampler

    click = np.zeros((rate, 1), np.float32)
    click[rate // 2] = 1
    resampler = Resampler(rate, 16_000, 1)
    for _ in range(2):
        output = np.concatenate([resampler.push(click), resampler.flush()])
        assert (len(output), output.argmax()) == (16_000, 8_000)


@pytest.mark.parametrize(
    ("rate", "delay_ms"),
    [(16_000, 0), (4_000, 4), (6_000, 4), (8_000, 4), (44_100, 1), (192_000, 1)],
)
def test_a_probability_is_ready_in_time(rate, delay_ms):
    scorer = Scorer(sample_rate=rate)
    needed = rate * (10 * scorer.model.step_samples + 16 * delay_ms) // 16_000
    assert len(scorer.push(np.zeros(needed, np.int16))) == 10


def test_the_newest_probability(conversation):
    stream = stapes.Stream(sample_rate=16_000)
    stream.push(conversation[:159])
    assert stream.probability == 0.0
    stream.push(conversation[159:25_600])
    assert stream.probability == Scorer(sample_rate=16_000).push(conversation[:25_600])[-1]


def test_inverted_stereo_and_centre_only_surround_are_speech(conversation):
    expected = stapes.detect(conversation, 16_000)
    inverted = np.stack([conversation, -conversation], axis=1)
    surround = np.zeros((len(conversation), 6), np.int16)
    surround[:, 2] = conversation
    assert frame_f1(stapes.detect(inverted, 16_000), expected) > 0.99
    assert stapes.detect(surround, 16_000) == expected
    assert stapes.detect(surround, 16_000, channel=2) == expected
    assert stapes.detect(surround, 16_000, channel=0) == []
    with pytest.raises(ValueError, match="no channel 6"):
        stapes.detect(surround, 16_000, channel=6)


@pytest.mark.parametrize("model", stapes.shipped_models())
@pytest.mark.parametrize("rate", [16_000, 24_000])
def test_channels_that_part_late_are_scored_as_if_alone(conversation, model, rate):
    audio = np.repeat(conversation[:96_000, None], 3, axis=1)
    audio[50_001:, 1] = conversation[130_001:176_000]
    audio[70_000:, 2] = 0
    alone = [values(audio[:, c], rate, model=model) for c in range(3)]
    np.testing.assert_array_equal(values(audio, rate, model=model), np.max(alone, axis=0))


def test_times_are_seconds(conversation, conversation_truth):
    found = stapes.detect(at_rate(conversation, 48_000), 48_000)
    assert frame_f1(found, conversation_truth) > 0.9
    scores = stapes.probabilities(conversation, 16_000)
    step = stapes.load_model().step_samples
    np.testing.assert_allclose(scores.times, np.arange(len(conversation) // step) * step / 16_000)
