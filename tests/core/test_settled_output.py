"""Which callers get the live output and which the settled one, on models that have both."""

import copy

import numpy as np
import pytest
import reference_frontend
import reference_network
from audio_files import at_rate
from random_models import random_frugal_model, random_streaming_model

import stapes
from stapes.compat import silero_vad
from stapes.model_file import encode
from stapes.scoring import Scorer
from stapes.segments import segment_scores, to_segments

DESIGNS = {"16 ms": random_streaming_model(0, settled_steps=5), "32 ms": random_frugal_model(0)}


@pytest.fixture(scope="module", params=DESIGNS)
def design(request):
    return DESIGNS[request.param]


@pytest.fixture(scope="module")
def model(design):
    assert design.settled_steps
    return stapes.Model("random", encode(design))


@pytest.fixture(scope="module")
def audio(conversation):
    return conversation[8_000:72_100]


@pytest.fixture(scope="module")
def reference(design, audio):
    """The live and the settled probabilities, from NumPy."""
    features = reference_frontend.features(design.frontend, audio)
    live = reference_network.probabilities(design, features) / 65536
    settled = reference_network.settled_probabilities(design, features) / 65536
    assert (live != settled).any()
    return live, settled


@pytest.fixture(scope="module")
def settings(reference):
    middle = float(np.median(reference[1]))
    return {"start_threshold": middle, "end_threshold": middle, "min_silence_seconds": 0.05}


def test_each_caller_gets_its_output(model, audio, reference, settings):
    live, settled = reference
    chunks, scorer = np.array_split(audio, 77), Scorer(model, sample_rate=16_000)
    np.testing.assert_array_equal(np.concatenate([*map(scorer.push, chunks), scorer.flush()]), live)
    found = np.concatenate([*map(scorer.push_settled, chunks), scorer.flush_settled()])
    np.testing.assert_array_equal(found, settled)
    np.testing.assert_array_equal(stapes.probabilities(audio, 16_000, model=model).values, settled)

    stream = stapes.Stream(model, 16_000, **settings)
    events = stream.push(audio)
    assert stream.probability == live[-1]
    step, rules = model.step_samples, stapes.SegmenterSettings(**settings)
    expected = segment_scores(settled, step, rules, tail_samples=len(audio) % step)
    assert to_segments(events + stream.flush()) == expected != []


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_streams_and_utterances_give_the_times_of_detect(model, audio, settings, rate):
    audio = at_rate(audio, rate)
    audio = np.stack([audio, np.append(audio[:9_000], audio[:8_999:-1])], axis=1)
    alone = [stapes.probabilities(each, rate, model=model).values for each in audio.T]
    assert len(alone[0]) == len(audio) * 16_000 // rate // model.step_samples
    both = stapes.probabilities(audio, rate, model=model).values
    np.testing.assert_array_equal(both, np.max(alone, axis=0))

    options = {"model": model, "sample_rate": rate, **settings}
    found = list(stapes.utterances(np.array_split(audio, 311), **options))
    assert [each.segment for each in found] == stapes.detect(audio, **options) != []
    for each in found:
        span = stapes.Segment(each.start, each.end).to_slice(rate)
        np.testing.assert_array_equal(each.audio, audio[span])


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
@pytest.mark.parametrize("seconds", [0.035, 1.001])
def test_the_end_and_a_gap_lose_no_steps(model, rate, seconds):
    audio = np.ones(round(seconds * rate), np.int16)
    always = {"start_threshold": 0, "min_speech_seconds": 0, "pad_seconds": 0.1}
    assert stapes.detect(audio, rate, model=model, **always) == [(0, seconds)]
    stream = stapes.Stream(model, rate, **always)
    events = stream.push(audio) + stream.drop(2) + stream.push(audio) + stream.flush()
    assert len(events) == 4
    assert events[-1].time == pytest.approx(2 * seconds + 2)


def test_silero_calls_are_live_and_its_timestamps_settled(model, audio, reference):
    stride, wrapped = 512 // model.step_samples, silero_vad.SileroModel(model, None)
    audio = audio[: len(audio) // 512 * 512]
    live, settled = (values[stride - 1 :: stride] for values in reference)
    assert [wrapped(chunk, 16_000).item() for chunk in audio.reshape(-1, 512)] == live.tolist()
    options = {"threshold": float(np.median(settled)), "min_speech_duration_ms": 0}
    expected = silero_vad.get_speech_timestamps_from_probs(settled, **options)
    assert silero_vad.get_speech_timestamps(audio, wrapped, **options) == expected != []


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
def test_a_silero_call_tells_of_its_own_chunk_at_any_rate(model, audio, rate):
    size, wrapped = rate * 32 // 1000, silero_vad.SileroModel(model)
    audio = at_rate(audio, rate)[: 40 * size]
    whole = wrapped.audio_forward(audio, rate)[0].tolist()
    assert [wrapped(chunk, rate).item() for chunk in audio.reshape(-1, size)] == whole
    assert whole[0] > 0


def test_a_copied_silero_iterator_goes_on_by_itself(model, audio, reference):
    chunks = audio[:64_000].reshape(-1, 512)
    iterator = silero_vad.VADIterator(silero_vad.SileroModel(model), np.quantile(reference[0], 0.7))
    iterator.neg_threshold, iterator.min_silence_samples = iterator.threshold, 0
    for chunk in chunks[:40]:
        iterator(chunk)
    twin = copy.deepcopy(iterator)
    expected = list(map(iterator, chunks[40:]))
    assert list(map(twin, chunks[40:])) == expected
    assert any(expected)
