"""The scores that both voice agent adapters give their hosts."""

import hashlib
import importlib
import json
import math
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from agent_audio import at_rate, cut
from random_models import random_frugal_model, random_streaming_model, random_window_model

from stapes import load_model
from stapes.compat import confidence
from stapes.compat.confidence import Confidence, ScoreMapping, WindowScorer, stored_mapping
from stapes.model import Model
from stapes.model_file import encode
from stapes.scoring import Scorer

MODELS = {
    "16 ms": lambda: random_streaming_model(1, settled_steps=4),
    "32 ms": lambda: random_frugal_model(2),
    "200 ms": lambda: random_window_model(3),
}


@pytest.mark.parametrize("rate", [8000, 16_000, 24_000])
@pytest.mark.parametrize("step", MODELS)
def test_each_window_tells_of_the_highest_live_step_that_ends_in_it(step, rate, conversation):
    model = Model("mine", encode(MODELS[step]()))
    samples = at_rate(conversation[16_000:48_000], rate)
    windows = cut(samples, rate, 0.032)
    lead_in = 0 if rate == 16_000 else rate // 250
    live = Scorer(model, sample_rate=rate).push(np.pad(samples, (lead_in, 0), "edge"))
    live, ends = np.r_[0, live], np.arange(len(windows) + 1) * 512 // model.step_samples
    expected = [max(live[a + 1 : b + 1], default=live[a]) for a, b in pairwise(ends)]

    odds = np.exp(list(map(WindowScorer(model, rate).push, windows)))
    assert np.ptp(expected) > 0.01
    assert odds / (1 + odds) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("given", "last"),
    [
        ([-8, 6, 7, -9, -9, 5], [-7.5, 6.5, 7.5, 5.5, 4.5, 5.5]),
        ([-8, 6, -8], [6.5, -7.5]),
        ([-8] * 300 + [3], [3.5]),
        ([-1] * 300 + [3], [2]),
        ([-1] * 300 + [3] * 300, [3.5]),
        ([-8] * 300 + [-1] * 8 + [3], [3.5]),
    ],
    ids=[
        "falls slowly",
        "a blip is not held",
        "after quiet",
        "after doubt",
        "speech clears doubt",
        "a faint start costs nothing",
    ],
)
def test_the_mapping(given, last, monkeypatch):
    monkeypatch.setattr(WindowScorer, "push", lambda self, log_odds: log_odds)
    monkeypatch.setattr(confidence, "stored_mapping", lambda *_: ScoreMapping(1, 0.5, 0.5))
    scores = list(map(Confidence("pipecat", load_model(), 16_000).push, given))[-len(last) :]
    assert [math.log(p / (1 - p)) for p in scores] == pytest.approx(last, abs=1e-3)


def test_a_head_start_lifts_only_the_first_hints_of_a_sound(monkeypatch):
    monkeypatch.setattr(WindowScorer, "push", lambda self, log_odds: log_odds)
    monkeypatch.setattr(confidence, "stored_mapping", lambda *_: ScoreMapping(9, 0, 0))
    mapper = Confidence("pipecat", load_model(), 16_000)
    scores = [mapper.push(level, head_start=2) for level in (-2, 0, 0, 0, 0, -2, 0)]
    assert [math.log(p / (1 - p)) for p in scores] == pytest.approx([-2, 3, 3, 0, 0, -2, 3])


@pytest.mark.parametrize("name", ["base", "tiny", "nano"])
def test_the_mappings_were_chosen_for_the_shipped_models(name):
    stored = json.loads(confidence.MAPPINGS_FILE.read_text())[name]["model_sha256"]
    assert stored == hashlib.sha256(load_model(name).data).hexdigest(), "run choose_mappings.py"


@pytest.mark.parametrize("host", ["pipecat", "livekit"])
def test_a_users_model_takes_the_default_mapping(host):
    assert stored_mapping(host, "mine") == stored_mapping(host, "base")


@pytest.mark.parametrize("host", ["pipecat", "livekit"])
def test_a_missing_host_is_an_import_error_that_names_the_extra(host, monkeypatch):
    for name in [host, *sys.modules]:
        if name.startswith(f"stapes.compat.{host}"):
            monkeypatch.delitem(sys.modules, name)
        elif name.split(".")[0] == host:
            monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{host}\]"'):
        importlib.import_module(f"stapes.compat.{host}")


def test_mappings_are_rehearsed_by_the_real_hosts_rules(conversation, clips, monkeypatch):
    pytest.importorskip("pipecat")
    pytest.importorskip("livekit.agents")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "voice_agents")
    import hosts
    import rehearsal
    from calls import Call, CallSet

    recordings = [conversation, *clips("words/bed-*")]
    calls = CallSet("mixed", "speech", [Call(np.pad(x, (0, 16_000)), []) for x in recordings])
    for framework in hosts.FRAMEWORKS:
        fall, caution, shift = stored_mapping(framework.name, "base")
        level = rehearsal.levels(
            framework.name, rehearsal.log_odds(load_model(), calls, 8000), fall, caution
        )
        if framework.name == "pipecat":
            level[~rehearsal.loud_enough(calls, 8000)] = -np.inf
        [rehearsed] = rehearsal.rehearse(framework.name, level, [shift])
        assert len(rehearsed) > 6
        np.testing.assert_allclose(rehearsed, hosts.announced(framework, "base", calls, 8000))


def test_the_benchmark_counts_each_kind_of_outcome(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "voice_agents")
    from calls import Call, CallSet
    from outcomes import Judge, on_one_clock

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
