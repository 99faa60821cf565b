"""Every ordinary file is read whole, and a damaged one is named."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from audio_files import at_rate, encode, frame_f1, write_wav

import stapes
from stapes.audio import find_audio, read_mono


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
def test_ordinary_formats_whatever_their_suffix(tmp_path, talk, name, codec, rate, options):
    path = encode(tmp_path / name, at_rate(talk, rate), codec, rate, **options)
    assert abs(len(read_mono(path)) - len(talk)) < 2_000
    found = stapes.detect(path)
    assert frame_f1(found, stapes.detect(talk, 16_000)) > 0.93
    for misnamed in ("b.wav", "b.mp3", "b.txt", "b"):
        assert stapes.detect(shutil.copy(path, tmp_path / misnamed)) == found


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
    assert len(read_mono(tmp_path / "a.amr")) == 32_000


def test_joined_mp3s_with_no_length_header_and_a_change_of_rate(tmp_path, talk):
    first = encode(tmp_path / "1.mp3", talk, "libmp3lame", write_xing="0")
    stereo = np.repeat(at_rate(talk, 44_100)[:, None], 2, axis=1)
    second = encode(tmp_path / "2.mp3", stereo, "libmp3lame", 44_100)
    tag = b"TAG" + bytes(125)
    (tmp_path / "both.mp3").write_bytes(first.read_bytes() + tag + second.read_bytes() + tag)
    assert abs(len(read_mono(tmp_path / "both.mp3")) - 2 * len(talk)) < 4_000


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv"])
def test_sound_that_starts_after_the_picture_keeps_the_videos_times(tmp_path, talk, name):
    path = encode(tmp_path / name, talk, "aac", video=True, delay=2)
    expected = [(start + 2, end + 2) for start, end in stapes.detect(talk, 16_000)]
    assert frame_f1(stapes.detect(path), expected) > 0.9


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
    assert stapes.detect(name) == stapes.detect(talk, 16_000)


def test_a_playlist_opens_nothing_else(tmp_path, monkeypatch, talk):
    monkeypatch.chdir(tmp_path)
    write_wav(Path("other.wav"), talk)
    Path("list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(ValueError, match="not a readable"):
        stapes.detect("list.wav")


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.wav", "pcm_s16le", {"rf64": "always"}),
        ("a.aiff", "pcm_s16be", {}),
        ("a.flac", "flac", {}),
        ("a.mp3", "libmp3lame", {}),
        ("a.webm", "libopus", {}),
        ("a.m4a", "aac", {"movflags": "faststart"}),
    ],
)
def test_a_truncated_file_is_named_with_the_time_reached(tmp_path, talk, name, codec, options):
    path = encode(tmp_path / name, talk, codec, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"{name}: damaged or cut short at") as refusal:
        stapes.detect(path)
    assert 2 < float(re.search(r"at ([\d.]+) s", str(refusal.value))[1]) < 5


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
def test_a_tag_at_the_end_is_not_damage(tmp_path, talk, name, codec, tag):
    path = encode(tmp_path / name, talk, codec)
    path.write_bytes(path.read_bytes() + tag)
    assert abs(len(read_mono(path)) - len(talk)) < 2_000


def test_float_files_may_pass_full_scale_but_not_hold_int16_values_or_nan(tmp_path, talk):
    hot = (talk / 32768).astype(np.float32)
    hot[100] = 20
    assert stapes.detect(encode(tmp_path / "a.wav", hot, "pcm_f32le"))
    for spoiled, named in ((talk.astype(np.float32), "int16 scale"), (hot * np.nan, "NaN")):
        with pytest.raises(ValueError, match=f"a.wav: .*{named}"):
            stapes.detect(encode(tmp_path / "a.wav", spoiled, "pcm_f32le"))


@pytest.mark.parametrize("content", [b"", b"just some words\n" * 50])
def test_what_is_not_audio(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(ValueError, match=r"a\.wav: "):
        stapes.detect(tmp_path / "a.wav")


def test_a_rate_that_contradicts_the_file(conversation_path):
    with pytest.raises(ValueError, match="16000 Hz, not 8000"):
        stapes.detect(conversation_path, 8_000)


def test_finding_audio_skips_hidden_files_and_survives_a_loop(tmp_path):
    for name in ("b/2.MP3", "a.wav", "notes.txt", "._a.wav", ".cache/c.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / "a.wav", tmp_path / "b" / "2.MP3"]
