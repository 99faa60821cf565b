"""What both voice agent adapters hear, and what they ignore."""

import asyncio
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from agent_audio import cut
from scipy.signal import oaconvolve

from stapes import StapesError, load_model
from stapes.compat import turns
from stapes.degradations import at_level, rounded
from stapes.segments import Event

RATE = 16_000


async def in_pipecat(samples, threshold=0.7, speech=0.2, silence=0.2, **ours):
    from pipecat.audio.vad.vad_analyzer import VADParams, VADState

    from stapes.compat.pipecat import StapesVADAnalyzer

    # Pipecat's own volume test would hide faint talk before we could.
    params = VADParams(confidence=threshold, start_secs=speech, stop_secs=silence, min_volume=0)
    analyzer, times = StapesVADAnalyzer(params=params, **ours), []
    analyzer.set_sample_rate(RATE)
    for count, window in enumerate(cut(samples, RATE, 0.032), 1):
        awaited = VADState.QUIET if len(times) % 2 else VADState.SPEAKING
        if await analyzer.analyze_audio(window) == awaited:
            times.append(count * 0.032)
    return times


async def in_livekit(samples, threshold=0.5, speech=0.05, silence=0.25, **ours):
    from livekit import rtc

    from stapes.compat.livekit import VAD

    stream = VAD(
        activation_threshold=threshold,
        min_speech_duration=speech,
        min_silence_duration=silence,
        **ours,
    ).stream()
    stream.push_frame(rtc.AudioFrame(samples.tobytes(), RATE, 1, len(samples)))
    stream.end_input()
    times = [event.timestamp async for event in stream if event.type != "inference_done"]
    await stream.aclose()
    return times


@pytest.fixture(params=["pipecat", "livekit.agents"])
def changes(request):
    """The times of the starts and ends, alternately, in parts that are played in turn."""
    pytest.importorskip(request.param)
    play = in_pipecat if request.param == "pipecat" else in_livekit

    def run(*parts, **settings):
        audio = np.concatenate([*parts, np.zeros(RATE)])
        dither = np.random.default_rng(0).normal(0, 0.4, len(audio))
        return np.array(asyncio.run(play(rounded(audio + dither), **settings)))

    return run


@pytest.fixture(scope="module")
def voices(clips):
    """A user's 4 s and a pause, and 10 s each of adults and of children across a room."""
    [room] = clips("rooms/office*")
    first, *adults = clips("speech/adult-*")
    found = {"user": np.pad(first[: 4 * RATE], (0, RATE))}
    for name, talk in (("adults", adults), ("children", clips("speech/child-*"))):
        joined = np.hstack([at_level(clip[: 3 * RATE], 0) for clip in talk])[: 10 * RATE]
        found[name] = oaconvolve(joined, room / 32768)[: len(joined)]
    return found


def starts_after_user(changes, voices, user_dbfs, others, dbfs, **settings):
    user = at_level(voices["user"], user_dbfs, slice(4 * RATE))
    starts = changes(user, at_level(voices[others], dbfs), **settings)[::2]
    assert starts[0] < 1.5
    return np.sum(starts > 5)


@pytest.mark.parametrize(("others", "dbfs"), [("adults", -76), ("children", -72)])
def test_an_echo_cancellers_residue_starts_no_turn(changes, voices, others, dbfs):
    residue = at_level(voices[others], dbfs)
    assert len(changes(residue, ignore_below_db=None)) > 0
    assert len(changes(residue)) == 0
    assert starts_after_user(changes, voices, -26, others, dbfs) == 0


@pytest.mark.parametrize(
    ("others", "user_dbfs"), [("adults", -26), ("adults", -16), ("children", -20)]
)
def test_a_television_35_db_under_the_user_starts_no_turn(changes, voices, others, user_dbfs):
    scene = changes, voices, user_dbfs, others, user_dbfs - 35
    assert starts_after_user(*scene, ignore_below_db=None) > 0
    assert starts_after_user(*scene, ignore_below_db=50) > 0
    assert starts_after_user(*scene) == 0


@pytest.mark.parametrize(
    ("others", "user_dbfs"), [("adults", -16), ("adults", -36), ("children", -26)]
)
def test_a_user_who_drops_by_15_db_is_heard(changes, voices, others, user_dbfs):
    assert starts_after_user(changes, voices, user_dbfs, others, user_dbfs - 15) > 0


