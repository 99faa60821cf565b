"""A file that has lost audio gives true times or an error, and never shifted times."""

import io
import re
import warnings
from functools import cache

import numpy as np
import pytest
from audio_files import babble, encode, lags

import stapes
from stapes.audio import DamageError, DamageWarning, read_mono
from stapes.errors import StapesError

SOURCE = babble(10)
FORMATS = {
    "wav": ("pcm_s16le", {}),
    "aiff": ("pcm_s16be", {}),
    "caf": ("pcm_s16be", {}),
    "flac": ("flac", {}),
    "mp3": ("libmp3lame", {}),
    "aac": ("aac", {}),
    "m4a": ("aac", {"movflags": "faststart"}),
    "mp4": ("aac", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    "ogg": ("flac", {}),
    "opus": ("libopus", {}),
    "webm": ("libopus", {"cluster_time_limit": "1000"}),
    "mkv": ("aac", {"video": True}),
    "wma": ("wmav2", {}),
    "avi": ("libmp3lame", {"video": True}),
    "flv": ("aac", {}),
    "ts": ("mp2", {}),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """``whole("mp3")`` is such a file's bytes, and its samples."""

    @cache
    def make(suffix):
        codec, options = FORMATS[suffix]
        path = encode(tmp_path_factory.mktemp(suffix) / f"a.{suffix}", SOURCE, codec, **options)
        return path.read_bytes(), read_mono(path)

    return make


def zeroed(data, start, count):
    return data[:start] + bytes(len(data[start : start + count])) + data[start + count :]


def read_what_is_left(data):
    with pytest.raises(DamageError, match=r"damaged or cut short at .*--allow-damage"):
        read_mono(io.BytesIO(data))
    with pytest.warns(DamageWarning, match="damaged or cut short at") as caught:
        samples = read_mono(io.BytesIO(data), allow_damage=True)
    assert len(caught) == 1
    return samples


@pytest.mark.parametrize("suffix", FORMATS)
def test_cut_zeroed_or_extended_at_random_places(whole, suffix):
    data, reference = whole(suffix)
    random = np.random.default_rng(len(suffix))
    for _ in range(3):
        place = int(random.uniform(0.15, 0.95) * len(data))
        count = int(len(data) * 10 ** random.uniform(-2.5, -1))
        for changed, least_seconds in (
            (data[:place], 10 * place / len(data) - 2.5),
            (zeroed(data, place, count), 7),
            (data + random.bytes(count), 9.9),
            (data + bytes(count), 9.9),
        ):
            try:
                found = read_mono(io.BytesIO(changed))
            except DamageError:
                assert len(changed) <= len(data), "trailing bytes are not damage"
                found = read_what_is_left(changed)
            # A bare AAC states no length, so the length of a hole is estimated from its size.
            assert np.abs(lags(found, reference)).max(initial=0) < (
                0.1 if suffix == "aac" else 0.045
            )
            assert len(found) >= least_seconds * 16_000


@pytest.mark.parametrize("suffix", sorted(FORMATS.keys() - {"wav", "aiff", "caf", "ts"}))
def test_a_hole_is_an_error_and_can_be_read_as_silence(whole, suffix):
    data, reference = whole(suffix)
    found = read_what_is_left(zeroed(data, len(data) // 3, len(data) // 6))
    assert abs(len(found) - len(reference)) < 1_600
    late = lags(found, reference)
    assert len(late) > 12
    assert np.abs(late).max() < 0.1


@pytest.mark.parametrize("suffix", sorted(FORMATS.keys() - {"aac", "mp4", "ogg", "opus", "ts"}))
def test_half_a_file_that_states_its_length(whole, suffix):
    data, reference = whole(suffix)
    found = read_what_is_left(data[: len(data) // 2])
    assert 0.35 < len(found) / len(reference) < 0.6


def test_wavpack_goes_on_at_the_next_block(tmp_path):
    data = encode(tmp_path / "a.wv", SOURCE, "wavpack").read_bytes()
    found = read_what_is_left(zeroed(data, data.index(b"wvpk", 1), 100))
    np.testing.assert_array_equal(found[-16_000:], SOURCE[-16_000:])
    assert len(found) == len(SOURCE)


def test_half_a_sphere_file():
    fields = "sample_count -i 160000\nsample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i 2"
    header = f"NIST_1A\n   1024\n{fields}\nsample_byte_format -s2 01\nend_head\n".encode()
    data = header.ljust(1024) + SOURCE.tobytes()
    np.testing.assert_array_equal(read_mono(io.BytesIO(data)), SOURCE)
    np.testing.assert_array_equal(read_what_is_left(data[:161_024]), SOURCE[:80_000])


@pytest.mark.parametrize(("suffix", "marker"), [("opus", b"OggS"), ("flac", b"\xff\xf8")])
def test_a_lost_page_or_frame_leaves_no_bytes_to_show_it(whole, suffix, marker):
    data, reference = whole(suffix)
    marker = data[data.index(marker) :][:4]
    starts = [found.start() for found in re.finditer(re.escape(marker), data)]
    found = read_what_is_left(data[: starts[5]] + data[starts[6] :])
    assert np.abs(lags(found, reference)).max() < 0.01


@pytest.mark.parametrize(
    ("suffix", "marker", "skip"),
    [("opus", b"OggS", 2), ("flac", b"\xff\xf8", 0), ("webm", b"\x1fC\xb6u", 0)],
)
def test_losing_the_first_packets_does_not_move_the_start(whole, suffix, marker, skip):
    data, reference = whole(suffix)
    first = [found.start() for found in re.finditer(re.escape(marker), data)][skip]
    found = read_what_is_left(zeroed(data, first + 20, len(data) // 8))
    assert np.abs(lags(found, reference)).max() < 0.02


def test_a_broadcast_that_lost_one_packet(whole):
    data, reference = whole("ts")
    place = len(data) // 376 * 188
    found = read_what_is_left(data[:place] + data[place + 188 :])
    assert np.mean(np.abs(lags(found, reference)) < 0.01) > 0.95


def test_bytes_taken_out_of_an_mp3_are_measured_by_its_header(whole):
    data, reference = whole("mp3")
    found = read_what_is_left(data[:10_000] + data[13_333:])
    assert np.abs(lags(found, reference)).max() < 0.04


def test_the_warning_says_when_times_are_estimates(whole):
    for suffix, ending in (("aac", "are estimates"), ("flac", "the rest was read")):
        data, _ = whole(suffix)
        with pytest.warns(DamageWarning, match=f"{ending}$"):
            stapes.detect(io.BytesIO(zeroed(data, len(data) // 2, 3_000)), allow_damage=True)


def test_a_range_needs_only_its_own_audio_unless_times_are_counted(whole):
    flac, aac = (zeroed(data, len(data) // 5, 3_000) for data, _ in map(whole, ("flac", "aac")))
    for start, end in ((0, 1), (7, 9)):
        part = read_mono(io.BytesIO(flac), start_seconds=start, end_seconds=end)
        np.testing.assert_array_equal(part, SOURCE[start * 16_000 : end * 16_000])
    assert len(read_mono(io.BytesIO(aac), end_seconds=1)) == 16_000
    with pytest.raises(DamageError):
        read_mono(io.BytesIO(aac), start_seconds=7)


def test_floats_that_are_not_numbers_can_be_read_as_silence(tmp_path):
    samples = SOURCE / np.float32(32768)
    samples[16_000:16_100] = np.nan
    with pytest.warns(DamageWarning, match=r"at 1\.00 s \(the audio holds NaN"):
        found = read_mono(encode(tmp_path / "a.wav", samples, "pcm_f32le"), allow_damage=True)
    np.testing.assert_array_equal(found, np.nan_to_num(samples) * 32768)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_garbled_header_gives_audio_or_a_clear_error(whole, suffix):
    random = np.random.default_rng(0)
    for _ in range(6):
        data = np.frombuffer(whole(suffix)[0][:12_000], np.uint8).copy()
        data[random.integers(4, 120, 3)] = random.choice([0, 1, 127, 255], 3)
        try:
            with warnings.catch_warnings(action="ignore", category=DamageWarning):
                found = read_mono(io.BytesIO(data.tobytes()), allow_damage=True, end_seconds=2)
        except StapesError as error:
            assert str(error).startswith("the audio: ")
        else:
            assert len(found) <= 32_001
