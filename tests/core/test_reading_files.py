"""Every ordinary file is read whole, and a damaged one is named."""

import io
import os
import shutil
import struct
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from audio_files import (
    assert_plays,
    at_rate,
    babble,
    encode,
    encode_tracks,
    frame_f1,
    silenced,
    write_wav,
)

import stapes
from stapes.audio import TrackWarning, find_audio, read_blocks, read_mono
from stapes.audio.reading import AudioReader, search_folder

SOURCE = babble(4)


@pytest.fixture(scope="module")
def talk(conversation):
    return conversation[:112_345]


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("a.wav", "pcm_s24le", 96_000, {}),
        ("a.wav", "pcm_f32le", 16_000, {}),
        ("a.wav", "pcm_mulaw", 8_000, {}),
        ("a.aiff", "pcm_s16be", 22_050, {}),
        ("a.mp3", "libmp3lame", 44_100, {}),
        ("no-length.mp3", "libmp3lame", 16_000, {"write_xing": "0"}),
        ("a.m4a", "aac", 44_100, {}),
        ("a.webm", "libopus", 48_000, {}),
        ("a.ogg", "libopus", 48_000, {}),
        ("a.mp4", "aac", 48_000, {"video": True}),
        ("a.mkv", "flac", 16_000, {"video": True}),
    ],
)
def test_ordinary_formats_whatever_their_suffix(tmp_path, name, codec, rate, options):
    path = encode(tmp_path / name, at_rate(SOURCE, rate), codec, rate, **options)
    found = read_mono(path)
    assert_plays(found, SOURCE)
    for misnamed in ("b.wav", "b.mp3", "b.txt", "b"):
        np.testing.assert_array_equal(read_mono(shutil.copy(path, tmp_path / misnamed)), found)


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [("a.wmv", "wmav2", "wmv2"), ("a.mkv", "libopus", "mpeg4"), ("a.flv", "aac", "flv")],
)
def test_large_pictures_around_a_dropout_are_not_damage(tmp_path, name, codec, video):
    def drop(seconds):
        return None if 1 < seconds < 2 else seconds

    path = encode(tmp_path / name, SOURCE, codec, video=video, noisy=True, retime=drop)
    assert_plays(read_mono(path), silenced(SOURCE, 1, 2))


@pytest.mark.parametrize("codec", ["flac", "libopus"])
def test_an_ogg_that_was_captured_from_the_middle_of_a_stream(tmp_path, codec):
    source = babble(8)
    pages = encode(tmp_path / "a.ogg", source, codec).read_bytes().split(b"OggS")
    found = read_mono(io.BytesIO(b"OggS".join(pages[:3] + pages[6:])))
    assert 4.5 < len(found) / 16_000 < 5.1
    assert_plays(found, source[-len(found) :], late=0.01)


