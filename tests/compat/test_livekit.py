"""The detector in real LiveKit streams and an AgentSession, offline."""

import asyncio
import inspect
from dataclasses import asdict
from itertools import chain, repeat

import numpy as np
import pytest

pytest.importorskip("livekit.agents")

from agent_audio import at_rate, check_turns, cut
from livekit import rtc
from livekit.agents import NOT_GIVEN, Agent, AgentSession, inference, llm, stt
from livekit.agents.vad import VADEventType
from livekit.agents.voice.io import AudioInput

from stapes import StapesError
from stapes.compat import turns
from stapes.compat.livekit import VAD

START, WINDOW, END = VADEventType


def frames_of(samples, rate, seconds=0.02):
    channels = samples.size // len(samples)
    parts = cut(samples, rate, seconds)
    return [rtc.AudioFrame(part, rate, channels, len(part) // 2 // channels) for part in parts]


def events_of(vad, items):
    """Each item is a frame or "flush"."""

    async def run():
        stream = vad.stream()
        for item in items:
            stream.flush() if item == "flush" else stream.push_frame(item)
        stream.end_input()
        try:
            return [event async for event in stream]
        finally:
            await stream.aclose()

    return asyncio.run(run())


def turns_of(events):
    times = ([event.timestamp for event in events if event.type == kind] for kind in (START, END))
    return list(zip(*times, strict=True))


def audio_of(event):
    return b"".join(frame.data.tobytes() for frame in event.frames)


def described(events):
    """All that does not depend on the wall clock."""
    return [vars(event) | {"frames": audio_of(event), "inference_duration": 0} for event in events]


@pytest.fixture(scope="module")
def talk(conversation):
    return np.pad(conversation, (0, 16_000))


@pytest.mark.parametrize(
    ("model", "rate"), [(None, 8000), (None, 24_000), (None, 44_100), ("tiny", 48_000)]
)
def test_a_stream_hears_each_utterance(model, rate, talk, conversation_truth):
    samples = at_rate(talk, rate)
    events = events_of(VAD(model=model, ignore_below_db=None), frames_of(samples, rate))
    check_turns(turns_of(events), conversation_truth)

    windows = [event for event in events if event.type == WINDOW]
    heard = b"".join(map(audio_of, windows))
    assert heard == samples[: windows[-1].samples_index * rate // 16_000].tobytes()
    assert len(samples) - len(heard) // 2 < 0.052 * rate
    for event in events:
        assert event.frames[0].sample_rate == rate
        assert heard[: 2 * (event.samples_index * rate // 16_000)].endswith(audio_of(event))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_speech_duration": 0.2, "min_silence_duration": 0.55, "activation_threshold": 0.7},
        {"min_speech_duration": 0, "min_silence_duration": 0, "deactivation_threshold": 0.1},
        {"max_buffered_speech": 0.4, "prefix_padding_duration": 0.1},
        {"prefix_padding_duration": 0},
    ],
    ids=str,
)
def test_with_evidence_enough_the_same_scores_give_livekits_own_events(options, monkeypatch):
    rng = np.random.default_rng(0)
    scores = np.repeat(rng.random(90), rng.integers(1, 14, 90)).tolist()
    frames = frames_of(rng.integers(-999, 999, 512 * len(scores), np.int16), 16_000)
    items = [*frames[:333], "flush", *frames[333:]]
    ours, theirs = iter(scores), iter(scores)

    class Scripted:
        def predict(self, window):
            return next(theirs)

        def reset(self):
            pass

    monkeypatch.setattr(inference.vad, "_NativeVAD", Scripted)
    monkeypatch.setattr(turns.Turns, "score", lambda self, window: next(ours))
    monkeypatch.setattr(turns.Stream, "speaking", True)
    expected = described(events_of(inference.VAD(**options), items))
    found = described(events_of(VAD(**options), items))
    assert sum(event["type"] == END for event in expected) > 3
    for event, wanted in zip(found, expected, strict=True):
        times = {key: pytest.approx(value) for key, value in wanted.items() if type(value) is float}
        assert event == wanted | times


@pytest.mark.parametrize(
    "options", [{}, {"min_evidence": 2}, {"prefix_padding_duration": 0}], ids=str
)
def test_a_late_start_still_carries_its_speech_and_prefix(options, talk, conversation_truth):
    events = events_of(VAD(**options), frames_of(talk, 16_000))
    starts = [event for event in events if event.type == START]
    prefix = options.get("prefix_padding_duration", 0.5)
    for onset, _ in conversation_truth:
        event = next(event for event in starts if event.timestamp > onset - 0.1)
        assert event.timestamp - event.speech_duration == pytest.approx(onset, abs=0.2)
        seconds = min(event.timestamp, prefix + event.speech_duration)
        assert event.frames[0].duration == pytest.approx(seconds)


def test_the_options_and_defaults_are_livekits():
    ours, theirs = VAD(model="silero"), inference.VAD(model="silero")
    names = [*inspect.signature(inference.VAD).parameters, "ignore_below_db", "min_evidence"]
    assert list(inspect.signature(VAD).parameters) == names
    assert asdict(ours._options) == asdict(theirs._opts)
    assert ours.capabilities == theirs.capabilities
    assert (ours.model, ours.provider, ours.min_silence_duration) == ("base", "stapes", 0.25)


def test_load_has_the_plugins_defaults():
    plugin = pytest.importorskip("livekit.plugins.silero")
    theirs = asdict(plugin.VAD.load(sample_rate=8000)._opts)
    assert asdict(VAD.load(sample_rate=8000)._options) | {"sample_rate": 8000} == theirs


def test_a_flush_forgets_everything_and_ends_no_turn(talk, conversation_truth):
    start, end = conversation_truth[0]
    frames = frames_of(at_rate(talk[: round(8000 * (start + end))], 24_000), 24_000)
    once = events_of(VAD(), frames)
    assert once[-1].speaking
    assert described(events_of(VAD(), [*frames, "flush", *frames])) == 2 * described(once)


def test_frame_sizes_and_channels_change_nothing(talk):
    samples = at_rate(talk[:64_000], 24_000)
    expected = described(events_of(VAD(), frames_of(samples, 24_000)))
    for other in (frames_of(samples, 24_000, 4), frames_of(np.c_[samples, samples], 24_000, 0.01)):
        assert described(events_of(VAD(), other)) == expected


def test_a_frame_at_another_rate_is_skipped(talk, caplog):
    frames = frames_of(talk[:16_000], 16_000)
    mixed = [frames[0], *frames_of(talk[:160], 8000), *frames[1:]]
    assert described(events_of(VAD(), mixed)) == described(events_of(VAD(), frames))
    assert "at 8000 Hz" in caplog.text


def test_options_change_in_an_open_stream_while_it_works_through_a_backlog(talk):
    async def run():
        vad, kinds = VAD(), []
        stream = vad.stream()
        stream.push_frame(rtc.AudioFrame(talk.tobytes(), 16_000, 1, len(talk)))
        stream.end_input()
        async for event in stream:
            if not kinds:
                vad.update_options(min_silence_duration=60, activation_threshold=NOT_GIVEN)
            kinds.append(event.type)
        await stream.aclose()
        assert vad.min_silence_duration == 60
        return kinds

    kinds = asyncio.run(run())
    assert (kinds.count(START), kinds.count(END)) == (1, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"activation_threshold": 50},
        {"deactivation_threshold": 0},
        {"min_silence_duration": -1},
        {"max_buffered_speech": float("nan")},
        {"prefix_padding_duration": None},
    ],
    ids=str,
)
def test_a_bad_option_is_named_and_changes_nothing(options):
    [name] = options
    with pytest.raises(StapesError, match=name):
        VAD(**options)
    vad = VAD()
    with pytest.raises(StapesError, match=name):
        vad.update_options(**options)
    assert vad._options == VAD()._options


def test_an_impossible_rate_reaches_the_reader():
    with pytest.raises(StapesError, match="sample_rate must be"):
        events_of(VAD(), [rtc.AudioFrame(bytes(64), 16, 1, 32)])


class Microphone(AudioInput):
    """Plays the frames at ten times their speed, then silence."""

    def __init__(self, frames):
        super().__init__(label="microphone")
        self.frames = chain(frames, repeat(rtc.AudioFrame.create(24_000, 1, 480)))

    async def __anext__(self):
        await asyncio.sleep(0.002)
        return next(self.frames)


class Recogniser(stt.STT):
    """Cannot stream, so it is given only the audio that the detector cuts out."""

    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self.seconds = 0

    async def _recognize_impl(self, buffer, **options):
        self.seconds += rtc.combine_audio_frames(buffer).duration
        heard = [stt.SpeechData(language="en", text="hello")]
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=heard)