@pytest.mark.parametrize("others", ["adults", "children"])
def test_a_faint_user_alone_is_heard(changes, voices, others):
    assert changes(at_level(voices[others], -55))[0] < 1.5


def test_single_words_start_a_turn_and_louder_noise_does_not(changes, clips):
    found = [len(changes(np.zeros(RATE), word)) for word in clips("words/*")]
    assert found.count(2) >= 9
    assert len(changes(np.zeros(RATE), at_level(clips("noise/machine*")[0], -20))) == 0


def test_more_evidence_delays_a_start_and_drops_a_word(changes, clips, voices):
    prompt, slow = (changes(voices["user"], min_evidence=each)[0] for each in (0, 2))
    assert prompt + 0.15 < slow < prompt + 1.5
    assert len(changes(np.zeros(RATE), clips("words/bed*")[0], min_evidence=30)) == 0


def test_the_hosts_parameters_keep_their_meaning(changes, conversation, conversation_truth):
    talk = np.pad(conversation[: round(RATE * (conversation_truth[0][1] + 0.5))], (0, RATE))
    usual = changes(talk, speech=0.32, silence=0.64)
    assert changes(talk, speech=0.64, silence=1.28) - usual == pytest.approx([0.32, 0.64], abs=0.1)
    assert len(changes(talk, speech=10)) == len(changes(talk, threshold=1)) == 0
    assert changes(talk, threshold=0.97)[0] > changes(talk, threshold=0.2)[0]


@pytest.mark.parametrize("settings", [{"ignore_below_db": -25}, {"min_evidence": "much"}], ids=str)
def test_a_bad_setting_is_named(changes, settings):
    with pytest.raises(StapesError, match=next(iter(settings))):
        changes(**settings)


def test_a_window_model_runs_without_the_margin(changes, conversation):
    assert len(changes(conversation[:96_000], model="kilo-2k")) > 0
    with pytest.raises(StapesError, match="streaming model"):
        changes(model="kilo-2k", ignore_below_db=30)


@pytest.mark.parametrize(
    ("loud_windows", "expected"), [(range(99), [40, 41]), (range(22, 26), [40, 41]), (range(5), [])]
)
def test_a_word_that_is_announced_after_its_end_is_still_a_turn(
    loud_windows, expected, monkeypatch
):
    """It fills windows 20 to 28, and the segmenter tells of it in window 40."""
    late = [Event("start", 20 * 0.032), Event("end", 29 * 0.032)]
    monkeypatch.setattr(turns.Stream, "push", lambda _, chunk: late if window == 40 else [])
    hearing, rules = turns.Hearing(load_model(), None, None), turns.Rules(0.5, 0.35, 0.05, 0.25)
    finder, changed = turns.Turns(hearing, RATE, rules, lambda: window in loud_windows), []
    for window in range(60):
        finder.score(bytes(1024))
        if finder.judge(0.9 * (20 <= window < 29)):
            changed.append(window)
    assert changed == expected


@pytest.mark.parametrize("host", ["pipecat", "livekit"])
def test_a_missing_host_is_an_import_error_that_names_the_extra(host, monkeypatch):
    for name in [host, *sys.modules]:
        if name.startswith(f"stapes.compat.{host}"):
            monkeypatch.delitem(sys.modules, name)
        elif name.split(".")[0] == host:
            monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{host}\]"'):
        importlib.import_module(f"stapes.compat.{host}")


def test_the_benchmark_counts_each_kind_of_outcome(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.voice_agents.calls import Call, CallSet
    from benchmarks.voice_agents.outcomes import Judge, on_one_clock

    silence = np.zeros(160_000, np.int16)
    calls = [Call(silence, [(1, 2), (4, 7)]), Call(silence, [(1, 2), (8, 9.5)]), Call(silence, [])]
    times = [[1.1, 2.3, 4.2, 5, 5.5, 7.4], [4, 5, 8.3], []]

    def judged(kind):
        own = CallSet("made", kind, calls)
        return Judge(own)(on_one_clock(times, own))

    speech = judged("speech")
    assert (speech.missed, speech.split, speech.stray) == (1, 1, 1)
    assert (speech.start_ms, speech.end_ms) == pytest.approx((200, 350))
    assert (judged("words").words, judged("sounds").false) == (2, 5)