def test_a_flac_whose_frames_are_numbered_by_sample_as_in_old_files(tmp_path):
    def checksum(data, polynomial, bits):
        value = 0
        for byte in data:
            value ^= byte << bits - 8
            for _ in range(8):
                value = (value << 1 ^ polynomial * (value >> bits - 1)) & (1 << bits) - 1
        return value.to_bytes(bits // 8)

    source, start, frames = SOURCE[:24_000], 0, []
    for size in (500, 1_000) * 16:
        header = b"\xff\xf8\x75\x08" + chr(start).encode() + (size - 1).to_bytes(2)
        body = header + checksum(header, 7, 8) + b"\2" + source[start:][:size].byteswap().tobytes()
        frames.append(body + checksum(body, 0x8005, 16))
        start += size
    fields = (16_000 << 44 | 15 << 36 | start).to_bytes(8)
    head = b"fLaC\x80\0\0\x22" + struct.pack(">HH6x", 500, 1_000) + fields + bytes(16)
    np.testing.assert_array_equal(read_mono(io.BytesIO(head + b"".join(frames))), source)


def test_an_open_file_can_be_read_twice_and_from_where_it_stands(tmp_path):
    data = encode(tmp_path / "a.flac", SOURCE, "flac").read_bytes()
    file = io.BytesIO(b"a preamble" + data)
    file.seek(10)
    for _ in range(2):
        np.testing.assert_array_equal(read_mono(file), SOURCE)
    file.read()
    with pytest.raises(stapes.StapesError, match=r"at its end; call seek\(0\)"):
        read_mono(file)
    with (tmp_path / "a.flac").open() as text, pytest.raises(stapes.StapesError, match='"rb"'):
        read_mono(text)


def test_tags_in_latin_1(tmp_path, talk):
    wav = write_wav(tmp_path / "a.wav", talk).read_bytes()
    tags = b"LIST\x12\0\0\0INFOINAM\6\0\0\0caf\xe9\0\0"
    size = (len(wav) + len(tags) - 8).to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(b"RIFF" + size + wav[8:36] + tags + wav[36:])
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav"), talk)


def test_amr(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (100, 32), np.uint8)
    frames[:, 0] = 0x3C  # a good frame of 20 ms at 12.2 kbit/s
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + frames.tobytes())
    found = read_mono(tmp_path / "a.amr")
    assert len(found) == 32_000
    assert found.reshape(4, -1).std(axis=1).min() > 100


@pytest.mark.parametrize("channels", [6, 8, 16])
def test_speech_in_one_of_many_channels(tmp_path, talk, channels):
    audio = np.zeros((len(talk), channels), np.int16)
    audio[:, -2] = talk
    path = write_wav(tmp_path / "a.wav", audio, 24_000)
    assert stapes.detect(path) == stapes.detect(talk, 24_000) != []
    assert stapes.detect(path, channel=0) == []


def test_one_channel_from_inverted_stereo(tmp_path, talk):
    path = write_wav(tmp_path / "a.wav", np.stack([talk, -talk, 0 * talk], axis=1))
    np.testing.assert_array_equal(read_mono(path), talk)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these names")
@pytest.mark.parametrize(
    "name", ["take:1.wav", "with space.wav", "речь 語.wav", "pipe:0", "concat:a|b", "%d.png", "-"]
)
def test_a_name_is_a_local_file(tmp_path, monkeypatch, talk, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError):
        stapes.detect(name)
    write_wav(tmp_path / name, talk)
    np.testing.assert_array_equal(read_mono(name), talk)


def test_a_playlist_opens_nothing_else(tmp_path, monkeypatch, talk):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("other.wav"), talk)
    Path("list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(ValueError, match="not a readable"):
        stapes.detect("list.wav")


@pytest.mark.parametrize("size", [0xFFFF_FFFF, 0x7FFF_F000, 0x8000_0024, 0, 2 * 112_345 + 44])
def test_a_wav_from_a_pipe_or_a_careless_writer_is_not_damaged(tmp_path, talk, size):
    data = bytearray(write_wav(tmp_path / "a.wav", talk).read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(data)
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav"), talk)


def test_a_wav_cut_between_packets(tmp_path, talk):
    path = write_wav(tmp_path / "a.wav", talk)
    path.write_bytes(path.read_bytes()[: 44 + (1 << 16)])
    with pytest.raises(ValueError, match=r"cut short at 2\.05 s"):
        stapes.detect(path)


@pytest.mark.parametrize(
    ("name", "codec", "tag"),
    [
        ("a.flac", "flac", b"TAG" + bytes(125)),
        ("a.mp3", "libmp3lame", b"APETAGEX" + np.random.default_rng(0).bytes(50_000)),
    ],
    ids=["ID3v1", "APE with a picture"],
)
def test_a_tag_at_the_end_is_not_damage(tmp_path, name, codec, tag):
    path = encode(tmp_path / name, SOURCE, codec)
    path.write_bytes(path.read_bytes() + tag)
    assert_plays(read_mono(path), SOURCE)


def test_float_files_may_pass_full_scale_but_not_hold_int16_values_or_nan(tmp_path, talk):
    hot = (talk / 32768).astype(np.float32)
    hot[100] = 20
    assert stapes.detect(encode(tmp_path / "a.wav", hot, "pcm_f32le"))
    for spoiled, named in ((talk.astype(np.float32), "int16 scale"), (hot * np.nan, "NaN")):
        with pytest.raises(ValueError, match=f"a.wav: .*{named}"):
            stapes.detect(encode(tmp_path / "a.wav", spoiled, "pcm_f32le"))


@pytest.mark.parametrize("content", [b"", b"ID3", b"just some words\n" * 50], ids=len)
@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "ts"])
def test_what_is_not_audio_gets_one_message(tmp_path, capfd, suffix, content):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(stapes.StapesError, match=rf"a\.{suffix}: "):
        stapes.detect(tmp_path / f"a.{suffix}")
    assert capfd.readouterr() == ("", "")


