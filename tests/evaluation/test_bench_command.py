import json

import numpy as np
import pytest
from random_models import random_streaming_model
from tools import need_program

import stapes
from stapes.audio.reading import AudioReader
from stapes.evaluation.speed import timing as speed
from stapes.evaluation.speed.long_files import write_long_mp3, write_long_wav
from stapes.model_file import encode


@pytest.fixture
def bench(run_cli, tmp_path):
    (tmp_path / "mine").write_bytes(encode(random_streaming_model(1)))
    quick = ("--model", tmp_path / "mine", "--seconds", 1, "--repeats", 1, "--file-minutes", 0.01)
    return lambda *more: run_cli("bench", *quick, *more)


def test_bench_states_its_conditions_and_keeps_the_measures_apart(bench):
    done = bench("--no-startup")
    assert done.code == 0, done.err
    for words in ("Throughput", "Latency", "p99", "CPU:", "Threads: 1", "Warm-up", "Repeats: 1"):
        assert words in " ".join(done.out.split())


def test_json_holds_every_figure(bench, conversation_path):
    report = json.loads(
        bench("--peer", "none", "--no-inputs", "--audio", conversation_path, "--json").out
    )
    (ours,), (startup,) = report["detectors"], report["startup"]
    assert (ours["call_samples"], report["audio_seconds"]) == (512, 1)
    assert ours["name"] == startup["name"]
    assert 0 < ours["latency_p50_us"] <= ours["latency_p95_us"] <= ours["latency_p99_us"]


def test_each_input_is_set_against_its_yardstick(bench):
    for module in ("livekit.local_inference", "webrtcvad", "earshot", "soundfile"):
        pytest.importorskip(module)
    need_program("ffmpeg")
    report = json.loads(bench("--no-startup", "--json").out)
    yardsticks = [each["yardstick"].split()[0] for each in report["inputs"]]
    assert yardsticks == [
        *["Stream"] * 4,
        "livekit",
        "webrtcvad",
        "earshot",
        "soundfile,",
        *["ffmpeg"] * 2,
    ]
    speeds = [each["times_real_time"] for each in report["inputs"]]
    assert speeds[4] == min(speeds[:4])
    state = stapes.load_model().state_bytes
    assert len(report["stream_memory"]) == 5
    assert all(state / 2 < each["bytes"] < 10 * state for each in report["stream_memory"])


@pytest.mark.parametrize("write", [write_long_wav, write_long_mp3])
def test_a_long_file_is_as_long_as_it_is_counted(write, tmp_path):
    seconds = write(tmp_path / "long", speed.synthetic_audio(1), 3.5)
    with AudioReader(tmp_path / "long") as reader:
        assert (reader.sample_rate, reader.channels) == (44_100, 2)
        assert 3.5 <= seconds == pytest.approx(sum(map(len, reader.blocks())) / 44_100, abs=0.03)


def test_figures_follow_the_clock_and_leave_out_the_warm_up(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(speed.time, "process_time", lambda: now[0])
    monkeypatch.setattr(speed.time, "perf_counter_ns", lambda: now[0] * 1e9)
    whole_costs = iter([9.0, 0.25])

    def spend(seconds):
        now[0] += seconds

    fake = speed.Contestant(
        "fake", None, 8000, lambda _: spend(next(whole_costs)), lambda: lambda _: spend(0.25)
    )
    (found,) = speed.measure_speeds([fake], np.zeros(32_000, np.int16), repeats=1)
    assert (found.whole_times_real_time, found.streaming_times_real_time) == (8, 2)
    assert found.latency_p99_us == 250_000
