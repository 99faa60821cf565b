"""A time is the time at which a player would play that sound, in a whole file or in a range."""

import io

import numpy as np
import pytest
from audio_files import (
    assert_plays,
    at_rate,
    babble,
    encode,
    frame_f1,
    lateness,
    silenced,
    write_wav,
)

import stapes
from stapes.audio import DamageError, read_mono
from stapes.audio.reading import AudioReader

SOURCE = babble(20)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.ts", "aac"),
        ("a.flv", "aac"),
        ("a.mkv", "libopus"),
        ("a.mp4", "aac"),
        ("a.nut", "flac"),
        ("a.mpg", "mp2"),
        ("a.wma", "wmav2"),
    ],
)
@pytest.mark.parametrize("lost", [0.3, 3])
def test_a_dropout_becomes_silence(tmp_path, name, codec, lost):
    def drop(seconds):
        return None if 4 < seconds < 4 + lost else seconds

    found = read_mono(encode(tmp_path / name, SOURCE[:160_000], codec, retime=drop))
    # An MPEG program stream has a timestamp for each 2 kB, and not for each frame.
    but = (3.5, 4.5 + lost) if name == "a.mpg" else None
    assert_plays(found, silenced(SOURCE[:160_000], 4, 4 + lost), but=but)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libopus"), ("a.opus", "libopus"), ("a.flv", "aac")]
)
def test_a_dropout_of_hours_keeps_its_time(tmp_path, name, codec):
    path = encode(tmp_path / name, SOURCE, codec, retime=lambda at: at + 7_200 * (at > 9.97))
    assert_plays(read_mono(path, start_seconds=7_212), SOURCE[192_000:])
    assert_plays(
        read_mono(path, start_seconds=5, end_seconds=15),
        silenced(SOURCE, 10, 15)[80_000:240_000],
        but=(4, 6),
    )


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libopus"), ("a.ts", "mp2")])
def test_endless_dropouts_are_refused_before_they_are_filled(tmp_path, name, codec):
    path = encode(tmp_path / name, SOURCE, codec, retime=lambda at: at + 3_000 * (at // 0.5))
    with AudioReader(path) as reader, pytest.raises(DamageError, match="over 24 hours in all"):
        for count, _ in enumerate(reader.blocks()):
            assert count < 10


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [
        ("a.ts", "aac", "mpeg4"),
        ("a.m2ts", "mp2", "mpeg4"),
        ("a.flv", "aac", "flv"),
        ("a.mpg", "mp2", "mpeg4"),
        ("a.mkv", "aac", "mpeg4"),
        ("a.mov", "aac", "mpeg4"),
    ],
)
@pytest.mark.parametrize("delay", [3, 100])
def test_sound_that_starts_after_the_picture(tmp_path, name, codec, video, delay):
    path = encode(tmp_path / name, SOURCE[:128_000], codec, video=video, delay=delay)
    found = read_mono(path)
    assert not found[: delay * 16_000 - 2_000].any()
    assert_plays(found[delay * 16_000 :], SOURCE[:128_000])


def test_jittering_timestamps_leave_the_audio_alone(tmp_path):
    def jitter(seconds):
        return seconds + 0.08 * (seconds > 1) * abs(seconds % 2 - 1) * (seconds < 13)

    path = encode(tmp_path / "a.mka", SOURCE, "pcm_s16le", retime=jitter)
    np.testing.assert_array_equal(read_mono(path), SOURCE)


@pytest.mark.parametrize("pace", [0.99, 1.01])
def test_a_sound_cards_drift_follows_the_timestamps(tmp_path, pace):
    path = encode(tmp_path / "a.mka", SOURCE, "flac", retime=lambda seconds: seconds * pace)
    late = lateness(read_mono(path)[296_000:], SOURCE[296_000:][:16_000])
    assert late == pytest.approx(19 * (pace - 1), abs=0.05)


def test_timestamps_that_stand_still_cost_no_audio(tmp_path):
    path = encode(tmp_path / "a.mka", SOURCE, "flac", retime=lambda seconds: seconds / 10)
    np.testing.assert_array_equal(read_mono(path), SOURCE)


def test_a_file_that_begins_before_zero_is_read_from_its_first_sound(tmp_path):
    options = {"retime": lambda seconds: seconds - 0.3, "avoid_negative_ts": "disabled"}
    path = encode(tmp_path / "a.mka", SOURCE, "flac", **options)
    np.testing.assert_array_equal(read_mono(path), SOURCE)
    np.testing.assert_array_equal(read_mono(path, start_seconds=9), SOURCE[144_000:])


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", 11_025),
        ("a.mka", "libmp3lame", 11_025),
        ("a.aac", "aac", 11_025),
        ("a.flv", "aac", 11_025),
        ("a.webm", "libopus", 8_000),
        ("a.opus", "libopus", 8_000),
    ],
)
def test_times_do_not_drift(tmp_path, name, codec, rate):
    """Frames at these rates last no whole number of the containers' milliseconds."""
    sound = at_rate(SOURCE[:32_000], rate)
    source = np.concatenate([sound, np.zeros(60 * rate, np.int16), sound])
    found = read_mono(encode(tmp_path / name, source, codec, rate))
    first, last = (lateness(found[at:][:32_000], SOURCE[:32_000]) for at in (0, 62 * 16_000))
    assert last == pytest.approx(first, abs=0.0005)