def test_a_rate_that_contradicts_the_file(conversation_path):
    with pytest.raises(ValueError, match="16000 Hz, not 8000"):
        stapes.detect(conversation_path, 8_000)


def test_finding_audio_skips_hidden_files_and_survives_a_loop(tmp_path):
    for name in ("b/2.MP3", "a.wav", "notes.txt", "._a.wav", ".cache/c.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / "a.wav", tmp_path / "b" / "2.MP3"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps no pipes in folders")
def test_a_folders_search_lists_what_it_passed_over_and_opens_no_pipe(tmp_path):
    audio = [tmp_path / f"a.{suffix}" for suffix in ("3ga", "m4r", "tta", "vob")]
    for path in (*audio, tmp_path / "a.xyz"):
        path.touch()
    os.mkfifo(tmp_path / "pipe.wav")
    assert search_folder(tmp_path) == (audio, [tmp_path / "a.xyz", tmp_path / "pipe.wav"])


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("a.g722", "g722", 16_000, {}),
        ("a.tta", "tta", 16_000, {}),
        ("a.wv", "wavpack", 16_000, {}),
        ("a.wma", "wmav2", 16_000, {}),
        ("a.m4r", "aac", 16_000, {"container": "ipod"}),
        ("a.3ga", "aac", 16_000, {"container": "3gp"}),
        ("a.vob", "mp2", 48_000, {"video": True}),
        ("a.wav", "adpcm_ima_wav", 16_000, {}),
        ("a.wav", "libmp3lame", 16_000, {}),
        ("a.caf", "pcm_s16be", 16_000, {"piped": True}),
        ("a.aiff", "pcm_s16be", 16_000, {"piped": True}),
        ("a.au", "pcm_s16be", 16_000, {"piped": True}),
        ("a.w64", "pcm_s16le", 16_000, {"piped": True}),
        ("a.wav", "pcm_s16le", 16_000, {"piped": True, "rf64": "always"}),
        ("a.flac", "flac", 16_000, {"piped": True}),
        ("a.webm", "libopus", 48_000, {"piped": True}),
        ("a.avi", "libmp3lame", 16_000, {"piped": True, "video": True}),
        ("a.flv", "aac", 16_000, {"piped": True}),
    ],
)
def test_rarer_formats_and_files_from_a_pipe(tmp_path, name, codec, rate, options):
    path = encode(tmp_path / name, at_rate(SOURCE, rate), codec, rate, **options)
    assert_plays(read_mono(path), SOURCE)


@pytest.mark.parametrize(
    "codec", ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le"]
)
def test_every_sample_type_has_one_full_scale(tmp_path, codec):
    ramp = np.arange(-128, 128, dtype=np.int16) * 256
    [block] = read_blocks(encode(tmp_path / "a.wav", ramp, codec))
    np.testing.assert_array_equal(block[:, 0], ramp / np.float32(32768), strict=True)


