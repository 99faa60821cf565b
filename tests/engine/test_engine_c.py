"""The C engine against the NumPy reference, on every kernel set, under sanitizers."""

import platform
import re
import sys
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import reference_frontend
import reference_network
from c_programs import RUNTIME, SANITIZERS, WARNINGS, build, call
from random_models import random_frugal_model, random_streaming_model, random_window_model
from tools import need_compiler, need_program

from stapes.model_file import encode
from stapes.model_file.layers import IntegerModel, Layer

PORTABLE, AVX2, NEON = range(3)


def rounding_model():
    """Halves and quarters of one feature, so that ties of both signs reach the output."""
    front = random_streaming_model(0).frontend
    picked = np.eye(1, front.features, 5, np.int8).repeat(6, axis=0)
    multipliers, shifts = np.uint8([128, 128, 128, 64, 255, 255]), np.uint8([0, 1, 2, 1, 3, 30])
    first = Layer("pointwise", picked, np.zeros(6, np.int32), multipliers, shifts)
    last = Layer("pointwise", np.int8([[2, -2] * 3]), np.int32([0]), np.uint8([128]), np.uint8([0]))
    return IntegerModel(front, (first, last), 1)


def saturating_model():
    """The largest weights, on inputs that sit at both ends of int8."""
    model = random_streaming_model(4, channels=20, dilations=(1, 3))
    layers = [
        replace(
            layer,
            weights=np.where(layer.weights < 0, -127, 127).astype(np.int8),
            shift=layer.shift - np.uint8(0 if layer is model.layers[-1] else 4),
        )
        for layer in model.layers
    ]
    return replace(model, layers=tuple(layers))


MODELS = {
    "tiny": random_frugal_model(0),
    "settled": random_streaming_model(5, 44, (1, 30), settled_steps=16, second_look_steps=32),
    "centred": replace(random_streaming_model(6, 28, dilations=(1,), taps=3), causal=False),
    "wide": random_streaming_model(1, channels=61, dilations=(1, 5), taps=3, bands=40),
    "int4": random_streaming_model(2, channels=23, bits=4, taps=5, bands=7),
    "narrow": random_streaming_model(3, channels=3, taps=1, dilations=(1,), bands=4),
    "rounding": rounding_model(),
    "saturating": saturating_model(),
    "window": random_window_model(0, wide=34, narrow=17),
    "window-int4-360": random_window_model(1, bits=4, context_samples=5760),
    "window-short": random_window_model(2, context_samples=640, step_samples=1001),
}


