import asyncio
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from audio_files import at_rate, frame_f1

import stapes


def spans(found):
    return [(utterance.start, utterance.end) for utterance in found]


@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2), (8_000, 1)])
@pytest.mark.parametrize("cap", [30, 1])
def test_the_audio_is_that_slice_of_the_input(conversation, rate, channels, cap):
    audio = at_rate(conversation[:-20_000], rate)
    audio = audio if channels == 1 else np.stack([audio // 2, audio], axis=1)
    options = {"sample_rate": rate, "max_segment_seconds": cap}
    found = list(stapes.utterances(np.array_split(audio, 311), channels=channels, **options))
    assert [utterance.segment for utterance in found] == stapes.detect(audio, **options)
    for utterance in found:
        expected = audio[round(utterance.start * rate) : round(utterance.end * rate)]
        np.testing.assert_array_equal(utterance.audio, expected, strict=True)
        assert len(expected) <= cap * rate + 1
    assert all(first.end <= second.start for first, second in pairwise(found))


@pytest.mark.parametrize("pre_roll", [0, 0.2, 0.9, 60])
def test_pre_roll_reaches_back_to_the_last_utterance_at_most(conversation, pre_roll):
    chunks = np.array_split(conversation, 500)
    last_end = 0
    for found in stapes.utterances(chunks, sample_rate=16_000, pre_roll_seconds=pre_roll):
        assert found.start == pytest.approx(max(found.segment.start - pre_roll, last_end))
        assert len(found.audio) == round((found.end - found.start) * 16_000)
        last_end = found.end
    assert last_end


def test_a_reused_buffer_and_split_bytes(conversation):
    def driver():
        data, buffer = conversation.tobytes(), bytearray()
        for at in range(0, len(data), 999):
            buffer[:] = data[at : at + 999]
            yield buffer

    def array_driver():
        buffer = np.empty(256, np.int16)
        for chunk in conversation.reshape(-1, 256):
            buffer[:] = chunk
            yield buffer

    for chunks in (driver(), array_driver()):
        first = next(stapes.utterances(chunks, sample_rate=16_000))
        span = stapes.Segment(first.start, first.end).to_slice(16_000)
        np.testing.assert_array_equal(first.audio, conversation[span])


def test_async_chunks_give_the_same(conversation):
    chunks = np.array_split(conversation[:-20_000], 100)

    async def source():
        for chunk in chunks:
            await asyncio.sleep(0)
            yield chunk

    async def collect():
        return [found async for found in stapes.utterances(source(), sample_rate=16_000)]

    expected = spans(stapes.utterances(chunks, sample_rate=16_000))
    assert spans(asyncio.run(collect())) == expected != []


@pytest.mark.parametrize("start_threshold", [0, 1], ids=["endless speech", "endless silence"])
def test_memory_is_bounded(conversation, start_threshold):
    chunks = (conversation[:16_000] for _ in range(900))
    found = stapes.utterances(chunks, sample_rate=16_000, start_threshold=start_threshold)
    tracemalloc.start()
    try:
        total = sum(len(utterance.audio) for utterance in found)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert total == (0 if start_threshold else 900 * 16_000)
    assert peak < 4_000_000


@pytest.mark.parametrize("whole", ["talk.mp3", b"\0\0", np.zeros(9, np.int16)])
def test_whole_audio_is_not_taken_for_chunks(whole):
    with pytest.raises(ValueError, match="iterable of chunks"):
        stapes.utterances(whole, sample_rate=16_000)


def test_kinds_of_chunk_may_alternate(conversation):
    kinds = [
        lambda x: x,
        lambda x: x.tobytes(),
        lambda x: x / 32768,
        lambda x: memoryview(x.tobytes()),
        lambda x: x.astype(">i2")[None],
        lambda x: (x / 32768).tolist(),
    ]
    pieces = np.array_split(conversation[:120_000], 200)
    chunks = [kinds[index // 2 % len(kinds)](piece) for index, piece in enumerate(pieces)]
    found = list(stapes.utterances(chunks, sample_rate=16_000))
    assert spans(found) == spans(stapes.utterances(pieces, sample_rate=16_000)) != []
    for utterance in found:
        span = stapes.Segment(utterance.start, utterance.end).to_slice(16_000)
        np.testing.assert_array_equal(utterance.audio * 32768, conversation[span])


@pytest.mark.parametrize("cap", [30, 1])
def test_the_caller_hears_of_each_start_at_once_and_of_no_split(conversation, cap):
    sent, starts = [], []

    def chunks():
        for chunk in conversation.reshape(-1, 256):
            sent.append(chunk)
            yield chunk

    def on_start(time):
        starts.append((time, len(sent) * 0.016 - time))

    options = {"sample_rate": 16_000, "max_segment_seconds": cap, "on_start": on_start}
    for utterance in stapes.utterances(chunks(), **options):
        assert starts[-1][0] <= utterance.segment.start
    times, delays = zip(*starts, strict=True)
    assert list(times) == [segment.start for segment in stapes.detect(conversation, 16_000)]
    assert np.median(delays) < 0.45


def test_on_start_may_be_async_with_async_chunks(conversation):
    heard = []

    async def chunks():
        yield conversation[:32_000]
        yield stapes.Gap(5)
        yield conversation[:32_000]

    async def on_start(time):
        heard.append(time)

    async def listen():
        async for utterance in stapes.utterances(chunks(), sample_rate=16_000, on_start=on_start):
            heard.append(utterance.segment.end)

    asyncio.run(listen())
    assert heard == pytest.approx([heard[0], 2, heard[0] + 7, 9])
    with pytest.raises(stapes.StapesError, match="async"):
        stapes.utterances([conversation], sample_rate=16_000, on_start=on_start)


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_lost_audio_keeps_times_true_and_is_silent(conversation, conversation_truth, rate):
    audio, size = at_rate(conversation, rate), rate // 50
    packets = audio[: len(audio) // size * size].reshape(-1, size).copy()
    lost = np.random.default_rng(0).random(len(packets)) < 0.1
    lost[0] = True
    chunks = [stapes.Gap(0.02) if gone else each for each, gone in zip(packets, lost, strict=True)]
    found = list(stapes.utterances(chunks, sample_rate=rate))
    packets[lost] = 0
    assert frame_f1([utterance.segment for utterance in found], conversation_truth) > 0.85
    for utterance in found:
        expected = packets.ravel()[round(utterance.start * rate) : round(utterance.end * rate)]
        np.testing.assert_array_equal(utterance.audio, expected, strict=True)


def test_a_long_gap_takes_no_memory(conversation):
    chunks = [stapes.Gap(10**9), conversation]
    found = [utterance.segment for utterance in stapes.utterances(chunks, sample_rate=16_000)]
    np.testing.assert_allclose(
        np.array(found) - 10**9, stapes.detect(conversation, 16_000), 0, 1e-5
    )
