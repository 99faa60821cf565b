"""What a stream takes beyond plain arrays: encodings, layouts, copies, and bytes that are files."""

import copy
import subprocess
import sys

import av
import numpy as np
import pytest
from audio_files import at_rate

import stapes
from stapes.audio import read_blocks
from stapes.audio.signatures import CONTAINER_HEAD_BYTES, is_container
from stapes.scoring import Scorer
from stapes.segments import to_segments


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def segments(chunks, rate=16_000, **options):
    stream = stapes.Stream(sample_rate=rate, **options)
    return to_segments([event for chunk in chunks for event in stream.push(chunk)] + stream.flush())


def write(path, samples, rate, codec, container=None, options=None, bit_rate=None):
    layout = "mono" if samples.ndim == 1 else "stereo"
    with av.open(str(path), "w", container, container_options=options) as file:
        track = file.add_stream(codec, rate, layout=layout)
        if bit_rate:
            track.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    return path.read_bytes()


@pytest.fixture(scope="module")
def stereo(conversation):
    return np.stack([conversation[:80_000], conversation[100_000:180_000]], axis=1)


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
@pytest.mark.parametrize("channels", [1, 2])
def test_telephone_bytes_score_as_ffmpegs_decoding_does(tmp_path, stereo, encoding, channels):
    audio = stereo[::2] if channels == 2 else stereo[::2, 0]
    codec = f"pcm_{encoding}"
    data = write(tmp_path / "raw", audio.copy(), 8_000, codec, encoding)
    write(tmp_path / "a.wav", audio.copy(), 8_000, codec)
    decoded = np.concatenate(list(read_blocks(tmp_path / "a.wav", 8_000)))
    options = {"sample_rate": 8_000, "channels": channels, "encoding": encoding}
    for chunks in (pieces(data, 160), pieces(data, 161), [np.frombuffer(data, np.uint8)]):
        scorer = Scorer(**options)
        found = [*np.concatenate([*map(scorer.push_settled, chunks)]), *scorer.flush_settled()]
        np.testing.assert_array_equal(found, stapes.probabilities(decoded, 8_000).values)
    first = next(stapes.utterances(pieces(data, 161), **options))
    expected = decoded[stapes.Segment(first.start, first.end).to_slice(8_000)] * 32768
    np.testing.assert_array_equal(first.audio, expected.squeeze().astype(np.int16), strict=True)


def test_float_bytes_may_split_anywhere_and_are_checked(stereo):
    data = (stereo / 32768).astype("<f4").tobytes()
    expected = stapes.detect(stereo, 16_000)
    for size in (640, 999):
        assert segments(pieces(data, size), channels=2, encoding="float32") == expected
    stream = stapes.Stream(sample_rate=16_000, encoding="float32")
    stream.push(bytes(6))
    with pytest.raises(ValueError, match="NaN"):
        stream.push(bytes(2) + np.float32([np.nan]).tobytes())
    with pytest.raises(ValueError, match="inside a sample"):
        stream.push(np.zeros(4, np.int16))


def test_an_unknown_encoding_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="pcm16, mulaw, alaw, float32, not 'ulaw'"):
        stapes.Stream(sample_rate=8_000, encoding="ulaw")


@pytest.mark.parametrize("dtype", [np.int16, ">i2"], ids=["taken as it is", "converted"])
@pytest.mark.parametrize("shape", [(-1,), (1, -1)])
def test_a_row_is_mono_or_interleaved_as_the_stream_was_told(stereo, shape, dtype):
    def rows(audio):
        return [chunk.astype(dtype).reshape(shape) for chunk in pieces(audio, 320)]

    assert segments(rows(stereo[:, 1])) == stapes.detect(stereo[:, 1], 16_000)
    assert segments(rows(stereo), channels=2) == stapes.detect(stereo, 16_000)
    assert segments(rows(stereo), channels=2, channel=1) == stapes.detect(stereo[:, 1], 16_000)
    with pytest.raises(ValueError, match="641 interleaved"):
        segments([np.zeros(641, dtype).reshape(shape)], channels=2)


def test_the_first_samples_decide_the_channels_of_a_stream_that_was_not_told(stereo):
    stream = stapes.Stream(sample_rate=16_000)
    stream.push(b"")
    with pytest.raises(ValueError, match="transpose"):
        stream.push(stereo.T)
    with pytest.raises(ValueError, match="NaN"):
        stream.push(np.full((9, 3), np.nan))
    assert to_segments(stream.push(stereo) + stream.flush()) == stapes.detect(stereo, 16_000)
    assert stream.channels == 2
    with pytest.raises(ValueError, match="channels=2"):
        stream.push(stereo[:, 0])
    with pytest.raises(ValueError, match="no channel 1"):
        segments([bytes(640)], channel=1)