@pytest.fixture(scope="module")
def audio(conversation):
    """Speech at three levels, and the signals most likely to overflow something."""
    rng = np.random.default_rng(0)
    speech, n = conversation[16_000:32_000], np.arange(6400)
    squares = [np.where(n // half % 2, 32767, -32768) for half in (1, 2, 3, 40, 256)]
    tones = [32767 * np.sin(2 * np.pi * hz * n / 16_000) for hz in (50, 1000, 4000, 7750)]
    parts = [
        speech,
        speech / 200,
        (speech * 40.0).clip(-32768, 32767),
        np.zeros(9600),
        *squares,
        np.full(9600, -32768),
        *tones,
        32767 * (n % 1500 == 0),
        rng.integers(-1, 2, 6400) * (n % 700 < 5),
        rng.choice([-32768, 32767], 6400),
        16_340 + rng.normal(0, 14, 6400),  # faint, in steps of which some count as loud
        np.where(n % 768 == 255, -32768, 16_383),
        np.where(n % 768 == 0, -32768, 16_383),
    ]
    return np.concatenate(parts).astype(np.int16)


@pytest.fixture(scope="module", params=MODELS)
def case(request, audio, tmp_path_factory):
    """A folder with a model and the audio, and the reference's features and both outputs."""
    model, folder = MODELS[request.param], tmp_path_factory.mktemp("case")
    (folder / "model").write_bytes(encode(model))
    audio.tofile(folder / "audio")
    features = reference_frontend.features(model.frontend, audio)
    probabilities = reference_network.both_probabilities(model, features)
    assert len(set(probabilities[1])) > 2
    return folder, features, probabilities


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sanitized"), "gcc", SANITIZERS, "run", "checks")


@pytest.fixture(scope="module")
def aarch64(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    return build(folder, "aarch64-linux-gnu-gcc", ["-O2", "-static"], "run")


def kernels_that_match(case, *command):
    folder, features, probabilities = case
    output = call(*command, "model", "audio", "features", "live", "settled", folder=folder)
    found = np.fromfile(folder / "features", np.int8).reshape(features.shape)
    np.testing.assert_array_equal(found, features)
    for name, expected in zip(["live", "settled"], probabilities, strict=True):
        np.testing.assert_array_equal(np.fromfile(folder / name, np.uint16), expected)
    return int(output)


def test_portable_kernels_match_the_reference(case, sanitized):
    assert kernels_that_match(case, sanitized / "run", "portable") == PORTABLE


def test_avx2_kernels_match_the_reference(case, sanitized):
    if platform.system() != "Linux" or "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2, and Linux to say so")
    assert kernels_that_match(case, sanitized / "run", "best") == AVX2


def test_neon_kernels_match_the_reference(case, aarch64):
    assert kernels_that_match(case, "qemu-aarch64", aarch64 / "run", "best") == NEON


@pytest.mark.parametrize("board", ["m0", "m4"])
def test_cortex_m_assembly_matches_the_host_on_extreme_audio(board, audio, tmp_path):
    need_program("qemu-system-arm")
    need_compiler("arm-none-eabi-gcc", "--specs=nano.specs", "-c")
    model = random_window_model(3, wide=19, narrow=6) if board == "m4" else MODELS["int4"]
    (tmp_path / "model.stapes").write_bytes(encode(model))
    with wave.open(str(tmp_path / "audio.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(audio.tobytes())
    measure = [sys.executable, RUNTIME.parent / "firmware" / "measure.py", "--json", "-b", board]
    report = call(*measure, "-m", "model.stapes", "--audio", "audio.wav", folder=tmp_path)
    assert '"bit_exact": true' in report


@pytest.mark.parametrize(
    "model",
    [
        random_frugal_model(0, second_look_steps=16, second_look_weight=3, min_evidence=0.01),
        random_streaming_model(0),
        random_window_model(0),
    ],
    ids=["frugal", "streaming", "window"],
)
def test_statuses_counters_gaps_and_settings(model, sanitized, conversation, tmp_path):
    (tmp_path / "model").write_bytes(encode(model))
    conversation[:80_007].tofile(tmp_path / "audio")
    call(sanitized / "checks", "model", "audio", folder=tmp_path)


def test_engine_has_no_heap_floats_or_mutable_globals(tmp_path):
    need_compiler("arm-none-eabi-gcc", "-c")
    sources = sorted(RUNTIME.glob("src/*.c"))
    flags = [*WARNINGS, "-Os", "-mcpu=cortex-m0plus", "-mthumb", "-nostdlib", "-r"]
    call("arm-none-eabi-gcc", *flags, *sources, "-o", tmp_path / "engine.o")
    symbols = re.findall(r"(\w) (\S+)$", call("arm-none-eabi-nm", tmp_path / "engine.o"), re.M)
    assert {kind.upper() for kind, _ in symbols} == {"T", "R", "U"}
    allowed = r"mem(cpy|set)|__aeabi_(u?idiv(mod)?|lmul)|__gnu_thumb1_case_\w+"
    assert [name for kind, name in symbols if kind == "U" and not re.fullmatch(allowed, name)] == []
    assert all(name.startswith("stapes_") for kind, name in symbols if kind in "TR")


def test_header_compiles_as_cplusplus():
    call("g++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", RUNTIME / "include" / "stapes.h")