@pytest.mark.parametrize("codec", ["s16le", "s24le", "s32le", "f32le", "mulaw", "alaw"])
def test_a_plain_wav_gives_the_samples_that_ffmpeg_would(tmp_path, codec):
    noise = np.random.default_rng(0).uniform(-1, 1, (70_000, 3))
    wav, other = (encode(tmp_path / name, noise, f"pcm_{codec}") for name in ("a.wav", "a.nut"))
    for options in ({}, {"start_seconds": 0.01, "end_seconds": 4.2}):
        ours, theirs = (np.concatenate(list(read_blocks(path, **options))) for path in (wav, other))
        np.testing.assert_array_equal(ours, theirs, strict=True)
    np.testing.assert_allclose(ours, noise[160:67_200], atol=0.03)


def test_eight_planar_channels(tmp_path, talk):
    audio = np.stack([np.roll(talk[:8_000], shift) for shift in range(8)], axis=1)
    blocks = read_blocks(encode(tmp_path / "a.wv", audio, "wavpack"))
    np.testing.assert_array_equal(np.concatenate(list(blocks)) * 32768, audio)


def test_a_wav_with_no_samples(tmp_path, talk):
    assert stapes.detect(write_wav(tmp_path / "a.wav", talk[:0])) == []


def test_ac3_that_a_wav_calls_pcm(tmp_path, talk):
    stereo = np.repeat(at_rate(talk, 48_000)[:, None], 2, axis=1)
    frames = encode(tmp_path / "a.spdif", stereo, "ac3", 48_000).read_bytes()
    path = write_wav(tmp_path / "a.wav", np.frombuffer(frames, "<i2").reshape(-1, 2), 48_000)
    assert frame_f1(stapes.detect(path), stapes.detect(talk, 16_000)) > 0.9


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.aiff", "pcm_s16be"),
        ("a.w64", "pcm_s16le"),
        ("a.caf", "pcm_s16be"),
    ],
)
def test_a_recorder_that_crashed_left_the_header_of_its_first_chunk(tmp_path, talk, name, codec):
    path = encode(tmp_path / name, talk[:1024], codec)
    rest = talk[1024:].astype(">i2" if codec.endswith("be") else "<i2")
    path.write_bytes(path.read_bytes() + rest.tobytes())
    np.testing.assert_array_equal(read_mono(path), talk)


@pytest.mark.parametrize(
    "trailer",
    [
        b"LIST" + struct.pack("<I", 5_000) + b"junk" * 1_250,
        b"ID3\3\0\0\0\0\x20\0" + b"junk" * 1_024,
        b"TAG" + b"x" * 125,
        bytes(500),
    ],
    ids=["a chunk", "ID3v2", "ID3v1", "padding"],
)
def test_what_follows_a_wavs_audio_is_not_audio(tmp_path, talk, trailer):
    path = write_wav(tmp_path / "a.wav", talk)
    path.write_bytes(path.read_bytes() + trailer)
    np.testing.assert_array_equal(read_mono(path), talk)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files")