@pytest.mark.parametrize("channel", [None, 1])
def test_utterances_take_the_blocks_of_a_stereo_file(tmp_path, stereo, channel):
    write(tmp_path / "a.wav", stereo, 16_000, "pcm_s16le")
    blocks = read_blocks(tmp_path / "a.wav")
    found = list(stapes.utterances(blocks, sample_rate=16_000, channel=channel))
    assert [each.segment for each in found] == stapes.detect(stereo, 16_000, channel=channel)
    assert {each.audio.shape[1] for each in found} == {2}


def test_speaking_follows_the_events(conversation):
    stream, last, seen = stapes.Stream(sample_rate=16_000, start_threshold=0.4), "end", set()
    for chunk in pieces(conversation, 320):
        last = [last, *(event.kind for event in stream.push(chunk))][-1]
        assert stream.speaking is (last == "start")
        seen.add(stream.speaking)
    assert seen == {False, True}
    stream.configure(start_threshold=0)
    for stop in (stream.flush, stream.reset, lambda: stream.drop(5)):
        stream.push(conversation[:32_000])
        assert stream.speaking
        stop()
        assert not stream.speaking


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_goes_on_by_itself(stereo, duplicate):
    audio = np.stack([at_rate(channel, 44_100) for channel in stereo.T], axis=1)
    data, stream = audio.tobytes(), stapes.Stream(sample_rate=44_100, channels=2)
    before = stream.push(data[:300_001])
    twin = duplicate(stream)
    assert (twin.speaking, twin.probability) == (stream.speaking, stream.probability)
    assert twin.model is stream.model
    for each in (stream, twin):
        events = before + each.push(data[300_001:]) + each.flush()
        assert to_segments(events) == stapes.detect(audio, 44_100)


def test_a_stream_never_imports_pyav():
    code = """
import sys, stapes
stapes.Stream(sample_rate=44_100, encoding="mulaw").push(bytes(9_000))
stapes.detect(bytes(9_000), 48_000)
assert "av" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


BARE_MP3 = {"id3v2_version": "0", "write_xing": "0"}


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        *[("a.mp3", "libmp3lame", rate, BARE_MP3) for rate in (8_000, 22_050, 44_100, 48_000)],
        ("a.mp3", "libmp3lame", 16_000, {"id3v2_version": "0"}),
        ("a.mp3", "libmp3lame", 16_000, {}),
        ("a.mp2", "mp2", 48_000, {}),
        *[
            (f"a.{suffix}", "aac", 16_000, {})
            for suffix in ("aac", "mp4", "mov", "ts", "flv", "mka")
        ],
        ("a.m4a", "aac", 16_000, {"movflags": "frag_keyframe+empty_moov"}),
        *[(f"a.{suffix}", "pcm_s16be", 16_000, {}) for suffix in ("aiff", "au", "caf")],
        *[(f"a.{suffix}", "pcm_s16le", 16_000, {}) for suffix in ("w64", "wav", "avi")],
        ("a.wav", "pcm_s16le", 16_000, {"rf64": "always"}),
        *[(f"a.{suffix}", "ac3", 48_000, {}) for suffix in ("ac3", "m2ts", "vob")],
        ("a.mpg", "mp2", 48_000, {}),
        ("a.eac3", "eac3", 48_000, {}),
        ("a.wv", "wavpack", 16_000, {}),
        ("a.tta", "tta", 16_000, {}),
        ("a.wma", "wmav2", 16_000, {}),
    ],
)
def test_a_files_bytes_get_one_error(tmp_path, conversation, name, codec, rate, options):
    audio, bit_rate = conversation[16_000:32_000], 64_000 if codec == "wmav2" else None
    data = write(tmp_path / name, audio, rate, codec, None, options, bit_rate)
    with pytest.raises(ValueError, match=r"an audio file, not raw PCM.*BytesIO"):
        stapes.detect(data, 16_000)


def test_no_stretch_of_real_samples_is_taken_for_a_file(tmp_path, conversation):
    quiet = conversation // 100
    kinds = [conversation.tobytes(), quiet.tobytes(), (conversation / 32768).astype("f4").tobytes()]
    kinds += [write(tmp_path / "raw", quiet, 8_000, f"pcm_{law}", law) for law in ("mulaw", "alaw")]
    # Steady signals that begin as an MP3 frame does, and repeat at its length of 384 bytes.
    kinds += [b"\xff\xfb\x94\x00" * 3_000, (b"\xff\xfb\x94\x00" + bytes(28)) * 400, b"G" * 9_000]
    for data in kinds:
        starts = range(0, min(len(data), 200_000), 10)
        assert not any(is_container(data[at : at + CONTAINER_HEAD_BYTES]) for at in starts)


@pytest.mark.parametrize("make", [Scorer, stapes.Stream, lambda: stapes.detect(bytes(100))])
def test_samples_never_get_a_default_rate(make):
    with pytest.raises(stapes.StapesError, match="sample_rate"):
        make()
