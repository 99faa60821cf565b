"""The formats for other programs, read by those programs."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
from audio_files import write_wav

import stapes
from stapes.labels.writing import FORMATS, Detection


def cues(path):
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux() if packet.size]
        times = [(p.pts * p.time_base, (p.pts + p.duration) * p.time_base) for p in packets]
        return container.format.name, np.array(times, float)


@pytest.mark.parametrize(("name", "demuxer"), [("a.srt", "srt"), ("a.VTT", "webvtt")])
def test_ffmpeg_reads_the_subtitles_that_the_suffix_chooses(run_cli, talk, name, demuxer, true):
    assert run_cli("detect", write_wav("a.wav", talk), "-o", name) == (0, "", "")
    found, times = cues(name)
    assert found == demuxer
    np.testing.assert_allclose(times, true(stapes.detect("a.wav")), atol=1e-3)


@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_cue_times_carry_into_minutes_and_hours(name):
    segments = [stapes.Segment(59.9996, 61.5), stapes.Segment(3599.9999, 360_000.25)]
    Path(f"a.{name}").write_text(FORMATS[name].render([Detection("a", "a", 360_001, segments)]))
    np.testing.assert_allclose(cues(f"a.{name}")[1], [(60, 61.5), (3600, 360_000.25)], rtol=1e-9)


def test_no_speech_gives_a_valid_vtt_and_no_srt(run_cli, talk):
    """Common readers refuse an SRT file with no cue."""
    write_wav("set/a.wav", talk), write_wav("set/b.wav", talk)
    arguments = ("detect", "set", "-f", "srt", "--output-folder", "out", "--force")
    assert run_cli(*arguments) == (0, "", "") and Path("out/b.srt").exists()
    write_wav("set/b.wav", 0 * talk)
    for code, out, err in (run_cli(*arguments), run_cli("detect", "set/b.wav", "-f", "srt")):
        assert (code, out) == (0, "") and err.startswith("stapes: set/b.wav: no speech")
    assert [path.name for path in Path("out").iterdir()] == ["a.srt"]
    assert run_cli("detect", "set/b.wav", "-o", "b.vtt") == (0, "", "")
    demuxer, times = cues("b.vtt")
    assert (demuxer, len(times)) == ("webvtt", 0)


def test_lhotse_reads_kaldi_segments(run_cli, conversation, talk, true):
    lhotse = pytest.importorskip("lhotse")
    files = {"b": write_wav("b.wav", conversation), "a_1": write_wav("a 1.wav", talk)}
    assert run_cli("detect", *files.values(), "-o", "data/segments").code == 0
    names = [line.split()[0] for line in Path("data/segments").read_text().splitlines()]
    assert names == sorted(set(names))
    Path("data/wav.scp").write_text("".join(f"{name} {path}\n" for name, path in files.items()))
    Path("data/utt2spk").write_text("".join(f"{name} {name}\n" for name in names))
    Path("data/text").write_text("".join(f"{name}\n" for name in names))

    recordings, supervisions, _ = lhotse.load_kaldi_data_dir("data", 16_000)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    for name, path in files.items():
        found = [(each.start, each.end) for each in supervisions if each.recording_id == name]
        np.testing.assert_allclose(found, true(stapes.detect(path)), atol=1e-3)


def test_lhotse_loads_the_audio_that_a_manifest_points_at(run_cli, talk, true):
    lhotse = pytest.importorskip("lhotse")
    assert run_cli("detect", write_wav("a.wav", talk), "-o", "elsewhere/a.jsonl").code == 0
    lines = lhotse.serialization.load_jsonl("elsewhere/a.jsonl")
    for line, segment in zip(lines, true(stapes.detect("a.wav")), strict=True):
        recording = lhotse.Recording.from_file(Path("elsewhere", line["audio_filepath"]))
        [samples] = recording.load_audio(offset=line["offset"], duration=line["duration"])
        np.testing.assert_array_equal(samples * 32768, talk[segment.to_slice(16_000)])


def test_merged_chunks_on_detect_and_split(run_cli, conversation_path):
    def merged(**settings):
        segments = stapes.detect(conversation_path, max_segment_seconds=9, **settings)
        chunks = stapes.merge_segments(segments, 9)
        assert len(chunks) < len(segments)
        return [chunk._asdict() for chunk in chunks]

    out = run_cli("detect", conversation_path, "--merge-seconds", 9, "-f", "json").out
    assert json.loads(out)[0]["segments"] == merged()
    run_cli("split", conversation_path, "--merge-seconds", 9, "--pad-seconds", 0.1, "-o", "out")
    lines = map(json.loads, Path("out/manifest.jsonl").read_text().splitlines())
    assert [{key: line[key] for key in ("start", "end")} for line in lines] == merged(
        pad_seconds=0.1
    )
