"""Hours of audio, shared models, threads and processes."""

import dataclasses
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from audio_files import peak_kilobytes, write_wav

import stapes
from stapes.scoring import Scorer
from stapes.segments import to_segments

TEN_SECONDS = 313 * 512


@pytest.mark.parametrize("history", ["silence", "noise", "loud speech"])
def test_the_state_forgets(conversation, clips, history):
    rng = np.random.default_rng(0)
    minute = {
        "silence": np.zeros(1),
        "noise": rng.normal(0, 3_000, 6 * TEN_SECONDS),
        "loud speech": np.concatenate(clips("speech/adult-*")) * 2.0,
    }[history]
    minute = np.resize(minute, 6 * TEN_SECONDS).clip(-32768, 32767).astype(np.int16)
    after_an_hour, after_ten_seconds = Scorer(sample_rate=16_000), Scorer(sample_rate=16_000)
    for _ in range(60):
        after_an_hour.push(minute)
    after_ten_seconds.push(minute[-TEN_SECONDS:])
    difference = after_an_hour.push(conversation) - after_ten_seconds.push(conversation)
    assert np.abs(difference).max() <= 0.02


@pytest.mark.parametrize("boundary", [1 << 31, 1 << 32])
def test_times_pass_32_bit_sample_counts(conversation, boundary):
    """tests/engine does the same in C under UBSan."""
    offset = (boundary - 32_000) / 16_000
    stream = stapes.Stream(sample_rate=16_000)
    stream.drop(offset)
    found = np.array(to_segments(stream.push(conversation) + stream.flush()))
    np.testing.assert_allclose(found - offset, stapes.detect(conversation, 16_000), atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("command", ["detect", "trim", "split"])
def test_memory_does_not_grow_with_the_file(tmp_path, conversation, command):
    peaks = []
    for repeats in (8, 60):
        path = write_wav(tmp_path / f"{repeats}.wav", np.tile(conversation, repeats))
        output = tmp_path / f"{repeats}-out.{'csv' if command == 'detect' else 'wav'}"
        peaks.append(peak_kilobytes(command, path, "-o", output))
    assert peaks[1] < 1.1 * peaks[0]


def test_threaded_streams_on_one_model_equal_solo_runs(conversation):
    model = stapes.load_model()

    def run(shift):
        scorer = Scorer(model, sample_rate=16_000)
        chunks = np.array_split(np.roll(conversation, shift), 50)
        return np.concatenate([scorer.push(chunk) for chunk in chunks])

    shifts = range(0, 80_000, 9_999)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(run, shifts)), list(map(run, shifts)))


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_the_gil_is_released_and_one_stream_refuses_a_second_thread(conversation, rate):
    stream = stapes.Stream(sample_rate=rate)
    worker = threading.Thread(target=stream.push, args=[np.tile(conversation, 40)])
    worker.start()
    with pytest.raises(RuntimeError, match="two threads"):
        while worker.is_alive():
            stream.push(b"")
    worker.join()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_streams_that_resample_start_no_threads(conversation):
    before = len(list(Path("/proc/self/task").iterdir()))
    streams = [stapes.Stream(sample_rate=48_000) for _ in range(20)]
    for stream in streams:
        stream.push(conversation[:999])
    assert len(list(Path("/proc/self/task").iterdir())) <= before


def test_models_are_immutable_and_cross_processes(conversation):
    model = stapes.load_model()
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.data = b""
    assert pickle.loads(pickle.dumps(model)) == model
    detect = partial(stapes.detect, sample_rate=16_000, model=model)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(detect, conversation).result() == detect(conversation)


def test_arrays_at_16_khz_load_no_heavy_library():
    code = (
        "import sys, numpy, stapes; stapes.detect(numpy.zeros(9999), 16000);"
        "print({'av', 'rich', 'typer', 'torch', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