class Echo(llm.LLM):
    def chat(self, *, chat_ctx, tools, conn_options, **options):
        return EchoStream(self, chat_ctx=chat_ctx, tools=tools, conn_options=conn_options)


class EchoStream(llm.LLMStream):
    async def _run(self):
        text = f"You said {self.chat_ctx.items[-1].text_content}"
        delta = llm.ChoiceDelta(role="assistant", content=text)
        self._event_ch.send_nowait(llm.ChatChunk(id="reply", delta=delta))


def test_an_agent_session_hears_a_turn_and_answers(talk, conversation_truth):
    start, end = conversation_truth[0]
    frames = frames_of(at_rate(talk[: round(16_000 * (end + 0.2))], 24_000), 24_000)
    recogniser, vad, states, metrics = Recogniser(), VAD(min_silence_duration=0.6), [], []
    vad.on("metrics_collected", metrics.append)

    async def converse():
        handling = {"turn_detection": "vad", "interruption": {"mode": "vad"}}
        session = AgentSession(vad=vad, stt=recogniser, llm=Echo(), turn_handling=handling)
        session.input.audio = Microphone(frames)
        items = asyncio.Queue()
        session.on("user_state_changed", lambda event: states.append(event.new_state))
        session.on("conversation_item_added", lambda event: items.put_nowait(event.item))
        async with session, asyncio.timeout(60):
            await session.start(Agent(instructions="Repeat what you hear."), record=False)
            while getattr(item := await items.get(), "role", None) != "assistant":
                pass
        return item.text_content

    assert asyncio.run(converse()) == "You said hello"
    assert states[:2] == ["speaking", "listening"]
    assert recogniser.seconds == pytest.approx(min(start, 0.5) + end - start + 0.6, abs=0.4)
    assert (metrics[0].metadata.model_provider, metrics[0].inference_count) == ("stapes", 32)