class CountedFile(io.BytesIO):
    count = 0

    def read(self, size=-1):
        data = super().read(size)
        self.count += len(data)
        return data


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.wav", "adpcm_ms", {}),
        ("a.aiff", "pcm_s16be", {}),
        ("a.flac", "flac", {}),
        ("a.ogg", "flac", {}),
        ("a.tta", "tta", {}),
        ("a.mp3", "libmp3lame", {}),
        ("a.aac", "aac", {}),
        ("a.m4a", "aac", {}),
        ("a.flv", "aac", {}),
        ("a.opus", "libopus", {}),
        ("a.ts", "mp2", {}),
        ("a.mkv", "flac", {"video": True, "delay": 2}),
        ("a.avi", "aac", {"video": True}),
    ],
)
def test_a_range_is_that_part_of_the_whole_file(tmp_path, name, codec, options):
    path = encode(tmp_path / name, SOURCE, codec, **options)
    whole = read_mono(path)
    assert_plays(whole[options.get("delay", 0) * 16_000 :], SOURCE)
    for start, end in ((0, 1), (0.25, 5), (9.125, 11), (18.5, 19.75), (19.5, 100)):
        part = read_mono(path, start_seconds=start, end_seconds=end)
        expected = whole[int(start * 16_000) : int(end * 16_000)]
        # After a seek, an MP3 keeps the padding of its last frame.
        assert 0 <= len(part) - len(expected) <= (1_152 if end == 100 else 0)
        assert np.std(part[: len(expected)] - expected) <= 0.15 * expected.std()
    with pytest.raises(ValueError, match=r"starts at 60 s, but the audio ends at 2[02]\."):
        read_mono(path, start_seconds=60)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.mka", "pcm_s16le"), ("a.mov", "pcm_s16le"), ("a.tta", "tta")],
)
def test_a_range_reads_little_of_the_file(tmp_path, name, codec):
    data = encode(tmp_path / name, np.tile(SOURCE, 20), codec).read_bytes()
    file = CountedFile(data)
    np.testing.assert_array_equal(read_mono(file, start_seconds=300, end_seconds=320), SOURCE)
    assert file.count < len(data) / 5


def test_a_range_inside_a_dropout_is_silence(tmp_path):
    path = encode(tmp_path / "a.ts", SOURCE, "mp2", retime=lambda at: None if 5 < at < 15 else at)
    assert_plays(read_mono(path, start_seconds=9, end_seconds=10), np.zeros(16_000))
    found = read_mono(path, start_seconds=12, end_seconds=18)
    assert_plays(found, silenced(SOURCE, 5, 15)[192_000:288_000])


def test_a_range_gives_times_in_the_whole_audio(tmp_path, conversation):
    path = write_wav(tmp_path / "a.wav", conversation)
    found = stapes.detect(path, start_seconds=5, end_seconds=12.5)
    assert found == stapes.detect(conversation, 16_000, start_seconds=5, end_seconds=12.5)
    assert 5 <= found[0].start < found[-1].end <= 12.5
    expected = [(max(start, 5), min(end, 12.5)) for start, end in stapes.detect(path)]
    assert frame_f1(found, expected) > 0.93
    result = stapes.probabilities(path, start_seconds=5, end_seconds=12.5)
    assert result.times[0] == 5
    assert result.times[-1] == pytest.approx(12.5, abs=2 * result.step_seconds)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_seconds": -1}, "start_seconds must be"),
        ({"end_seconds": float("nan")}, "end_seconds must be"),
        ({"start_seconds": "1:30"}, "start_seconds must be"),
        ({"start_seconds": 2, "end_seconds": 2}, "must end after it starts"),
        ({"start_seconds": 20}, "the audio ends at 20.00 s"),
        ({"track": 1}, "track"),
    ],
)
def test_options_that_make_no_sense(tmp_path, options, message):
    for audio in (SOURCE, write_wav(tmp_path / "a.wav", SOURCE)):
        with pytest.raises(ValueError, match=message):
            stapes.detect(audio, 16_000, **options)
