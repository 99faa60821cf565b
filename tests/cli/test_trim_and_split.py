import json
from pathlib import Path

import av
import numpy as np
import pytest
from audio_files import at_rate, decode, encode, write_wav

import stapes
from stapes.audio.excerpts import ExcerptWriter
from stapes.audio.reading import AudioReader
from stapes.audio.writing import Conversion, choose_encoding, open_writer
from stapes.cli.options import LISTENING_PAD_SECONDS


def speech_in(path, **settings):
    found = stapes.detect(path, pad_seconds=LISTENING_PAD_SECONDS, **settings)
    assert len(found) > 1
    return found


def assert_joined(samples, pieces, rate):
    """Every piece is in its place, and exact but for the 10 ms after a join."""
    expected = np.concatenate(pieces)
    assert samples.shape == expected.shape and expected.any()
    exact = np.ones(len(expected), bool)
    for join in np.cumsum([len(piece) for piece in pieces[:-1]], dtype=int):
        exact[join : join + round(rate / 100)] = False
    np.testing.assert_array_equal(samples[exact], expected[exact], strict=True)


def manifest(folder):
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "codec", "dtype", "rate", "channels"),
    [
        ("a.wav", "pcm_s16le", np.int16, 44_100, 2),
        ("a.wav", "pcm_s24le", np.int32, 48_000, 6),
        ("a.wav", "pcm_s32le", np.int32, 16_000, 1),
        ("a.wav", "pcm_f32le", np.float32, 22_050, 2),
        ("a.wav", "pcm_f64le", np.float64, 16_000, 1),
        ("a.wav", "pcm_u8", np.int16, 16_000, 1),
        ("a.wav", "pcm_mulaw", np.int16, 8_000, 1),
        ("a.flac", "flac", np.int16, 16_000, 1),
        ("a.flac", "flac", np.int32, 96_000, 2),
        ("a.aiff", "pcm_s24be", np.int32, 44_100, 2),
        ("a.m4a", "alac", np.int32, 44_100, 2),
        ("a.m4a", "alac", np.int16, 16_000, 1),
    ],
)
def test_trim_keeps_the_exact_samples(run_cli, tmp_path, talk, name, codec, dtype, rate, channels):
    audio = at_rate(talk, rate)[:, None] / 32768 * np.linspace(0.999, 0.3, channels)
    scale = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1
    source = encode(tmp_path / name, (audio * scale).astype(dtype), codec, rate)
    assert run_cli("trim", source, "-o", tmp_path / f"out-{name}").code == 0
    whole, _, _ = decode(source)
    expected = [whole[segment.to_slice(rate)] for segment in speech_in(source)]
    samples, *rest = decode(tmp_path / f"out-{name}")
    assert rest == [rate, codec]
    assert_joined(samples, expected, rate)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
@pytest.mark.parametrize("mono", [False, True])
def test_a_join_is_as_smooth_as_the_sound_itself(dtype, mono):
    """Loud hum on an offset. Stretches are tiny, touch, nearly touch, and meet at a block's end."""
    hum = 0.3 + 0.6 * np.sin(2 * np.pi * 97 * np.arange(200_000) / 16_000)
    audio = (np.stack([hum, hum / 2], axis=1) * (32767 if dtype is np.int16 else 1)).astype(dtype)
    encode("a.wav", audio, "pcm_s16le" if dtype is np.int16 else "pcm_f32le")
    with AudioReader("a.wav") as reader:
        block = len(next(reader.blocks()))
    spans = [(90, 900), (1_145, 1_245), (2_000, 3_000), (3_000, block - 100), (block - 20, 150_000)]
    spans.append((150_080, 200_000))
    segments = [stapes.Segment(start / 16_000, stop / 16_000) for start, stop in spans]
    with AudioReader("a.wav") as reader:
        ExcerptWriter(reader, ".wav", Conversion(mono=mono)).write(Path("b.wav"), segments)
    samples, pieces = decode("b.wav")[0], [audio[start:stop] for start, stop in spans]

    def roughness(signal):
        return np.abs(np.diff(signal[:, 0].astype(float), 2)).max()

    assert 0 < roughness(samples) < 3 * roughness(audio) < roughness(np.concatenate(pieces)) / 100
    assert len(samples) == sum(map(len, pieces))
    if not mono:
        assert_joined(samples, [*pieces[:2], audio[2_000 : block - 100], *pieces[4:]], 16_000)


