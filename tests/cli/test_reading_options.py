"""Tracks, ranges and damage, on each command that reads files."""

import io
import json
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from audio_files import at_rate, decode, encode, write_wav

import stapes
from stapes.labels import read_labels

OUTPUTS = {"detect": "out.json", "trim": "out.wav", "split": "out", "plot": "out.png"}


@pytest.fixture(params=OUTPUTS)
def run(request, run_cli):
    """Runs one command, and checks that it wrote something only if it succeeded."""
    if request.param == "plot":
        pytest.importorskip("matplotlib")

    def run(*arguments):
        output = Path(OUTPUTS[request.param])
        done = run_cli(request.param, *arguments, "-o", output, "--force")
        assert done.code or output.exists()
        return done

    return run


def clips():
    lines = map(json.loads, Path("out/manifest.jsonl").read_text().splitlines())
    return {
        stapes.Segment(line["start"], line["end"]): decode(Path("out", line["audio_filepath"]))[0]
        for line in lines
    }


def two_tracks(path, *tracks):
    """The last is the default one."""
    with av.open(path, "w") as output:
        streams = [output.add_stream("pcm_s16le", 16_000, layout="mono") for _ in tracks]
        streams[0].metadata["title"] = "red\x1b[31m\nline"
        streams[-1].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None].copy(), "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            output.mux(stream.encode(frame) + stream.encode(None))
    return path


def test_other_tracks_are_named_until_one_is_chosen(run, talk):
    path = two_tracks("two.mkv", talk, talk[16_000:])
    code, _, err = run(path)
    assert code == 0 and "two.mkv: read audio track 1 of the 2" in err
    assert "\x1b" not in err and "\nline" not in err
    code, _, err = run(path, "--track", 0)
    assert code == 0 and "track" not in err
    code, _, err = run(path, "--track", 2)
    assert code == 1 and "track 2" in err


@pytest.mark.parametrize("options", [(), ("--track", 0)])
def test_the_track_that_is_heard_is_the_one_cut(run_cli, talk, options, true):
    tracks = (talk, np.roll(talk, 20_000))
    run_cli("split", two_tracks("two.mkv", *tracks), "-o", "out", *options)
    true(list(clips()), delay=0 if options else 1.25)
    chosen = tracks[0 if options else 1]
    assert list(clips()) == stapes.detect(chosen, 16_000, pad_seconds=0.15)
    for segment, samples in clips().items():
        np.testing.assert_array_equal(samples[:, 0], chosen[segment.to_slice(16_000)])


def test_damage_is_an_error_or_one_warning(run, talk):
    path = Path(write_wav("cut.wav", talk))
    path.write_bytes(path.read_bytes()[:99_000])
    code, _, err = run(path)
    assert code == 1 and "--allow-damage" in err
    code, _, err = run(path, "--allow-damage")
    assert code == 0 and err.count("stapes: cut.wav") == 1


def test_a_range_that_holds_nothing_is_refused(run, talk):
    write_wav("a.wav", talk)
    assert run("a.wav", "--start-seconds", 99).code == 1
    assert "later than" in run("a.wav", "--start-seconds", 3, "--end-seconds", 2).err


@pytest.mark.parametrize("output", ["a.csv", "a.TextGrid"])
def test_a_range_has_the_times_of_the_whole_file(run_cli, conversation_path, output, true):
    run_cli("detect", conversation_path, "--start-seconds", 8, "--end-seconds", 16, "-o", output)
    expected = stapes.detect(conversation_path, start_seconds=8, end_seconds=16)
    true(expected, 8, 16)
    assert 8 <= expected[0].start < expected[-1].end <= 16
    np.testing.assert_allclose(read_labels(Path(output)), expected, atol=1e-3)


@pytest.mark.parametrize(("start", "end"), [(1.50001, 5.33333), (1.777, 5.1), (0, 99)])
def test_a_range_is_cut_at_its_true_samples(run_cli, talk, start, end):
    audio = at_rate(talk, 44_100)[:, None]
    path = encode("a.flac", audio, "flac", 44_100)
    options = ("--start-seconds", start, "--end-seconds", end, "--threshold", 0.2)
    assert run_cli("split", path, *options, "-o", "out").code == 0
    assert run_cli("trim", path, *options, "-o", "out.wav").code == 0
    for segment, samples in clips().items():
        assert start - 1e-4 <= segment.start < segment.end <= end + 1e-4
        np.testing.assert_array_equal(samples, audio[segment.to_slice(44_100)])
    trimmed, pieces = decode("out.wav")[0], list(clips().values())
    changed = np.flatnonzero(trimmed != np.concatenate(pieces))
    assert len(pieces) == 2 and set(changed - len(pieces[0])) <= set(range(441))  # the join


@pytest.mark.parametrize(("name", "codec"), [("late.ts", "mp2"), ("late.flv", "aac")])
def test_sound_that_starts_late_is_cut_where_it_plays(run_cli, talk, name, codec, true):
    encode(name, talk, codec, delay=3, video=name.endswith(".ts"))
    assert run_cli("split", name, "-o", "out").code == 0
    assert list(clips()) == stapes.detect(name, pad_seconds=0.15)
    true(list(clips()), delay=3 * name.endswith(".ts"))  # sound alone starts at zero
    played = stapes.audio.read_mono(name)
    for segment, samples in clips().items():
        np.testing.assert_allclose(samples[:, 0], played[segment.to_slice(16_000)], atol=1)


@pytest.mark.parametrize("encoding", ["mulaw", "alaw", "float32"])
def test_raw_encodings(run_cli, monkeypatch, talk, encoding, true):
    name = {"float32": "f32le"}.get(encoding, encoding)
    for path, container in (("a.raw", name), ("a.wav", "wav")):
        encode(path, at_rate(talk, 8_000), f"pcm_{name}", 8_000, container=container)

    def piped(*arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("a.raw").read_bytes())))
        return run_cli(*arguments, "--raw-rate", 8_000, "--raw-encoding", encoding).out

    out = piped("detect", "-", "-f", "json", "--start-seconds", 1.5, "--end-seconds", 5)
    expected = stapes.detect("a.wav", start_seconds=1.5, end_seconds=5)
    assert json.loads(out)[0]["segments"] == [segment._asdict() for segment in expected] != []
    times = [float(line.split()[1]) for line in piped("listen").splitlines()]
    np.testing.assert_allclose(times, np.ravel(true(stapes.detect("a.wav"))), atol=1e-3)
