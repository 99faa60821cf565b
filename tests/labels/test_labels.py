import pytest

from stapes.errors import StapesError
from stapes.labels.reading import find_labels, read_labels

SPEECH = [(0.5, 1.25), (2.0, 3.5)]


def rttm(*turns, file="talk"):
    return "".join(
        f"SPEAKER {file} 1 {start} {length} <NA> <NA> ann <NA> <NA>\n" for start, length in turns
    )


RTTM = rttm((0.5, 0.75), (2, 1.5))
SHORT_GRID = """File type = "ooTextFile"
Object class = "TextGrid"

0 4 <exists> 2
"TextTier" "clicks" 0 4 1  3.9 "click"
"IntervalTier" "Zoë - words" 0 4 5
0 0.5 ""  0.5 1.25 "she said ""12"" [laughs]
twice!"  1.25 2 "sil"  2 3.5 "да"  3.5 4 " "
"""
LONG_GRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 4
tiers? <exists>
size = 1
item []:
    item [1]:
        class = "IntervalTier"
        name = "silences"
        xmin = 0
        xmax = 4
        intervals: size = 3
""" + "".join(
    f'        intervals [{n}]:\n xmin = {start}\n xmax = {end}\n text = "{text}"\n'
    for n, (start, end, text) in enumerate(
        [(0.5, 1.25, "sounding"), (1.25, 2, "silent"), (2, 3.5, "sounding")], start=1
    )
)

SAME_SPEECH = {
    "clean.rttm": RTTM,
    "unsorted-overlapping.rttm": rttm((2.5, 1), (0.5, 0.75), (2, 1), (2.2, 0.1)),
    "titled.rttm": "Speaker turns\n;; a comment\nSPKR-INFO talk 1 <NA> <NA> <NA> x ann <NA>\n"
    + RTTM,
    "header.rttm": "type file chnl tbeg tdur ortho stype name conf slat\n" + RTTM,
    "tabs.rttm": RTTM.replace(" ", "\t").lower(),
    "aligned.rttm": RTTM.replace(" ", "  \t ").replace(".", ","),
    "talk.rttm": rttm((0, 9), file="other") + RTTM,
    "a 1-2.rttm": rttm((0, 9), file="a_12") + RTTM.replace("talk", "a_1-2"),
    "short.TextGrid": SHORT_GRID,
    "long.TextGrid": LONG_GRID,
    "audacity.txt": "0.500000\t1.250000\t\n\\\t100.0\t4000.0\n2.000000\t3.500000\t\n",
    "audacity-commas.txt": "0,500000\t1,250000\tvoice\n1,5\t1,5\tx\n2,000000\t3,500000\tvoice\n",
    "stray-quote.txt": '0.5\t1.25\t"speech\n2\t3.5\tspeech"\n',
    "typed.txt": "My labels\n\n0.5   1.25 speech\n1.25 2 non speech\n 2  3.5 Speech\n",
    "two-lines.csv": 'start,end,transcript\n0.5,1.25,"well,\nthen"\n2,3.5,a 7" record\n',
    "grouped.csv": "start_ms;end_ms\n500,0;1.250,0\n2 000,0;3,500.0\n",
    "clean.csv": "start,end\n0.5,1.25\n2,3.5\n",
    "excel.csv": "sep=;\nTalk, 2024;;\n;;\nEnd (s);Start (s);Speaker\n1,25;0,5;x\n3,5;2;y\n;;\n",
    "quoted.csv": '"start_time","duration"\n"0,5","0,75"\n"2","1,5"\n',
    "milliseconds.csv": "start_ms|end_ms\n500|1250\n2000|3500\n",
    "clock.csv": "Begin Time\tEnd Time\n0:00.5\t00:00:01.250\n0:02\t0:03.5\n",
    "classes.csv": "start,end,speech\n0,0.5,0\n0.5,1.25,1\n1.25,2,0\n2,3.5,1\n",
    "speakers.csv": "start,end,speaker\n0.5,1.25,0\n2,3.5,1\n",
    "talk.csv": "file,start,end\nx/talk.wav,0.5,1.25\nx/other.wav,0,9\nx/talk.wav,2,3.5\n",
}


@pytest.mark.parametrize("name", SAME_SPEECH)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_labels_as_people_save_them(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(SAME_SPEECH[name], encoding=encoding, newline=newline)
    assert read_labels(tmp_path / name) == SPEECH


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rttm", "hello there\n", "not RTTM"),
        ("a.rttm", RTTM + "SPEAKER talk 1 4.0", "line 3"),
        ("a.rttm", RTTM.replace("SPEAKER", "SPEKER", 1), "line 1"),
        ("a.rttm", rttm((0.5, -1)), "'-1' is not a time"),
        ("a.rttm", rttm((0.5, 1), file="take 2"), "no spaces"),
        ("a.rttm", RTTM + rttm((1, 1), file="other"), "none is called 'a'"),
        ("a.TextGrid", LONG_GRID[:-40], "damaged"),
        ("a.TextGrid", LONG_GRID.replace("size = 3", "size = 2"), "damaged"),
        ("a.TextGrid", "", "not a TextGrid"),
        ("a.txt", "It was a transcript all along.\n", "holds no labels"),
        ("a.txt", "0.5\t1.2.5\tx\n2\t3\ty\n", "line 1"),
        ("a.txt", "O.5\t1.25\tx\n2\t3\ty\n", "line 1"),
        ("a.txt", "0\t1\tspeech\n1\t2\tdog\n", "'dog'"),
        ("a.txt", "#REF!\t1\tx\n2\t3\ty\n", "line 1"),
        ("a.csv", "file,start,end\nx/a.wav,0,1\ny/a.wav,1,2\n", "more than one is called"),
        ("a.csv", "", "holds no labels"),
        ("a.csv", 'start,end,text\n0,1,"so\n2,3,x\n', "never closed"),
        ("a.csv", "start,end\n2,1\n", "before it starts"),
        ("a.csv", "start,end\n0,5,1,25\n", "4 cells"),
        ("a.csv", "start,end\n1,nan\n", "not a time"),
        ("a.csv", "start_sample,end_sample\n0,8000\n", "in seconds or ms"),
        ("a.csv", "start_ms;end_ms\n500;1,250\n", "thousands"),
        ("a.csv", "0.5,1,0\n1,2,1\n", "has '0', '1'"),
        ("a.csv", "1,2.5,3.5\n2,4.5,6\n", "add a header"),
    ],
)
def test_unreadable_labels_are_never_silence(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(StapesError, match=message) as refusal:
        read_labels(tmp_path / name)
    assert name in str(refusal.value)


@pytest.mark.parametrize(("name", "text"), [("a.rttm", ""), ("a.csv", "file,start,end\n")])
def test_a_file_may_mark_no_speech(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_labels(tmp_path / name) == []


@pytest.mark.parametrize("name", ["take.1.TXT", "take.1.wav.csv", "take.1.textgrid", "take.1.rttm"])
def test_labels_are_found_by_name(tmp_path, name):
    audio = tmp_path / "take.1.wav"
    (tmp_path / "take.rttm").touch()
    assert find_labels(audio) is None
    (tmp_path / name).touch()
    assert find_labels(audio).samefile(tmp_path / name)


@pytest.mark.parametrize(
    ("other", "text"),
    [("talk.TextGrid", LONG_GRID), ("talk.wav.rttm", ""), ("talk.txt", "0\t1\tSprache\n")],
)
def test_two_label_files_are_refused_by_name(tmp_path, other, text):
    (tmp_path / "talk.rttm").write_text(RTTM)
    (tmp_path / other).write_text(text)
    with pytest.raises(StapesError, match="more than one label file") as refusal:
        find_labels(tmp_path / "talk.wav")
    assert "talk.rttm" in str(refusal.value) and other in str(refusal.value)


def test_a_transcript_is_no_second_label_file(tmp_path):
    (tmp_path / "talk.TextGrid").write_text(LONG_GRID)
    (tmp_path / "talk.txt").write_text("Good morning, and welcome.\n")
    assert find_labels(tmp_path / "talk.wav") == tmp_path / "talk.TextGrid"