@pytest.mark.parametrize(
    ("size", "stated"),
    [(20_000_000, 2_048), (2_200_000_000, 0x7FFF_F000), (4_400_000_000, 4_400_000_000 % 2**32)],
)
def test_a_huge_wav_whose_header_stops_in_silence(tmp_path, talk, size, stated):
    header = bytearray(write_wav(tmp_path / "a.wav", talk[:0]).read_bytes())
    header[4:8], header[40:44] = struct.pack("<I", stated + 36), struct.pack("<I", stated)
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(header)
        file.seek(44 + size - talk.nbytes)
        file.write(talk.tobytes())
    start = (size // 2 - len(talk)) / 16_000
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav", start_seconds=start), talk)
    if size < 1e9:
        with AudioReader(tmp_path / "a.wav") as reader:
            assert sum(map(len, reader.blocks())) == size // 2


def test_big_endian_wav_is_refused(tmp_path, talk):
    fields = (36 + talk.nbytes, b"WAVEfmt ", 16, 1, 1, 16_000, 32_000, 2, 16, b"data", talk.nbytes)
    header = b"RIFX" + struct.pack(">I8sIHHIIHH4sI", *fields)
    with pytest.raises(ValueError, match="big-endian"):
        stapes.detect(io.BytesIO(header + talk.astype(">i2").tobytes()))


@pytest.mark.parametrize(
    ("name", "codec", "change"),
    [
        ("a.mp3", "libmp3lame", lambda data: data + b"\r\n"),
        ("a.mp3", "libmp3lame", lambda data: data + bytes(100_000)),
        ("a.aac", "aac", lambda data: data[:-77]),
        ("a.aac", "aac", lambda data: data[77:]),
        ("a.ac3", "ac3", lambda data: data[:-77]),
        ("a.ts", "mp2", lambda data: data[188 * 3 : -77]),
    ],
)
def test_trailing_bytes_and_recordings_that_begin_or_stop_inside_a_frame(
    tmp_path, name, codec, change
):
    path = encode(tmp_path / name, at_rate(SOURCE, 48_000), codec, 48_000)
    path.write_bytes(change(path.read_bytes()))
    assert_plays(read_mono(path), SOURCE)


def test_an_amrs_comfort_noise_frames_keep_their_time():
    speech = b"".join(b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(25))
    pause = b"\x44" + bytes(5) + b"\x7c" * 49
    samples = read_mono(io.BytesIO(b"#!AMR\n" + speech + pause + speech))
    assert len(samples) == 32_000
    assert min(samples[:8_000].std(), samples[-8_000:].std()) > 100


@pytest.mark.parametrize("name", ["two.mkv", "two.mp4"])
def test_the_default_track_is_read_and_another_can_be_chosen(tmp_path, talk, name):
    path = encode_tracks(tmp_path / name, {"fra": 0 * talk, "eng": talk}, default="eng")
    with pytest.warns(TrackWarning, match=r"track 1 .*track=.*0 \(fra, aac, mono\), 1 \(eng"):
        found = stapes.detect(path)
    with warnings.catch_warnings(action="error"):
        assert found == stapes.detect(path, track=1) != []
        assert stapes.detect(path, track=0) == []
    assert stapes.probabilities(path, track=0).values.max() < 0.5
    with AudioReader(path) as reader:
        assert list(map(str, reader.tracks)) == ["0 (fra, aac, mono)", "1 (eng, aac, mono)"]
        assert (reader.track_number, reader.has_picture) == (1, False)
    for wrong in (2, -1):
        with pytest.raises(ValueError, match=f"no audio track {wrong}: it has 2"):
            stapes.detect(path, track=wrong)


def test_with_no_default_the_track_with_most_channels_is_read(tmp_path):
    tracks = {"fra": 0 * SOURCE, "eng": np.stack([SOURCE, SOURCE], axis=1)}
    with pytest.warns(TrackWarning):
        found = read_mono(encode_tracks(tmp_path / "two.ts", tracks))
    assert_plays(found, SOURCE)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac")])
def test_a_files_bytes_are_not_taken_for_samples(tmp_path, talk, name, codec):
    untagged = {"id3v2_version": "0"} if name == "a.mp3" else {}
    data = encode(tmp_path / name, talk, codec, **untagged).read_bytes()
    with pytest.raises(ValueError, match="an audio file, not raw PCM"):
        stapes.detect(data, 16_000)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mka", "pcm_s16le")])
@pytest.mark.parametrize("error", [KeyboardInterrupt, TimeoutError])
def test_a_failed_read_is_not_taken_for_the_end_of_the_file(tmp_path, talk, name, codec, error):
    class Interrupted(io.BytesIO):
        def read(self, count=-1):
            if 60_000 < self.tell() < 200_000:
                raise error
            return super().read(min(count, 4_096))

    with pytest.raises(error):
        stapes.detect(Interrupted(encode(tmp_path / name, talk, codec).read_bytes()))


def test_raw_stereo_is_not_decoded_as_another_format(tmp_path, conversation):
    path = tmp_path / "talk.raw"
    path.write_bytes(conversation[16_000:].repeat(2).tobytes())
    with pytest.raises(stapes.StapesError, match="no header"):
        stapes.detect(path)
