"""Files that were joined end to end are read whole, with true times."""

import io

import av
import numpy as np
import pytest
from audio_files import assert_plays, at_rate, babble, encode, encode_tracks

from stapes.audio import DamageError, TrackWarning, read_blocks, read_mono
from stapes.audio.reading import AudioReader

SOURCE = babble(23)
TAKES = np.split(SOURCE, [2 * 16_000, 12 * 16_000])
FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000"}


def take(tmp_path, samples, suffix, codec, rate=16_000, channels=1, **options):
    samples = at_rate(samples, rate)[:, None].repeat(channels, axis=1)
    return encode(tmp_path / f"take.{suffix}", samples, codec, rate, **options).read_bytes()


def assert_whole(data, late=0.2):
    """Each take may bring its own codec's delay and padding. A range is that part of the whole."""
    whole = read_mono(io.BytesIO(data))
    assert_plays(whole, SOURCE, late, but=None if late < 0.01 else (11.9, 12.3))
    for start in (9, 19):
        part = read_mono(io.BytesIO(data), start_seconds=start, end_seconds=start + 2)
        assert_plays(part, whole[start * 16_000 :][:32_000], late=0.002)


@pytest.mark.parametrize(
    ("suffix", "codec", "options", "late"),
    [
        ("wav", "pcm_s16le", {}, 0),
        ("wav", "pcm_s24le", {"piped": True}, 0),
        ("aiff", "pcm_s16be", {}, 0),
        ("caf", "pcm_s16be", {}, 0),
        ("flac", "flac", {}, 0),
        ("ogg", "flac", {}, 0),
        ("wv", "wavpack", {}, 0),
        ("tta", "tta", {}, 0),
        ("m4a", "alac", {}, 0),
        ("mka", "flac", {"piped": True}, 0),
        ("opus", "libopus", {}, 0.002),
        ("webm", "libopus", {}, 0.002),
        ("webm", "libopus", {"piped": True}, 0.002),
        ("mp4", "aac", FRAGMENTS, 0.2),
        ("mp3", "libmp3lame", {}, 0.2),
        ("aac", "aac", {}, 0.2),
        ("flv", "aac", {}, 0.2),
        ("wma", "wmav2", {"piped": True}, 0.2),
        ("ts", "mp2", {}, 0.2),
        ("avi", "pcm_s16le", {"video": True}, 0),
    ],
)
def test_takes_may_change_their_rate_and_channels(tmp_path, suffix, codec, options, late):
    setups = ((24_000, 1), (48_000, 2), (16_000, 1))
    takes = (
        take(tmp_path, samples, suffix, codec, *setup, **options)
        for samples, setup in zip(TAKES, setups, strict=True)
    )
    assert_whole(b"".join(takes), late)


def test_takes_may_differ_in_their_format_codec_and_tracks(tmp_path):
    first = take(tmp_path, TAKES[0], "webm", "libopus", piped=True, video="libvpx")
    second = take(tmp_path, TAKES[1], "mka", "flac", piped=True)
    assert_whole(first + second + take(tmp_path, TAKES[2], "m4a", "alac"), 0.002)


@pytest.mark.parametrize(
    "pair",
    [
        *(f"flac+{suffix}" for suffix in ("wav", "m4a", "webm", "opus", "mp3")),
        *("m4a+mp3", "webm+opus", "opus+webm", "aac+mp3"),
    ],
)
def test_a_file_of_one_format_may_follow_another(tmp_path, pair):
    codecs = {"flac": "flac", "wav": "pcm_s16le", "mp3": "libmp3lame", "m4a": "aac", "aac": "aac"}
    takes = (
        take(tmp_path, samples, suffix, codecs.get(suffix, "libopus"))
        for samples, suffix in zip(np.split(SOURCE, [192_000]), pair.split("+"), strict=True)
    )
    assert_plays(read_mono(io.BytesIO(b"".join(takes))), SOURCE, 0.2, but=(11.9, 12.3))


def test_an_mp3_that_is_joined_to_a_wav_is_not_taken_for_its_tag(tmp_path):
    first = take(tmp_path, SOURCE[:192_000], "wav", "pcm_s16le")
    # PyAV 19.2 writes MP3s whose header understates their delay by 33 ms.
    assert_whole(first + take(tmp_path, TAKES[2], "mp3", "libmp3lame"), 0.04)
    tag = b"ID3\3\0\0\0\4\0\0" + np.random.default_rng(0).bytes(1 << 16)
    np.testing.assert_array_equal(read_mono(io.BytesIO(first + tag)), SOURCE[:192_000])


OTHER_PID = {"mpegts_start_pid": "0x200"}


