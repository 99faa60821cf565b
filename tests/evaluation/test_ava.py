import json
from collections import Counter

import numpy as np
import pytest

from stapes.audio.writing import wav_bytes
from stapes.errors import StapesError
from stapes.evaluation.protocol import Label
from stapes.evaluation.sets.ava import CONDITIONS, read_ava, read_ava_labels, stratified_subset

ROWS = """{0},900,901,NO_SPEECH
{0},901,902,CLEAN_SPEECH
{0},902,903,SPEECH_WITH_NOISE
{0},903.5,903.2,NO_SPEECH
{0},904,905,SPEECH_WITH_MUSIC
{0},905,906,NO_SPEECH
"""


@pytest.fixture
def ava(tmp_path, conversation):
    labels = "".join(ROWS.format(video) for video in ("-cutcutcut1", "wholewhole1", "absentvideo"))
    (tmp_path / "ava_speech_labels_v1.csv").write_text(labels)
    (tmp_path / "-cutcutcut1.wav").write_bytes(wav_bytes(conversation[:112_000]))
    return tmp_path


def test_a_whole_video_gives_the_same_audio_as_its_cut(ava, conversation):
    film = np.concatenate([np.zeros(900 * 16_000, np.int16), conversation])
    (ava / "A film [wholewhole1].wav").write_bytes(wav_bytes(film))
    found = read_ava(ava)
    assert len(found.recordings) == 2
    assert "absentvideo" in found.notes[0]
    for recording in found.recordings:
        assert np.array_equal(np.concatenate(list(recording.blocks())), conversation[:96_000])
        assert recording.truth(96_000)[50::100].tolist() == [0, 2, 3, -1, 4, 0]


def test_each_condition_is_set_against_all_the_non_speech(ava, run_cli):
    scores = [0.2, 0.9, 0.3, 1.0, 0.1, 0.4]  # the fourth second has no label
    rows = "".join(f"-cutcutcut1,{n},{n + 1},{score}\n" for n, score in enumerate(scores))
    (ava / "mine.csv").write_text("file,start,end,score\n" + rows)
    done = run_cli("evaluate", "--ava", ava, "--scores", ava / "mine.csv", "--json")
    report = json.loads(done.out)
    assert (done.code, report["auc"]) == (0, 0.5)
    assert {
        part["name"]: part["auc"] for part in report["detectors"][0]["sets"][0]["conditions"]
    } == {
        "clean speech": 1,
        "speech with noise": 0.5,
        "speech with music": 0,
    }


def test_a_short_download_is_named_and_not_scored(ava, conversation):
    (ava / "-cutcutcut1.wav").write_bytes(wav_bytes(conversation[:32_000]))
    with pytest.raises(StapesError, match="labels run to 6 s"):
        read_ava(ava).recordings[0].truth(32_000)


def test_a_header_is_passed_over_and_a_strange_label_refused(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("id;start;end;label\r\n-a;900;900,5;no_speech\r\n")
    assert read_ava_labels(path) == {"-a": [(900, 900.5, Label.NO_SPEECH)]}
    path.write_text("a,900,901,SINGING\na,901,902,NO_SPEECH\n")
    with pytest.raises(StapesError, match="line 1"):
        read_ava_labels(path)


def test_a_subset_is_seeded_and_keeps_the_conditions_in_proportion():
    kinds = np.repeat(range(4), [40, 20, 10, 10])
    videos = {f"{kind}-{n}": [(900, 1800, CONDITIONS[kind])] for n, kind in enumerate(kinds)}
    subsets = [stratified_subset(videos, 8, seed) for seed in (0, 0, 1)]
    assert subsets[0] == subsets[1] != subsets[2]
    for subset in subsets:
        assert Counter(name[0] for name in subset) == {"0": 4, "1": 2, "2": 1, "3": 1}
