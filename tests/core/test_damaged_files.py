"""A file that has lost audio is refused. What is left of it can be read, at its true times."""

import io
import re
import warnings
from functools import cache

import av
import numpy as np
import pytest
from audio_files import assert_plays, babble, encode, silenced

from stapes.audio import DamageError, DamageWarning, read_mono
from stapes.errors import StapesError

SOURCE = babble(10)
FORMATS = {
    "wav": ("pcm_s16le", {}),
    "aiff": ("pcm_s16be", {}),
    "caf": ("pcm_s16be", {}),
    "flac": ("flac", {}),
    "wv": ("wavpack", {}),
    "mp3": ("libmp3lame", {}),
    "aac": ("aac", {}),
    "m4a": ("aac", {"movflags": "faststart"}),
    "mp4": ("aac", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    "ogg": ("flac", {}),
    "opus": ("libopus", {}),
    "webm": ("libopus", {"cluster_time_limit": "1000"}),
    "mkv": ("aac", {"video": True, "cluster_time_limit": "1000"}),
    "wma": ("wmav2", {}),
    "avi": ("libmp3lame", {"video": True}),
    "flv": ("aac", {}),
    "ts": ("mp2", {}),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """``whole("mp3")`` is such a file's bytes."""

    @cache
    def make(suffix):
        codec, options = FORMATS[suffix]
        path = tmp_path_factory.mktemp(suffix) / f"a.{suffix}"
        return encode(path, SOURCE, codec, **options).read_bytes()

    return make


def zeroed(data, start, count):
    return data[:start] + bytes(len(data[start : start + count])) + data[start + count :]


def read_what_is_left(data):
    """The samples, and the second at which the error says that the loss is."""
    with pytest.raises(DamageError, match=r"damaged or cut short at .*--allow-damage") as refusal:
        read_mono(io.BytesIO(data))
    with pytest.warns(DamageWarning, match="damaged or cut short at") as caught:
        samples = read_mono(io.BytesIO(data), allow_damage=True)
    assert len(caught) == 1
    return samples, float(re.search(r"at ([\d.]+) s", str(refusal.value))[1])


@pytest.mark.parametrize("suffix", FORMATS)
def test_trailing_bytes_are_not_damage(whole, suffix):
    for trailer in (np.random.default_rng(0).bytes(2_000), bytes(2_000)):
        assert_plays(read_mono(io.BytesIO(whole(suffix) + trailer)), SOURCE)


@pytest.mark.parametrize(
    "suffix", sorted(FORMATS.keys() - {"wav", "aiff", "caf", "mp3", "aac", "mp4", "wv", "ts"})
)
def test_a_hole_is_an_error_and_can_be_read_as_silence(whole, suffix):
    data = whole(suffix)
    found, seconds = read_what_is_left(zeroed(data, len(data) // 3, len(data) // 6))
    assert 1 < seconds < 4
    assert_plays(found, SOURCE, but=(seconds - 0.25, 6.5))


@pytest.mark.parametrize("suffix", ["mp3", "aac"])
def test_after_a_hole_in_a_format_with_no_timestamps_times_are_early(whole, suffix):
    data = whole(suffix)
    data = zeroed(data, len(data) // 3, len(data) // 6)
    found, seconds = read_what_is_left(data)
    assert seconds == pytest.approx(3.3, abs=0.3)
    assert_plays(found[:48_000], SOURCE[:48_000])
    assert_plays(found[-64_000:], SOURCE[-64_000:])
    with pytest.warns(DamageWarning, match="later times may be early$"):
        read_mono(io.BytesIO(data), allow_damage=True)


def test_wavpack_goes_on_at_the_next_block(whole):
    data = whole("wv")
    found, seconds = read_what_is_left(zeroed(data, data.index(b"wvpk", 1), 100))
    np.testing.assert_array_equal(found, silenced(SOURCE, seconds, 2 * seconds))


def test_a_fragmented_mp4_ends_at_a_broken_fragment(whole):
    data = whole("mp4")
    fourth = [found.start() for found in re.finditer(b"moof", data)][3]
    found, seconds = read_what_is_left(zeroed(data, fourth - 4, 100))
    assert seconds == pytest.approx(3, abs=0.1)
    assert_plays(found, SOURCE[:48_000])


@pytest.mark.parametrize("suffix", sorted(FORMATS.keys() - {"aac", "mp4", "ogg", "opus", "ts"}))
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_part_of_a_file_that_states_its_length(whole, suffix, share):
    data = whole(suffix)
    found, seconds = read_what_is_left(data[: int(len(data) * share)])
    assert seconds == pytest.approx(10 * share, abs=1.5)
    assert len(found) / 16_000 == pytest.approx(seconds, abs=0.1)
    assert_plays(found, SOURCE[: len(found)], but=(seconds - 0.1, 10))


def test_a_flac_that_lacks_only_its_last_frame(whole):
    data = whole("flac")
    found, _ = read_what_is_left(data[:-100])
    assert len(SOURCE) - 2_000 < len(found) < len(SOURCE)
    np.testing.assert_array_equal(found, SOURCE[: len(found)])


def test_half_a_sphere_file():
    fields = "sample_count -i 160000\nsample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i 2"
    header = f"NIST_1A\n   1024\n{fields}\nsample_byte_format -s2 01\nend_head\n".encode()
    data = header.ljust(1024) + SOURCE.tobytes()
    np.testing.assert_array_equal(read_mono(io.BytesIO(data)), SOURCE)
    np.testing.assert_array_equal(read_what_is_left(data[:161_024])[0], SOURCE[:80_000])


@pytest.mark.parametrize(("suffix", "marker"), [("opus", b"OggS"), ("flac", b"\xff\xf8")])
def test_a_lost_page_or_frame_leaves_no_bytes_to_show_it(whole, suffix, marker):
    data = whole(suffix)
    marker = data[data.index(marker) :][:4]
    starts = [found.start() for found in re.finditer(re.escape(marker), data)]
    found, seconds = read_what_is_left(data[: starts[5]] + data[starts[6] :])
    assert_plays(found, SOURCE, late=0.01, but=(seconds, seconds + 1.1))


@pytest.mark.parametrize(
    ("suffix", "marker", "skip"),
    [("opus", b"OggS", 2), ("flac", b"\xff\xf8", 0), ("webm", b"\x1fC\xb6u", 0)],
)
def test_losing_the_first_packets_does_not_move_the_start(whole, suffix, marker, skip):
    data = whole(suffix)
    first = [found.start() for found in re.finditer(re.escape(marker), data)][skip]
    found, seconds = read_what_is_left(zeroed(data, first + 20, len(data) // 8))
    assert seconds < 0.1
    assert_plays(found, silenced(SOURCE, 0, 1), late=0.02, but=(1, 2.25))


@pytest.mark.parametrize("lost", [slice(0, 100), slice(60, 100), slice(120, None)])
def test_packets_that_cannot_be_decoded_are_an_error_wherever_they_lie(tmp_path, lost):
    path = encode(tmp_path / "a.mka", SOURCE, "aac", piped=True)
    data = path.read_bytes()
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size][lost]
    for packet in packets:
        data = zeroed(data, data.index(bytes(packet), packet.pos), packet.size)
    found, seconds = read_what_is_left(data)
    start, end = (0.064 * number for number in lost.indices(157)[:2])
    assert seconds == pytest.approx(start, abs=0.1)
    expected = silenced(SOURCE, start, end) if lost.stop else SOURCE[: round(start * 16_000)]
    assert_plays(found, expected)


def test_a_broadcast_that_lost_one_packet(whole):
    data = whole("ts")
    place = len(data) // 376 * 188
    found, seconds = read_what_is_left(data[:place] + data[place + 188 :])
    assert seconds == pytest.approx(5, abs=0.3)
    assert_plays(found, SOURCE, but=(4.7, 5.5))


def test_a_range_needs_only_its_own_audio_unless_times_are_counted(whole):
    flac, aac = (zeroed(data, len(data) // 5, 3_000) for data in map(whole, ("flac", "aac")))
    for start, end in ((0, 1), (7, 9)):
        part = read_mono(io.BytesIO(flac), start_seconds=start, end_seconds=end)
        np.testing.assert_array_equal(part, SOURCE[start * 16_000 : end * 16_000])
    assert_plays(read_mono(io.BytesIO(aac), end_seconds=1), SOURCE[:16_000])
    with pytest.raises(DamageError):
        read_mono(io.BytesIO(aac), start_seconds=7)


def test_floats_that_are_not_numbers_can_be_read_as_silence(tmp_path):
    samples = SOURCE / np.float32(32768)
    samples[16_000:16_100] = np.nan
    with pytest.warns(DamageWarning, match=r"at 1\.00 s \(the audio holds NaN"):
        found = read_mono(encode(tmp_path / "a.wav", samples, "pcm_f32le"), allow_damage=True)
    np.testing.assert_array_equal(found, np.nan_to_num(samples) * 32768)


def test_a_garbled_header_gives_audio_or_one_clear_error(whole, capfd):
    random, heard, refused = np.random.default_rng(0), 0, 0
    for suffix in list(FORMATS) * 5:
        data = np.frombuffer(whole(suffix)[:20_000], np.uint8).copy()
        data[random.integers(4, 120, 3)] = random.choice([0, 1, 127, 255], 3)
        try:
            with warnings.catch_warnings(action="ignore"):
                found = read_mono(io.BytesIO(data.tobytes()), allow_damage=True, end_seconds=2)
            heard += found.any()
        except StapesError as error:
            assert str(error).count("the audio: ") == 1
            refused += 1
    assert min(heard, refused) > 10
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["webm", "mkv", "flv", "wma"])
def test_first_packets_that_ffmpeg_skips_are_an_error(tmp_path, suffix):
    codec = FORMATS[suffix][0]
    path = encode(tmp_path / f"a.{suffix}", SOURCE, codec)
    with av.open(path) as container:
        first = next(container.demux()).pos
    data = path.read_bytes()
    count = 200 if suffix in ("webm", "mkv") else len(data) // 4
    found, seconds = read_what_is_left(zeroed(data, first, count))
    assert seconds < 0.1
    assert_plays(found, SOURCE, late=0.15, but=(0, 5.5))
