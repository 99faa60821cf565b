"""The silero-onnx export, in the programs that load Silero's file."""

import asyncio

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.signal import resample_poly

from stapes.export.targets import export_model
from stapes.scoring import Scorer

HOST_STATE = np.zeros((2, 1, 128), np.float32)


@pytest.fixture(scope="module", params=["base", "tiny", "kilo-10k"])
def slot(request, tmp_path_factory):
    """A model's name and its file."""
    file, _ = export_model(request.param, "silero-onnx", tmp_path_factory.mktemp("slot"))
    return request.param, file


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    file, _ = export_model("tiny", "silero-onnx", tmp_path_factory.mktemp("slot"))
    return onnxruntime.InferenceSession(file)


def assert_finds_the_utterances(spans, truth):
    overlaps = np.array([[start < b and a < end for a, b in truth] for start, end in spans])
    assert overlaps.any(axis=0).all(), "an utterance was missed"
    assert overlaps.any(axis=1).all(), "a segment holds no speech"
    assert len(spans) >= len(truth) - 2, "pauses were missed"


def test_the_file_is_valid_and_has_sileros_ports_in_order(slot):
    onnx.checker.check_model(slot[1], full_check=True)
    graph = onnx.load(slot[1]).graph
    names = [port.name for port in [*graph.input, *graph.output]]
    assert names == ["input", "state", "sr", "output", "stateN"]


def test_sherpa_onnx_finds_the_utterances(slot, conversation, conversation_truth):
    sherpa_onnx = pytest.importorskip("sherpa_onnx")
    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model = str(slot[1])
    detector, passes = sherpa_onnx.VoiceActivityDetector(config), []
    for _ in range(2):
        for start in range(0, len(conversation), 512):
            detector.accept_waveform((conversation[start : start + 512] / 32768).tolist())
        detector.flush()
        passes.append([])
        while not detector.empty():
            start, length = detector.front.start, len(detector.front.samples)
            passes[-1].append((start / 16_000, (start + length) / 16_000))
            detector.pop()
        detector.reset()
    assert_finds_the_utterances(passes[0], conversation_truth)
    assert passes[1] == passes[0]


@pytest.mark.parametrize("rate", [16_000, 8000])
def test_livekit_finds_the_utterances(rate, slot, conversation, conversation_truth):
    silero = pytest.importorskip("livekit.plugins.silero")
    from livekit import rtc

    async def events():
        stream = silero.VAD.load(onnx_file_path=slot[1], sample_rate=rate).stream()
        for chunk in np.pad(conversation, (0, 16_000 + -len(conversation) % 800)).reshape(-1, 800):
            stream.push_frame(rtc.AudioFrame(chunk.tobytes(), 16_000, 1, len(chunk)))
        stream.end_input()
        return [event async for event in stream]

    found = asyncio.run(events())
    starts = [event.timestamp for event in found if event.type == "start_of_speech"]
    ends = [e.timestamp - e.silence_duration for e in found if e.type == "end_of_speech"]
    assert_finds_the_utterances(list(zip(starts, ends, strict=True)), conversation_truth)


@pytest.mark.parametrize("rate", [16_000, 8000])
def test_livekit_gets_the_engines_probabilities_before_and_after_a_reset(rate, slot, conversation):
    plugin = pytest.importorskip("livekit.plugins.silero.onnx_model")
    name, file = slot
    loaded = plugin.new_inference_session(True, file)
    model = plugin.OnnxModel(onnx_session=loaded, sample_rate=rate)
    samples = np.rint(resample_poly(conversation[: 512 * 200] / 1, rate, 16_000)).astype(np.int16)
    frames, scorer, engine = samples.reshape(200, -1), Scorer(name, sample_rate=rate), []
    for frame in frames:
        scorer.push(frame)
        engine.append(scorer.probability)
    first = [model(frame / 32768) for frame in frames]
    model.reset()
    assert [model(frame / 32768) for frame in frames] == first
    assert np.abs(np.subtract(first, engine)).mean() < (0.02 if rate == 16_000 else 0.05)


@pytest.mark.parametrize(
    ("samples", "rate", "kept", "message"),
    [
        (576, 44_100, None, "sr must be 8000 or 16000"),
        (512, 16_000, None, "must have 576 samples"),
        (1600, 16_000, None, "must have 576 samples"),
        (576, 8000, None, "must have 288 samples"),
        (576, 16_000, 256, "the whole of stateN"),
    ],
)
def test_a_call_that_cannot_be_scored_says_why(samples, rate, kept, message, session):
    def call(samples, state, rate):
        audio = np.zeros((1, samples), np.float32)
        return session.run(None, {"input": audio, "state": state, "sr": np.array(rate)})[1]

    running = call(576, HOST_STATE, 16_000)
    states = [running.ravel()[:kept].reshape(HOST_STATE.shape)] if kept else [HOST_STATE, running]
    for state in states:
        with pytest.raises(Exception, match=message):
            call(samples, state, rate)