@pytest.mark.parametrize("longest", [0, 0.2, 1.5, 9])
def test_long_pauses_are_shortened_and_short_ones_kept(run_cli, talk, longest):
    """The second channel holds each sample's own time, so the output says what was kept."""
    word, hush = talk[speech_in(write_wav("a.wav", talk))[0].to_slice(16_000)], talk[:8_000]
    audio = np.concatenate([hush, word, hush, word, *[hush] * 8, word, hush]) / 32768
    clock = np.arange(len(audio)) / 16_000
    encode("a.wav", np.stack([audio, clock / 100], axis=1), "pcm_f64le")
    speech = np.array(stapes.detect("a.wav", channel=0, pad_seconds=0))
    pauses = speech[1:, 0] - speech[:-1, 1]
    assert pauses.min() < 1.5 < pauses.max()

    options = ("--channel", 0, "--max-pause-seconds", longest)
    assert run_cli("trim", "a.wav", *options, "-o", "b.wav").code == 0
    kept = decode("b.wav")[0][:, 1] * 100
    assert (kept[0], kept[-1]) == pytest.approx(
        (speech[0, 0] - 0.15, speech[-1, 1] + 0.15), abs=1e-3
    )
    inner = np.searchsorted(kept, speech + np.array([0.02, -0.02])) / 16_000
    np.testing.assert_allclose(np.diff(inner) + 0.04, np.diff(speech), atol=1e-3)
    np.testing.assert_allclose(
        inner[1:, 0] - inner[:-1, 1] - 0.04, pauses.clip(0, longest), atol=1e-3
    )


@pytest.mark.parametrize("options", [(), ("--max-pause-seconds", 0.25)])
def test_each_end_has_its_own_pad(run_cli, talk, options):
    """A pause of just the two pads is what trim leaves anyway."""
    pads = ("--pad-start-seconds", 0.05, "--pad-end-seconds", 0.2)
    assert run_cli("trim", write_wav("a.wav", talk), *pads, *options, "-o", "b.wav").code == 0
    bare = stapes.detect("a.wav", pad_seconds=0)
    pieces = [talk[stapes.Segment(start - 0.05, end + 0.2).to_slice(16_000)] for start, end in bare]
    assert_joined(decode("b.wav")[0][:, 0], pieces, 16_000)


def test_trim_only_the_ends(run_cli, tmp_path, conversation, conversation_path):
    assert run_cli("trim", conversation_path, "--ends", "-o", tmp_path / "a.wav").code == 0
    first, *_, last = speech_in(conversation_path)
    expected = conversation[stapes.Segment(first.start, last.end).to_slice(16_000)]
    np.testing.assert_array_equal(decode(tmp_path / "a.wav")[0][:, 0], expected)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".ogg", ".opus", ".webm", ".flac", ".caf"])
def test_other_formats_keep_the_rate_and_channels(run_cli, tmp_path, talk, suffix):
    source = write_wav(tmp_path / "a.wav", np.repeat(at_rate(talk, 48_000)[:, None], 2, 1), 48_000)
    assert run_cli("trim", source, "-o", tmp_path / f"b{suffix}").code == 0
    samples, rate, _ = decode(tmp_path / f"b{suffix}")
    assert (rate, samples.shape[1]) == (48_000, 2)
    assert len(samples) / rate == pytest.approx(sum(s.duration for s in speech_in(source)), abs=0.1)


