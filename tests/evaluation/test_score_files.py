from pathlib import Path

import pytest

from stapes.errors import StapesError
from stapes.evaluation.detectors.score_files import ScoreFile
from stapes.evaluation.sets.recordings import MarkedRecording

TALK = MarkedRecording("home/talk.wav", Path("/data/home/talk.wav"))


def load(tmp_path, text):
    (tmp_path / "scores.csv").write_text(text)
    return ScoreFile(tmp_path / "scores.csv", "scores")


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,score\ntalk.wav,0,0.2,0.25\ntalk.wav,0.2,0.4,0.5\ntalk.wav,0.4,0.6,0.5\n",
        "My run\n\nScore;Start (ms);End (ms);File\n0,5;200;600;talk\n25%;0;200;talk\n",
        "path\ttime\tprobability\nC:\\sets\\home\\talk.wav\t0\t0.25\n"
        "C:\\sets\\home\\talk.wav\t0.2\t0.5\nC:\\sets\\home\\talk.wav\t0.4\t0.5\n",
        "start,duration,score\n0,0.2,0.25\n0.2,0.35,0.5\n",
        "file,start,end,score\nstreet/talk,0,1,1\nhome/talk,0,.2,.25\nhome/talk,.2,.6,.5\n",
    ],
)
def test_scores_as_people_save_them(tmp_path, text):
    frames = load(tmp_path, text).scores(TALK, "", 9600).frames(60)
    assert frames.tolist() == [0.25] * 20 + [0.5] * 40


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("talk,0,0.6,3.2", "line 2.*sigmoid"),
        ("talk,0,0.6,nan", "line 2"),
        ("talk,0,0.2,1\ntalk,0.3,0.6,1", "missing before the row at 0.3 s"),
        ("talk,0,0.4,1\ntalk,0.2,0.6,1", "overlap"),
        ("talk,0,0.1,1\ntalk,0.1,0.2,1", "scores end at 0.2 s"),
        ("talk,0,300,1\ntalk,300,600,1", "scores end at 600 s"),
        ("street/talk,0,0.6,1", "no scores for home/talk.wav"),
    ],
)
def test_scores_that_do_not_fit_the_audio_are_refused(tmp_path, rows, message):
    with pytest.raises(StapesError, match=message):
        load(tmp_path, f"file,start,end,score\n{rows}\n").scores(TALK, "", 9600)


def test_one_name_never_serves_two_recordings(tmp_path):
    scores = load(tmp_path, "file,start,end,score\ntalk,0,0.6,1\n")
    scores.scores(TALK, "", 9600)
    with pytest.raises(StapesError, match="fit both"):
        scores.scores(MarkedRecording("street/talk.wav", Path("/data/street/talk.wav")), "", 9600)
