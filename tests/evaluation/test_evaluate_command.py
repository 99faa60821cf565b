import csv
import json
import subprocess
import sys
import tracemalloc
import wave
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import pytest
from random_models import random_streaming_model

import stapes
from stapes.audio.writing import wav_bytes
from stapes.degradations import SWEEP
from stapes.evaluation.detectors.interface import load_detector
from stapes.evaluation.detectors.scoring import score_recording
from stapes.evaluation.measures.metrics import roc_auc
from stapes.evaluation.sets import recordings
from stapes.evaluation.sets.words import PLACEMENTS
from stapes.model_file import encode
from stapes.segments import PAD_END_SECONDS, PAD_START_SECONDS

TWO_LOOKS = {"settled_steps": 4, "second_look_steps": 24, "second_look_weight": 2}


@pytest.fixture(autouse=True)
def sets(tmp_path, monkeypatch, conversation):
    """Four-second files. In talk/ and held/ the middle two seconds are labelled as speech."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_bytes(encode(random_streaming_model(1, **TWO_LOOKS)))
    for folder, names in (("talk", "abc"), ("held", "d"), ("hum", "e")):
        (tmp_path / folder).mkdir()
        for index, name in enumerate(names):
            audio = conversation[index * 32_000 :][:64_000]
            (tmp_path / folder / f"{name}.wav").write_bytes(wav_bytes(audio))
            if folder != "hum":
                (tmp_path / folder / f"{name}.txt").write_text("1\t3\tspeech\n")


@pytest.fixture
def report(run_cli):
    def run(command):
        done = run_cli("evaluate", *command.split(), "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run


def write_scores(name, **seconds_by_file):
    with open(name, "w", newline="") as file:  # noqa: PTH123
        table = csv.writer(file)
        table.writerow(["file", "start", "end", "score"])
        for stem, scores in seconds_by_file.items():
            table.writerows([stem, n, n + 1, score] for n, score in enumerate(scores))


RIGHT, LATE = [0.1, 0.9, 0.9, 0.1], [0.1, 0.1, 0.9, 0.9]


def test_known_scores_give_known_figures(report, tmp_path):
    write_scores("late.csv", a=RIGHT, b=RIGHT, c=LATE, d=LATE, e=[0.9, 0, 0.9, 0])
    write_scores("right.csv", a=RIGHT, b=RIGHT, c=RIGHT, d=RIGHT, e=[0] * 4)
    (tmp_path / "talk/clips.csv").write_text("Path;Language\na.wav;en\nb;EN\nc.wav;de\n")
    found = report(
        "talk held --no-speech hum --scores late.csv --scores right.csv --baseline right"
    )
    late = found["detectors"][0]
    talk, held, hum = late["sets"]
    assert (talk["auc"], talk["window_auc"], talk["recall"]) == pytest.approx([5 / 6] * 3)
    assert found["auc"] == late["auc"] == pytest.approx((5 / 6 + held["auc"]) / 2)
    assert talk["auc_interval"][0] < talk["auc"] < talk["auc_interval"][1]
    assert talk["differences"]["auc"] == pytest.approx(-1 / 6)
    assert {part["name"]: part["auc"] for part in talk["languages"]} == {"de": 0.5, "en": 1}
    assert (hum["flagged"], hum["false_segments_per_hour"]) == (0.5, pytest.approx(1800))


def test_known_scores_give_known_segments(report):
    write_scores("s.csv", a=RIGHT, b=RIGHT, c=LATE, d=[0] * 4, e=[0.9, 0, 0.9, 0])
    talk, held, hum = report("talk held --no-speech hum --scores s.csv")["detectors"][0]["sets"]
    before, after = PAD_START_SECONDS, PAD_END_SECONDS
    missed, false = 1 - before, 1 + 2 * (before + after)  # of six seconds each
    assert talk["speech_kept"] == pytest.approx(1 - missed / 6, abs=0.005)
    assert talk["missed_time"] == pytest.approx(missed / 6, abs=0.005)
    assert talk["false_time"] == pytest.approx(false / 6, abs=0.005)
    assert talk["segment_f1"] == pytest.approx(2 * (6 - missed) / (12 - missed + false), abs=0.005)
    errors = talk["start_error_ms"] / 1000, talk["end_error_ms"] / 1000
    assert errors == pytest.approx((before, after), abs=0.005)
    assert (held["segment_f1"], held["missed_time"], held["start_error_ms"]) == (0, 1, 1000)
    assert hum["false_segments"] == 2 and "segment_f1" not in hum


def test_scores_that_used_later_audio_share_no_table_with_causal_ones(run_cli, report, tmp_path):
    write_scores("whole.csv", a=RIGHT, b=RIGHT, c=RIGHT, e=[0] * 4)
    command = "talk --no-speech hum -m mine -m mine-settled --offline-scores whole.csv"
    found = report(command)["detectors"]
    assert {each["name"]: each["causal"] for each in found} == {
        "mine": True,
        "whole": False,
        "mine-settled": False,
    }
    assert "onset" in found[0]["sets"][0] and "onset" not in found[2]["sets"][0]
    text = run_cli("evaluate", *command.split(), "--markdown", "--html", "report.html").out
    page = (tmp_path / "report.html").read_text()
    for tables, mine, whole in (
        (text.split("### "), "\n| mine |", "\n| whole |"),
        (page.split("<h3>"), ">mine</td>", ">whole</td>"),
    ):
        later = [table for table in tables if whole in table]
        assert len(later) >= 4
        assert all("Not causal" in table and mine not in table for table in later)


def test_losses_to_other_detectors_are_listed(run_cli):
    write_scores("right.csv", a=RIGHT, b=RIGHT, c=RIGHT)
    done = run_cli("evaluate", "talk", "-m", "mine", "--scores", "right.csv", "--markdown")
    assert "| Frame AUC | right 1.000 |" in done.out.partition("### Where mine loses")[2]


def test_the_labels_taken_for_speech_are_shown_and_can_be_named(run_cli, report, tmp_path):
    (tmp_path / "held/d.txt").write_text("0\t1\tAnn\n1\t2\tdog\n2\t3\tAnn\n")
    shown = run_cli("evaluate", "held", "-m", "mine", "--speech-label=any", "--markdown").out
    assert "| held | labelled | 1 | 0.1 | 75.0% | Ann, dog |" in shown
    (held,) = report("held -m mine --speech-label ann")["detectors"][0]["sets"]
    assert (held["speech_share"], held["speech_labels"]) == (0.5, {"Ann": 2})


def test_a_damaged_file_is_scored_only_if_allowed_and_named_once(run_cli, tmp_path):
    audio = tmp_path / "held/d.wav"
    audio.write_bytes(audio.read_bytes()[:-20_000])
    assert "--allow-damage" in run_cli("evaluate", "held", "-m", "mine").err
    done = run_cli("evaluate", "held", "-m", "mine", "--allow-damage", "--html", "report.html")
    assert (done.code, done.err.count("d.wav: damaged")) == (0, 1)


def test_a_track_can_be_chosen(report, tmp_path, conversation):
    with av.open(tmp_path / "d.mka", "w") as file:
        tracks = [file.add_stream("pcm_s16le", 16_000, layout="mono") for _ in range(2)]
        for track, audio in zip(tracks, (conversation * 0, conversation), strict=True):
            frame = av.AudioFrame.from_ndarray(audio[None, :64_000].copy(), "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            file.mux(track.encode(frame))
    (tmp_path / "d.txt").write_text("1\t3\n")
    alone = report("held -m mine")["auc"]
    assert report("d.mka -m mine --track 1")["auc"] == alone != report("d.mka -m mine")["auc"]


def test_one_class_gives_no_auc(run_cli, tmp_path):
    (tmp_path / "held/d.txt").write_text("0\t4\n")
    for form in ([], ["--json"]):
        done = run_cli("evaluate", "held", "--no-speech", "hum", "-m", "mine", "--sweep", *form)
        assert done.code == 0
        assert "flagged" in done.out and "recall" in done.out
        assert "auc" not in done.out.lower()
        assert "95% recall" not in done.out and "95_recall" not in done.out


def test_the_threshold_comes_from_validation_alone(report):
    write_scores("s.csv", a=RIGHT, b=RIGHT, c=[0, 0.2, 0.2, 0], d=[0, 0.25, 0.75, 0])
    for recall, threshold in ((0.95, 0.25), (0.5, 0.75)):
        found = report(f"talk --validation held --target-recall {recall} --scores s.csv")
        detector = found["detectors"][0]
        assert (detector["threshold"], detector["recall"]) == (threshold, pytest.approx(2 / 3))
        assert [each["name"] for each in detector["sets"]] == ["talk"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "name a folder"),
        ("absent", "absent"),
        ("hum", "--no-speech"),
        ("talk --target-recall 0.9", "never chosen on the test sets"),
        ("talk --validation talk", "separate"),
        ("talk --validation talk/a.wav", "separate"),
        ("talk --peer siliro", "no peer is called"),
        ("talk --baseline other", "not one of mine"),
        ("talk --html talk/a.txt", "--force"),
    ],
)
def test_mistakes_on_the_command_line_are_explained(run_cli, command, message):
    done = run_cli("evaluate", "-m", "mine", *command.split())
    assert (done.code, done.out) == (1, "")
    assert message in done.err


def test_bad_files_are_named_and_change_no_figure(run_cli, report, tmp_path):
    clean = report("talk -m mine")
    audio = (tmp_path / "hum/e.wav").read_bytes()
    for name, labels in (("bare", None), ("prose", "hello"), ("long", "0\t3000"), ("junk", "0\t1")):
        (tmp_path / f"talk/{name}.wav").write_bytes(b"junk" if name == "junk" else audio)
        if labels:
            (tmp_path / f"talk/{name}.txt").write_text(labels)
    done = run_cli("evaluate", "talk", "-m", "mine", "--json")
    assert done.code == 1
    assert all(name in done.err for name in ("bare.wav", "prose.txt", "long.wav", "junk.wav"))
    assert json.loads(done.out)["detectors"] == clean["detectors"]


def test_a_bad_files_name_cannot_steer_the_terminal(run_cli, report, tmp_path):
    (tmp_path / "hum/\x1b[2J.wav").write_bytes(b"junk")
    done = run_cli("evaluate", "talk", "--no-speech", "hum", "-m", "mine")
    assert "\\x1b[2J.wav" in done.err and "\x1b" not in done.err + done.out


def without_differences(figures):
    kept = {key: value for key, value in figures.items() if key != "differences"}
    return kept | {"sets": [without_differences(each) for each in kept.get("sets", ())]}


def test_every_figure_follows_from_the_raw_predictions(report, tmp_path):
    groups = "talk --no-speech hum --words held --sweep"
    live = report(f"{groups} -m mine -m mine-cold -m mine-settled --predictions raw")
    assert list(live["detectors"][0]["robustness"]) == list(SWEEP)
    saved = " ".join(f"--scores raw/mine{kind}.csv" for kind in ("", "-cold", "-settled"))
    again = report(f"{groups} {saved}")
    assert without_differences(again["detectors"][1]) == without_differences(live["detectors"][1])
    for ours, theirs in zip(live["detectors"], again["detectors"], strict=True):
        for key in ("name", "causal", "auc", "auc_interval", "recall", "flagged", "robustness"):
            assert ours[key] == theirs[key]

    def frames(name, column):
        rows = list(csv.DictReader((tmp_path / "raw" / name).read_text().splitlines()))
        rows = [row for row in rows if row["file"].startswith("talk/") and not row.get("variant")]
        centres = np.arange(400) / 100 + 0.005
        counts = [
            ((float(r["start"]) <= centres) & (centres < float(r["end"]))).sum() for r in rows
        ]
        return np.repeat([row[column] for row in rows], counts)

    truth, scores = frames("truth.csv", "label") == "SPEECH", frames("mine.csv", "score")
    assert roc_auc(truth, scores.astype(float)) == pytest.approx(live["auc"])


def written_segments(file):
    rows = csv.DictReader(Path("raw/segments.csv").read_text().splitlines())
    return [(float(row["start"]), float(row["end"])) for row in rows if row["file"] == file]


def test_a_models_segments_are_those_of_detect(report, tmp_path, monkeypatch, conversation):
    monkeypatch.setattr(recordings, "BLOCK_SAMPLES", 16_000)
    (tmp_path / "hum/e.wav").write_bytes(wav_bytes(conversation[:-77]))
    (tmp_path / "strict").write_bytes(
        encode(random_streaming_model(1, **TWO_LOOKS, min_evidence=0.05))
    )
    threshold = np.quantile(stapes.probabilities("hum/e.wav", model="strict").values, 0.8).item()
    options = {"model": "strict", "start_threshold": threshold}
    segments = stapes.detect("hum/e.wav", **options)
    assert segments and segments != stapes.detect("hum/e.wav", **options, min_evidence=0)
    found = report(f"--no-speech hum -m strict --threshold {threshold} --predictions raw")
    assert written_segments("hum/e.wav") == segments
    assert found["detectors"][0]["false_segments"] == len(segments)


@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
def test_sileros_segments_are_those_of_its_own_call(report, tmp_path, conversation):
    silero = pytest.importorskip("silero_vad")
    samples = conversation[: 16_000 * 12 + 77]
    (tmp_path / "hum/e.wav").write_bytes(wav_bytes(samples))
    report("--no-speech hum --peer silero --predictions raw")
    stamps = silero.get_speech_timestamps(samples / np.float32(32768), silero.load_silero_vad())
    assert len(stamps) > 1
    assert written_segments("hum/e.wav") == [(s["start"] / 16e3, s["end"] / 16e3) for s in stamps]


def test_single_words_are_found_between_hiss_and_traded_for_false_segments(report, tmp_path):
    rows = ["file,start,end,score,variant"]
    for variant, seconds in zip(PLACEMENTS, (6, 5.5, 5.5, 4.5, 4), strict=True):
        word = 0.8 if variant == "between hiss" else 0.1
        scores = np.where(np.arange(2 * seconds) == 4, word, 0.1)
        rows += [f"d,{n / 2},{n / 2 + 0.5},{score},{variant}" for n, score in enumerate(scores)]
    bursts = [0.6, 0, 0.7, 0, 0.9, 0, 0, 0]
    rows += [f"e,{n / 2},{n / 2 + 0.5},{score}," for n, score in enumerate(bursts)]
    (tmp_path / "s.csv").write_text("\n".join(rows))
    (found,) = report("--words held --no-speech hum --scores s.csv")["detectors"]
    assert (found["single_words_found"], found["false_segments"]) == (1, 3)
    evidence = pytest.approx(0.5 * np.log(0.8 / 0.2), abs=0.03)
    assert found["at_97_of_words"] == {"false_segments": 1, "min_evidence": evidence}
    (found,) = report("--words held --no-speech hum --scores s.csv --threshold 0.85")["detectors"]
    assert found["single_words_found"] == 0 and "at_97_of_words" not in found


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these names")
def test_reports_stand_alone_and_keep_names_as_text(run_cli, tmp_path):
    name = "=[red]<b x='$\\a$'>|"
    (tmp_path / "talk").rename(tmp_path / name)
    write_scores("$\\a$.csv", a=LATE, b=RIGHT, c=RIGHT)
    command = ["evaluate", name, "--scores", "$\\a$.csv"]
    assert name in run_cli(*command, "--html", "report.html", "--predictions", "raw").out
    page = Page((tmp_path / "report.html").read_text())
    assert f"{name}/a.wav, 1.00 to 2.00 s" in page.text
    assert "b" not in dict(page.tags)
    sources = [(tag, found["src"]) for tag, found in page.tags if "src" in found]
    assert [tag for tag, _ in sources] == ["img", "audio", "audio"]
    assert all(source.startswith("data:") for _, source in sources)
    with wave.open(BytesIO(b64decode(sources[1][1].partition(",")[2]))) as clip:
        assert clip.getnframes() == 64_000
    assert (tmp_path / "raw/truth.csv").read_text().splitlines()[1].startswith("./=")
    assert r"| =\[red]\<b x='$\\a$'\>\| |" in run_cli(*command, "--markdown").out


def test_a_long_file_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "BLOCK_SAMPLES", 16_000)
    audio = wav_bytes(np.ones(300 * 16_000, np.int16))
    (tmp_path / "long.wav").write_bytes(audio)
    detector = load_detector("mine")
    tracemalloc.start()
    scored = score_recording(recordings.MarkedRecording("long", tmp_path / "long.wav"), [detector])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(scored.truth) == 30_000
    assert peak < len(audio) / 2


def test_no_detector_imports_torch():
    command = [
        "-X",
        "importtime",
        "-m",
        "stapes",
        "evaluate",
        "held",
        "-m",
        "mine",
        "--peer",
        "all",
    ]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and "torch" not in imported