@pytest.mark.parametrize(
    ("source", "output", "options", "named"),
    [
        ("talk.wav", "talk.wav", ["--force"], "also an input"),
        ("talk.wav", "silent.wav", [], "already exists"),
        ("silent.wav", "new.wav", [], "no speech"),
        ("talk.wav", "new.wav", ["--ends", "--max-pause-seconds", "1"], "not both"),
        ("talk.wav", "new.xyz", [], "use one of"),
        ("talk.wav", "new.opus", [], "use --sample-rate 24000"),
        ("talk.wav", "new.flac", ["--bit-rate", "64k"], "lossless"),
        ("float.wav", "new.flac", [], "exactly"),
        ("six.wav", "new.mp3", [], "6 channels"),
        ("cut.wav", "new.wav", [], "cut short"),
    ],
)
def test_a_refused_trim_changes_no_file(run_cli, tmp_path, talk, source, output, options, named):
    whole = write_wav(tmp_path / "talk.wav", talk, 22_050)
    write_wav(tmp_path / "silent.wav", 0 * talk)
    write_wav(tmp_path / "six.wav", np.repeat(talk[:, None], 6, axis=1))
    encode(tmp_path / "float.wav", (talk / 32768).astype(np.float32), "pcm_f32le")
    (tmp_path / "cut.wav").write_bytes(whole.read_bytes()[:99_000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, err = run_cli("trim", tmp_path / source, "-o", tmp_path / output, *options)
    assert code == 1 and named in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("suffix", ["wav", "flac", "opus"])
def test_resampling_and_mono_keep_the_sound_and_its_times(run_cli, talk, suffix):
    """The channels are inverted, so that their plain mean would be silence."""
    wide = at_rate(talk, 44_100)
    write_wav("a.wav", np.stack([wide, -wide], axis=1), 44_100)
    options = ("--sample-rate", 16_000, "--mono")
    assert run_cli("split", "a.wav", *options, "-f", suffix, "-o", "out").code == 0
    assert run_cli("trim", "a.wav", *options, "-o", f"b.{suffix}").code == 0
    expected = [talk[segment.to_slice(16_000)] for segment in speech_in("a.wav")]
    paths = [Path("out", line["audio_filepath"]) for line in manifest(Path("out"))]
    for path, wanted in zip([*paths, f"b.{suffix}"], [*expected, np.hstack(expected)], strict=True):
        samples, rate, _ = decode(path)
        assert (rate, samples.shape[1]) == (48_000 if suffix == "opus" else 16_000, 1)
        samples = samples[:: rate // 16_000, 0]
        assert abs(len(samples) - len(wanted)) <= 2
        count = min(len(samples), len(wanted))
        assert np.corrcoef(samples[:count], wanted[:count])[0, 1] > 0.9


def test_mono_with_a_channel_is_that_channel_exactly(run_cli, talk):
    write_wav("a.wav", np.stack([talk[::-1], talk], axis=1))
    assert run_cli("trim", "a.wav", "--mono", "--channel", 1, "-o", "b.wav").code == 0
    expected = [talk[segment.to_slice(16_000)] for segment in speech_in("a.wav", channel=1)]
    assert_joined(decode("b.wav")[0][:, 0], expected, 16_000)


def test_resampled_telephone_audio_gets_sixteen_bits(run_cli, talk):
    encode("a.wav", at_rate(talk, 8_000), "pcm_mulaw", 8_000)
    run_cli("trim", "a.wav", "--sample-rate", 16_000, "-o", "b.wav")
    assert decode("b.wav")[1:] == (16_000, "pcm_s16le")


@pytest.mark.parametrize(
    ("name", "asked"), [("b.mp3", "32k"), ("b.m4a", "32000"), ("b.opus", "32")]
)
def test_the_bit_rate(run_cli, conversation_path, name, asked):
    assert run_cli("trim", conversation_path, "--bit-rate", asked, "-o", name).code == 0
    seconds = sum(segment.duration for segment in speech_in(conversation_path))
    assert Path(name).stat().st_size * 8 / seconds == pytest.approx(32_000, rel=0.25)


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize("bit_rate", [None, 128_000, 320_000])
def test_stereo_mp3_is_written_to_its_end(talk, rate, bit_rate):
    audio = np.stack([talk, talk[::-1]], axis=1)
    encoding = choose_encoding(".mp3", rate, av.AudioLayout("stereo"), bit_rate=bit_rate)
    with open_writer(Path("a.mp3"), encoding) as writer:
        writer.write(audio, rate)
    samples = decode("a.mp3")[0]
    assert samples.shape == audio.shape
    assert np.corrcoef(samples.ravel(), audio.ravel())[0, 1] > 0.9


def test_short_clips_are_left_out_and_counted(run_cli, conversation_path):
    segments = speech_in(conversation_path)
    least = round(sorted(segment.duration for segment in segments)[2], 7)
    err = run_cli("split", conversation_path, "--min-clip-seconds", least, "-o", "out").err
    kept = [(line["start"], line["end"]) for line in manifest(Path("out"))]
    assert kept == [segment for segment in segments if segment.duration > least - 1e-6]
    assert f"left out {len(segments) - len(kept)} under" in err
    assert len(list(Path("out").iterdir())) == len(kept) + 1 <= len(segments)


@pytest.mark.parametrize("video", [False, True])
@pytest.mark.parametrize(("command", "output"), [("trim", "b.wav"), ("split", "out")])
def test_a_dropped_picture_is_mentioned(run_cli, talk, command, output, video):
    code, _, err = run_cli(command, encode("a.mkv", talk, "flac", video=video), "-o", output)
    assert (code, "picture is dropped" in err) == (0, video)


def test_split_in_several_processes_writes_the_same(run_cli, talk):
    write_wav("set/a.wav", talk), write_wav("set/b.wav", talk[16_000:])
    for jobs in (1, 2):
        assert run_cli("split", "set", "--jobs", jobs, "-o", jobs).code == 0
    one, two = ({path.name: path.read_bytes() for path in Path(n).iterdir()} for n in "12")
    assert one == two and len(one) > 3


def test_split_respects_the_maximum_and_its_manifest_is_true(run_cli, tmp_path, talk, true):
    audio = np.stack([at_rate(talk, 44_100), at_rate(talk // 3, 44_100)], axis=1)
    source = encode(tmp_path / "a b.flac", audio, "flac", 44_100)
    assert run_cli("split", source, "-o", tmp_path / "out", "--max-segment-seconds", 1).code == 0
    lines = manifest(tmp_path / "out")
    expected = speech_in(source, max_segment_seconds=1)
    true(speech_in(source))
    assert [(line["start"], line["end"]) for line in lines] == expected
    assert len(list((tmp_path / "out").iterdir())) == len(lines) + 1
    for line, segment in zip(lines, expected, strict=True):
        samples, *rest = decode(tmp_path / "out" / line["audio_filepath"])
        assert rest == [44_100, "flac"] and line["source"] == str(source)
        assert line["duration"] == pytest.approx(len(samples) / 44_100, abs=1e-4)
        assert line["duration"] <= 1
        np.testing.assert_array_equal(samples, audio[segment.to_slice(44_100)])


def test_split_a_folder_twice_with_a_bad_file_and_the_output_inside(run_cli, tmp_path, talk):
    write_wav(tmp_path / "one/x.wav", talk)
    write_wav(tmp_path / "two/x.wav", talk)
    write_wav(tmp_path / "silent.wav", 0 * talk)
    (tmp_path / "bad.wav").write_text("not audio")
    arguments = ("split", tmp_path, "-o", tmp_path / "out")
    code, _, err = run_cli(*arguments)
    lines = manifest(tmp_path / "out")
    assert code == 1 and "bad.wav" in err
    assert {line["audio_filepath"].split("-")[0] for line in lines} == {"one/x", "two/x"}
    assert "already exists" in run_cli(*arguments).err
    run_cli(*arguments, "--force")
    assert manifest(tmp_path / "out") == lines


def test_split_never_writes_over_another_input(run_cli, tmp_path, talk):
    write_wav(tmp_path / "a.wav", talk)
    before = write_wav(tmp_path / "a-0001.wav", talk).read_bytes()
    code, _, err = run_cli("split", tmp_path, "-o", tmp_path, "--force")
    assert code == 1 and "also an input" in err
    assert (tmp_path / "a-0001.wav").read_bytes() == before
