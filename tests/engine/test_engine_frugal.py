"""The frugal frontend against the NumPy reference, on every kernel set and at both of its rates."""

import platform
from pathlib import Path

import numpy as np
import pytest
import reference_frontend
from c_programs import RUNTIME, SANITIZERS, WARNINGS, call
from tools import need_compiler, need_program

from stapes.model_file.features import engine_features
from stapes.model_file.layers import Frontend

PORTABLE, AVX2, NEON = range(3)
CASES = [(18, 16_000), (10, 16_000), (4, 16_000), (40, 16_000), (18, 8000)]


def program(folder, compiler, flags, *extra):
    """`runtime/tests/frugal.c`, with only the frontends' sources."""
    need_compiler(compiler, *flags)
    parts = (
        "frontend",
        "frugal",
        "streaming",
        "window",
        "cues",
        "spectrum",
        "fft",
        "cpu",
        "neon_t",
    )
    sources = {path for part in parts for path in RUNTIME.glob(f"src/*{part}*.c")}
    main = RUNTIME / "tests" / "frugal.c"
    call(compiler, *WARNINGS, *flags, *extra, main, *sorted(sources), "-o", folder / "frugal")
    return folder / "frugal"


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return program(tmp_path_factory.mktemp("sanitized"), "gcc", SANITIZERS)


@pytest.fixture(scope="module")
def aarch64(tmp_path_factory):
    return program(tmp_path_factory.mktemp("aarch64"), "aarch64-linux-gnu-gcc", ["-O1", "-static"])


@pytest.fixture(scope="module")
def audio(conversation):
    """Speech at three levels, and what pushes each filter, sum and limit furthest."""
    rng = np.random.default_rng(0)
    speech, n = conversation[16_000:32_000], np.arange(2048)
    signs = [[-1, 1, 1, 1, 1, 1], [-1, 1, 1, -1, 1, 1], [1, -1], [1, 1, -1, -1], [1] * 9 + [-1] * 9]
    parts = [
        speech + 900,
        speech / 200,
        speech * 40.0,
        np.zeros(2048),
        *(side * 32768 * np.resize(pattern, 2048) for pattern in signs for side in (1, -1)),
        *(32767 * np.sin(2 * np.pi * hz * n / 16_000) for hz in (50, 1000, 2000, 3990, 7750)),
        np.full(2048, -32768),
        rng.choice([-32768, 32767], 4096),
        rng.choice([-16_384, 16_383], 4096),
        *(level + rng.normal(0, 14, 8192) for level in (16_355, -16_355)),  # some steps are loud
        *(np.where(n == 1012 + at, -32768, 16_383) for at in range(16)),  # near a step's end
        rng.integers(-1, 2, 2048) * (n % 700 < 5),
    ]
    return np.concatenate(parts).clip(-32768, 32767).astype(np.int16)


def run(command, bands, rate, samples, folder):
    """The number of the kernels that ran, and the features."""
    samples.tofile(folder / "audio")
    kernels = int(call(*command, str(bands), str(rate), "audio", "features", folder=folder))
    return kernels, np.fromfile(folder / "features", np.int8).reshape(-1, bands + 18)


def kernels_that_match(command, bands, rate, samples, folder):
    kernels, found = run(command, bands, rate, samples, folder)
    expected = reference_frontend.frugal(bands, samples.astype(np.int64), rate).clip(-128, 127)
    np.testing.assert_array_equal(found, expected)
    return kernels


@pytest.mark.parametrize("case", CASES, ids=str)
def test_portable_kernels_match_the_reference(case, sanitized, audio, tmp_path):
    assert kernels_that_match([sanitized, "portable"], *case, audio, tmp_path) == PORTABLE


@pytest.mark.parametrize("case", CASES, ids=str)
def test_avx2_kernels_match_the_reference(case, sanitized, audio, tmp_path):
    if platform.system() != "Linux" or "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2, and Linux to say so")
    assert kernels_that_match([sanitized, "best"], *case, audio, tmp_path) == AVX2


@pytest.mark.parametrize("case", CASES, ids=str)
def test_neon_kernels_match_the_reference(case, aarch64, audio, tmp_path):
    assert kernels_that_match(["qemu-aarch64", aarch64, "best"], *case, audio, tmp_path) == NEON


@pytest.mark.parametrize("core", ["m0", "m4"])
def test_cortex_m_assembly_matches_the_reference(core, audio, tmp_path):
    need_program("qemu-system-arm")
    vectors = tmp_path / "vectors.s"
    vectors.write_text('.section .vectors, "a"\n.word 0x400000, _start\n')
    flags = ["-Os", f"-mcpu=cortex-{core}", "-mthumb", "--specs=rdimon.specs"]
    built = program(tmp_path, "arm-none-eabi-gcc", flags, vectors, "-Wl,--section-start=.vectors=0")
    audio.tofile(tmp_path / "audio")
    board = "qemu-system-arm -M mps2-an386 -semihosting -display none -serial none -monitor none"
    arguments = "best 18 16000 audio features"
    call(
        *board.split(), "-nic", "none", "-kernel", built.name, "-append", arguments, folder=tmp_path
    )
    found = np.fromfile(tmp_path / "features", np.int8).reshape(-1, 36)
    expected = reference_frontend.features(Frontend("frugal", 18, 512), audio)[:, 0]
    np.testing.assert_array_equal(found, expected)


def test_audio_at_8_khz_gives_nearly_the_features_of_its_upsampled_copy(
    sanitized, conversation, tmp_path
):
    spectrum = np.fft.rfft(conversation[: len(conversation) // 512 * 512])
    spectrum = spectrum[: len(spectrum) // 2 + 1]
    spectrum[len(spectrum) * 3700 // 4000 :] = 0
    narrow = np.rint(np.fft.irfft(spectrum) / 2).astype(np.int16)
    wide = np.rint(2 * np.fft.irfft(np.fft.rfft(narrow), 2 * len(narrow))).astype(np.int16)
    _, direct = run([sanitized, "best"], 18, 8000, narrow, tmp_path)
    errors = np.abs(direct - engine_features(Frontend("frugal", 18, 512), wide)[:, 0].astype(int))
    assert errors.mean() < 0.7
    assert errors[:, :18].mean(axis=0).max() < 2  # each band