@pytest.mark.parametrize(
    "setups",
    [
        [("aac", {}), ("aac", OTHER_PID), ("aac", {})],
        [("aac", {}), ("aac", OTHER_PID | {"channels": 2}), ("aac", OTHER_PID)],
        [("aac", {"video": True}), ("aac", {}), ("aac", {"video": True})],
        [("mp2", {}), ("aac", {}), ("mp2", OTHER_PID)],
        [("mp2", {}), ("mp2", {"delay": 20_000}), ("mp2", {})],
    ],
)
@pytest.mark.filterwarnings("ignore::stapes.audio.TrackWarning")
def test_a_broadcast_may_change_its_streams_and_its_clock(tmp_path, setups):
    takes = (
        take(tmp_path, samples, "ts", codec, 48_000, **options)
        for samples, (codec, options) in zip(TAKES, setups, strict=True)
    )
    assert_whole(b"".join(takes))


def test_sound_that_only_changes_its_id_is_one_track(tmp_path):
    first = take(tmp_path, SOURCE[:192_000], "ts", "mp2")
    data = first + take(tmp_path, TAKES[2], "ts", "mp2", **OTHER_PID)
    with AudioReader(io.BytesIO(data)) as reader:
        assert len(reader.tracks) == 1


def test_a_stream_that_changes_from_picture_to_sound(tmp_path):
    film = take(tmp_path, TAKES[0], "ts", "aac", 48_000, video="libx264")
    with AudioReader(io.BytesIO(film + take(tmp_path, TAKES[1], "ts", "aac", 48_000))) as reader:
        found = np.concatenate(list(reader.blocks()))[::3, 0] * 32768
        assert list(map(str, reader.tracks)) == ["0 (aac, mono)"]
    assert_plays(found[-160_000:], TAKES[1])


def test_joined_broadcasts_keep_to_the_chosen_track(tmp_path):
    tracks = ({"fra": samples[::-1], "eng": samples} for samples in TAKES[:2])
    data = b"".join(encode_tracks(tmp_path / "a.ts", each).read_bytes() for each in tracks)
    assert_plays(read_mono(io.BytesIO(data), track=1), SOURCE[:192_000], 0.2, but=(1.9, 2.3))
    with pytest.warns(TrackWarning):
        assert_plays(read_mono(io.BytesIO(data))[:32_000], TAKES[0][::-1])


@pytest.mark.parametrize(("suffix", "codec"), [("oga", "flac"), ("mp3", "libmp3lame")])
@pytest.mark.parametrize("gains", [(1, -1), (0, 1)])
def test_channels_that_the_first_take_lacks_do_not_cancel(tmp_path, suffix, codec, gains):
    stereo = encode(tmp_path / f"b.{suffix}", TAKES[1][:, None] * np.int16(gains), codec)
    found = read_mono(io.BytesIO(take(tmp_path, TAKES[0], suffix, codec) + stereo.read_bytes()))
    levels = found[40_000:184_000].reshape(9, -1).std(axis=1) / TAKES[1].std()
    assert 0.4 < levels.min() <= levels.max() < 1.1


def test_the_low_channel_of_surround_sound_after_stereo(tmp_path):
    surround = encode(tmp_path / "b.oga", TAKES[1][:, None] * np.int16([0, 0, 0, 1, 0, 0]), "flac")
    data = take(tmp_path, TAKES[0], "oga", "flac", channels=2) + surround.read_bytes()
    found = np.concatenate(list(read_blocks(io.BytesIO(data)))) * 32768
    np.testing.assert_array_equal(found, SOURCE[:192_000, None].repeat(2, axis=1))


def test_a_tag_with_a_picture_between_mp3s_takes_no_time(tmp_path):
    tag = b"ID3\3\0\0\0\4\0\0" + np.random.default_rng(0).bytes(1 << 16)
    first, *others = (take(tmp_path, each, "mp3", "libmp3lame", 48_000) for each in TAKES)
    assert_whole(b"".join([first, tag, *others]), 0.1)


def test_an_attached_file_is_not_a_joined_one(tmp_path):
    attached = take(tmp_path, TAKES[0], "mka", "flac")
    with av.open(tmp_path / "take.mka") as source, av.open(tmp_path / "a.mka", "w") as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        output.add_attachment("first.mka", "audio/x-matroska", attached)
        for packet in source.demux():
            packet.stream = stream
            output.mux([packet] * bool(packet.size))
    np.testing.assert_array_equal(read_mono(tmp_path / "a.mka"), TAKES[0])


def test_a_take_that_cannot_be_read_is_an_error_unless_it_is_only_a_header(tmp_path):
    first, second = (take(tmp_path, each, "m4a", "alac") for each in TAKES[:2])
    np.testing.assert_array_equal(read_mono(io.BytesIO(first + second[:100])), TAKES[0])
    with pytest.raises(DamageError, match="a file is joined to it"):
        read_mono(io.BytesIO(first + second[:100_000]))
