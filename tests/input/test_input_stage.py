"""The C input stage, against exact signals, SciPy's resampler and FFmpeg's G.711."""

from pathlib import Path

import av
import numpy as np
import pytest
from c_programs import RUNTIME, SANITIZERS, WARNINGS, call

signal = pytest.importorskip("scipy.signal")

PCM16, PCM32, MULAW, ALAW = range(4)
COMMON_RATES = [8_000, 11_025, 12_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000]
ODD_RATES = [4_000, 5_999, 6_000, 15_999, 16_001, 31_999, 47_999, 127_999, 720_000, 767_999]
RATES = [*COMMON_RATES, *ODD_RATES]
SOURCES = [
    Path(__file__).with_name("run_input.c"),
    *RUNTIME.glob("src/*input*.c"),
]


class Program:
    def __init__(self, folder, compiler, flags, runner=()):
        self.folder, self.command = folder, [*runner, folder / "run"]
        # Unused sections are dropped, so stapes_best_kernels comes with none of its neighbours.
        others = [*RUNTIME.glob("src/*_cpu.c"), RUNTIME / "src" / "stapes_frontend.c"]
        # The address sanitizer keeps the spectrum's table of kernels, which needs its functions.
        others += [*RUNTIME.glob("src/stapes_spectrum*.c"), RUNTIME / "src" / "stapes_fft.c"]
        trim = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
        call(compiler, *WARNINGS, *flags, *trim, *SOURCES, *others, "-o", folder / "run")

    def status(self, rate, encoding=PCM16, gain=256, channels=1, channel=0, **options):
        kernels, chunk, room = ({"kernels": "best", "chunk": 4096, "room": 4096} | options).values()
        values = (kernels, rate, encoding, gain, channels, channel, chunk, room, "in", "out")
        status, fits = call(*self.command, *map(str, values), folder=self.folder).split()
        assert fits == "1"
        return int(status)

    def twice(self, frames, rate, **options):
        frames.tofile(self.folder / "in")
        assert self.status(rate, **options) == 0
        return np.fromfile(self.folder / "out", np.int16)

    def __call__(self, frames, rate, **options):
        return self.twice(frames, rate, **options)[: len(frames) * 16_000 // rate]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("input"), "gcc", SANITIZERS)


def tones(hertz, rate, seconds=0.05):
    """One tone after another, (tones, samples)."""
    return 30_000 * np.sin(2 * np.pi * np.outer(hertz, np.arange(int(rate * seconds))) / rate)


def hard_signal(rate):
    """Full-scale noise of two levels, and squares, which drive the sums to their largest."""
    noise = np.random.default_rng(0).choice([-32768, 32767], rate // 25)
    steps = np.arange(rate // 100)
    squares = [np.where(steps // half % 2, 32767, -32768) for half in (1, 2, 3, 50)]
    return np.concatenate([noise, noise // 300, *squares, [5]]).astype(np.int16)


@pytest.mark.parametrize("rate", RATES)
def test_aliases_and_images_are_50_db_down_below_6500_hz(run, rate):
    edges = [9_500, 9_600, 9_700, 9_900, 10_200] if rate > 20_400 else []
    hertz = np.array([*edges, *np.linspace(300, rate / 2 - 50, 12)])
    pieces = np.rint(tones(hertz, rate, 0.04)).astype(np.int16)
    output = run(pieces.ravel(), rate)
    window = signal.get_window(("kaiser", 9), 400)
    bins = np.fft.rfftfreq(4000, 1 / 16_000)
    for index, tone in enumerate(hertz):
        middle = output[index * pieces.shape[1] * 16_000 // rate + 120 :][:400]
        levels = np.abs(np.fft.rfft(middle * window, 4000)) / (window.sum() / 2) / 30_000
        assert levels[(bins < 6_500) & (np.abs(bins - tone) > 130)].max() < 10 ** (-50 / 20)


@pytest.mark.parametrize("rate", RATES)
def test_tones_keep_their_level_and_their_time(run, rate):
    hertz = np.array([0.02, 0.15, 0.37]) * min(rate, 16_000)
    output = run(np.rint(tones(hertz, rate).mean(axis=0)).astype(np.int16), rate)
    exact = tones(hertz, 16_000).mean(axis=0)[: len(output)]
    assert np.abs(output - exact)[70:-70].max() < 30_000 * 0.002


@pytest.mark.parametrize("rate", RATES)
def test_the_top_of_the_pass_band_loses_under_half_a_decibel(run, rate):
    hertz = 6_500 if rate > 16_000 else rate * (0.43 if rate >= 6_000 else 0.4)
    output = run(np.rint(tones([hertz], rate, 0.1)[0]).astype(np.int16), rate)
    assert abs(20 * np.log10(np.std(output[70:-70]) * np.sqrt(2) / 30_000)) < 0.5


@pytest.mark.parametrize("rate", COMMON_RATES)
def test_speech_matches_scipy(run, conversation, rate):
    low_pass = signal.butter(12, 0.35 * min(rate, 16_000), fs=16_000, output="sos")
    speech = signal.sosfilt(low_pass, conversation[16_000:24_000])
    source = np.rint(signal.resample_poly(speech, rate, 16_000)).astype(np.int16)
    output = run(source, rate)
    expected = signal.resample_poly(source.astype(float), 16_000, rate)[: len(output)]
    assert np.std((output - expected)[70:-70]) < np.std(expected) * 10 ** (-50 / 20)


@pytest.mark.parametrize("rate", [16_000, *RATES])
def test_chunks_room_and_kernels_change_nothing_and_the_clock_runs_on(run, rate):
    audio = hard_signal(rate)
    expected = run.twice(audio, rate)
    assert len(expected) == 2 * len(audio) * 16_000 // rate
    for options in ({"chunk": 1}, {"chunk": 997, "room": 72}, {"kernels": "portable", "room": 73}):
        np.testing.assert_array_equal(run.twice(audio, rate, **options), expected)


@pytest.mark.parametrize("rate", [4_000, 11_025, 44_100, 48_000, 767_999])
@pytest.mark.parametrize("count", [1, 2, 47, 300, 2_000])
def test_an_offset_comes_out_flat_from_end_to_end(run, rate, count):
    output = run.twice(np.full(count, -8_191, np.int16), rate)
    np.testing.assert_array_equal(output, np.full(2 * count * 16_000 // rate, -8_191))


def test_the_manuals_example_compiles(tmp_path):
    page = (RUNTIME / "input.md").read_text(encoding="utf-8")
    example = page.split("```c\n")[1].split("```")[0]
    declared = "#include <stddef.h>\n#include <stdint.h>\nvoid detect(const int16_t *, size_t);\n"
    (tmp_path / "example.c").write_text(declared + example)
    call("gcc", *WARNINGS, "-fsyntax-only", tmp_path / "example.c")


def test_neon_gives_the_same_bits(run, tmp_path):
    neon = Program(tmp_path, "aarch64-linux-gnu-gcc", ["-O2", "-static"], ["qemu-aarch64"])
    for rate in (5_999, 8_000, 44_100, 48_000, 192_000):
        np.testing.assert_array_equal(neon(hard_signal(rate), rate), run(hard_signal(rate), rate))


@pytest.mark.parametrize(("encoding", "codec"), [(MULAW, "pcm_mulaw"), (ALAW, "pcm_alaw")])
def test_g711_matches_ffmpeg(run, encoding, codec):
    codes = np.arange(256, dtype=np.uint8)
    decoder = av.CodecContext.create(codec, "r")
    decoder.sample_rate, decoder.layout = 16_000, "mono"
    expected = decoder.decode(av.Packet(codes.tobytes()))[0].to_ndarray()[0]
    np.testing.assert_array_equal(run(codes, 16_000, encoding=encoding), expected)


@pytest.mark.parametrize("gain", [1, 100, 256, 257, 4096, 65535])
@pytest.mark.parametrize(("encoding", "dtype"), [(PCM16, np.int16), (PCM32, np.int32)])
def test_gain_rounds_and_saturates_one_channel_of_several(run, encoding, dtype, gain):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    frames = rng.integers(limits.min, limits.max, (999, 3)) >> rng.integers(0, 12, (999, 3))
    frames[:2] = [[limits.min], [limits.max]]
    exact = np.floor(frames[:, 2] * gain / 256 / 2 ** (limits.bits - 16) + 0.5).clip(-32768, 32767)
    options = {"encoding": encoding, "gain": gain, "channels": 3, "channel": 2, "chunk": 100}
    np.testing.assert_array_equal(run(frames.astype(dtype), 16_000, **options), exact)
    resampled = run(frames.astype(dtype), 44_100, **options)
    np.testing.assert_array_equal(resampled, run(exact.astype(np.int16), 44_100))


@pytest.mark.parametrize(
    "bad", [{"rate": 3_999}, {"rate": 768_001}, {"encoding": 4}, {"gain": 0}, {"channel": 1}]
)
def test_bad_settings_are_refused(run, bad):
    assert run.status(**{"rate": 8_000, **bad}) != 0
