"""The analyzer in real Pipecat pipelines, offline."""

import asyncio
import threading

import numpy as np
import pytest

pytest.importorskip("pipecat")

from agent_audio import at_rate, check_turns, cut
from pipecat.audio.utils import calculate_audio_volume
from pipecat.audio.vad.vad_analyzer import VADParams, VADState
from pipecat.frames.frames import (
    InputAudioRawFrame,
    VADParamsUpdateFrame,
    VADUserStartedSpeakingFrame,
    VADUserStoppedSpeakingFrame,
)
from pipecat.pipeline.worker import PipelineParams
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.tests.utils import run_test

from stapes import StapesError
from stapes.compat.pipecat import StapesVADAnalyzer


def turns_in_pipeline(analyzer, samples, rate, first=()):
    """(start, end), as the seconds of audio that had passed when each was announced."""
    frames = [InputAudioRawFrame(part, rate, 1) for part in cut(at_rate(samples, rate), rate)]
    running = run_test(
        VADProcessor(vad_analyzer=analyzer, audio_idle_timeout=0),
        frames_to_send=[*first, *frames],
        pipeline_params=PipelineParams(audio_in_sample_rate=rate),
        start_timeout=60,
    )
    passed, starts, ends = 0, [], []
    for frame in asyncio.run(running)[0]:
        if isinstance(frame, InputAudioRawFrame):
            passed += frame.num_frames / rate
        elif isinstance(frame, VADUserStartedSpeakingFrame):
            starts.append(passed)
        elif isinstance(frame, VADUserStoppedSpeakingFrame):
            ends.append(passed)
    return list(zip(starts, ends, strict=True))


@pytest.fixture(scope="module")
def talk(conversation):
    return np.pad(conversation, (0, 16_000))


@pytest.mark.parametrize(
    ("model", "rate"), [(None, 8000), (None, 16_000), (None, 44_100), ("tiny", 24_000)]
)
def test_a_pipeline_hears_each_utterance(model, rate, talk, conversation_truth):
    check_turns(turns_in_pipeline(StapesVADAnalyzer(model=model), talk, rate), conversation_truth)


def states_of(analyzer, buffers, rate=16_000):
    async def run():
        analyzer.set_sample_rate(rate)
        return [await analyzer.analyze_audio(buffer) for buffer in buffers]

    return asyncio.run(run())


@pytest.mark.parametrize("rate", [4000, 8005, 11_025, 11_127, 22_050, 48_000, 192_000, 768_000])
def test_every_rate_starts_a_turn(rate, talk, conversation_truth):
    start, _ = conversation_truth[0]
    samples = at_rate(talk[: round(16_000 * (start + 1))], rate)
    states = states_of(StapesVADAnalyzer(), cut(samples, rate), rate)
    assert start < states.index(VADState.SPEAKING) / 50 < start + 0.7


def test_min_volume_is_pipecats_loudness(talk, conversation_truth):
    samples = talk[: round(16_000 * conversation_truth[0][1])] // 30
    loudest = max(
        calculate_audio_volume(samples[at:][:6400].tobytes(), 16_000)
        for at in range(0, len(samples) - 6400, 512)
    )
    for change, heard in ((-0.02, True), (0.02, False)):
        analyzer = StapesVADAnalyzer(params=VADParams(min_volume=loudest + change, start_secs=0.1))
        assert (VADState.SPEAKING in states_of(analyzer, cut(samples, 16_000))) == heard


def test_a_turn_that_one_buffer_holds_is_told_of(talk, conversation_truth):
    whole = talk[: round(16_000 * (conversation_truth[0][1] + 0.8))].tobytes()
    assert states_of(StapesVADAnalyzer(), [whole, b""]) == [VADState.SPEAKING, VADState.QUIET]


def test_noise_starts_no_turn(clips):
    noise = np.concatenate([*clips("noise/machine*"), *clips("noise/typing*")])
    assert turns_in_pipeline(StapesVADAnalyzer(), noise, 16_000) == []


def test_pipecats_parameters_apply(talk, conversation_truth):
    patient = StapesVADAnalyzer(params=VADParams(stop_secs=4))
    [(_, end)] = turns_in_pipeline(patient, np.pad(talk, (0, 64_000)), 16_000)
    assert end == pytest.approx(conversation_truth[-1][1] + 4, abs=0.4)


def test_parameters_change_in_a_running_pipeline(talk):
    analyzer, params = StapesVADAnalyzer(), VADParams(start_secs=0.5)
    turns_in_pipeline(analyzer, talk[:1600], 16_000, [VADParamsUpdateFrame(params)])
    assert analyzer.params == params


@pytest.mark.parametrize(("start_secs", "heard"), [(0.5, True), (5, False)])
def test_new_parameters_reach_the_open_stream(start_secs, heard, talk):
    analyzer = StapesVADAnalyzer()
    analyzer.set_sample_rate(16_000)
    analyzer.set_params(VADParams(start_secs=start_secs))
    state = asyncio.run(analyzer.analyze_audio(talk[:48_000].tobytes()))
    assert (state == VADState.SPEAKING) == heard


def test_the_constructors_rate_wins():
    analyzer = StapesVADAnalyzer(sample_rate=8000)
    analyzer.set_sample_rate(16_000)
    assert (analyzer.sample_rate, analyzer.num_frames_required()) == (8000, 256)


def test_a_new_pipeline_starts_afresh(talk):
    analyzer, runs = StapesVADAnalyzer(), []
    for _ in range(2):
        analyzer.set_sample_rate(16_000)
        runs.append([analyzer.voice_confidence(w) for w in cut(talk[:48_000], 16_000, 0.032)])
    assert runs[0] == runs[1]
    assert 0 < min(runs[0]) < 0.1 < 0.9 < max(runs[0]) < 1


@pytest.mark.parametrize(("seconds", "inline"), [(0.04, True), (2, False)])
def test_only_a_long_buffer_leaves_the_event_loop(seconds, inline):
    threads = set()

    class Watched(StapesVADAnalyzer):
        def voice_confidence(self, buffer):
            threads.add(threading.current_thread())
            return super().voice_confidence(buffer)

    analyzer = Watched()
    analyzer.set_sample_rate(16_000)
    assert asyncio.run(analyzer.analyze_audio(bytes(round(32_000 * seconds)))) == VADState.QUIET
    assert [thread is threading.current_thread() for thread in threads] == [inline]


def test_mistakes_are_named():
    with pytest.raises(StapesError, match="neither a model file"):
        StapesVADAnalyzer(model="huge")
    with pytest.raises(StapesError, match="sample_rate must be"):
        StapesVADAnalyzer(sample_rate=16)
    with pytest.raises(StapesError, match="set_sample_rate"):
        StapesVADAnalyzer().voice_confidence(bytes(1024))
