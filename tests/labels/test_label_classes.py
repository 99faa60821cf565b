"""Which labels mean speech. In each table, only the second and the fourth second do."""

import pytest

from stapes.errors import StapesError
from stapes.labels import read_labels

SPEECH = [(1, 2), (3, 4)]
SOUNDS = "siren cough door car bird rain wind horn bell step cat hum".split()  # noqa: SIM905


def table(heading, *labels):
    rows = "".join(f"{second}.0,{second + 1},{label}\n" for second, label in enumerate(labels))
    return "a.csv", f"start,end,{heading}\n" * bool(heading) + rows


def alternating(heading, yes, no, *more):
    return table(heading, no, yes, no, yes, *more)


def rttm(*speakers):
    lines = (f"SPEAKER a 1 {n} 1 <NA> <NA> {name} <NA> <NA>\n" for n, name in enumerate(speakers))
    return "a.rttm", "".join(lines)


def textgrid(tier, *texts):
    head = f'"ooTextFile" "TextGrid" 0 99 <exists> 1 "IntervalTier" "{tier}" 0 99 {len(texts)}\n'
    return "a.TextGrid", head + "".join(f'{n} {n + 1} "{text}"\n' for n, text in enumerate(texts))


@pytest.fixture
def read(tmp_path):
    def read(file, speech_labels=()):
        name, text = file
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_labels(tmp_path / name, speech_labels)

    return read


HEADINGS = ["label", "vad", "category", "state", "Klasse", "y", "text", "speaker", "name", ""]
BOOKKEEPING = ["segment", "valid", "id", "track", "comment", "confidence"]


@pytest.mark.parametrize("heading", HEADINGS + BOOKKEEPING)
def test_known_words_are_read_under_any_heading(read, heading):
    for pair in (
        *("speech silence", "Speech noise", "VOICE Non-Speech", "talking quiet", "speech_1 sil_2"),
        "CLEAN_SPEECH NO_SPEECH",
    ):
        assert read(alternating(heading, *pair.split())) == SPEECH, pair
    assert read(table(heading, "silence", "noise")) == []


@pytest.mark.parametrize("heading", ["speech", "Is Speech?", "vad", "voice_activity", "label"])
def test_yes_and_no_are_read_under_a_heading_that_asks_about_speech(read, heading):
    for pair in ("1 0", "1.0 0.0", "Y N", "yes No", "TRUE FALSE", "T F"):
        assert read(alternating(heading, *pair.split())) == SPEECH, pair
    assert read(table(heading, "no")) == []


@pytest.mark.parametrize("heading", ["muted", "is_silence", "no_speech", "y", "segment", ""])
def test_yes_and_no_are_refused_under_any_other(read, heading):
    for yes, no in (("no", "yes"), ("0", "1"), ("FALSE", "TRUE")):
        with pytest.raises(StapesError, match=f"has '{no}', '{yes}'.*--speech-label"):
            read(alternating(heading, yes, no))
        assert read(alternating(heading, yes, no), [yes]) == SPEECH


@pytest.mark.parametrize("heading", sorted({*HEADINGS, *BOOKKEEPING} - {"speaker"}))
def test_unknown_values_are_refused_with_the_values_and_the_option(read, heading):
    for pair in ("S N", "1 -1", "on off", "0.9 0.1", "Sprache Stille", "Ann Bo"):
        yes, no = pair.split()
        with pytest.raises(StapesError, match=f"has '{no}', '{yes}'.*--speech-label"):
            read(alternating(heading, yes, no))
        assert read(alternating(heading, yes, no), [yes]) == SPEECH, pair


def test_a_refusal_stays_short(read):
    with pytest.raises(StapesError, match="'wind', 'horn' and 4 more"):
        read(table("event", *SOUNDS))


@pytest.mark.parametrize(
    "file",
    [
        rttm("non-speech", "speech", "non-speech", "speech"),
        rttm("SIL", "ann", "noise", "NS"),
        alternating("speaker", "Ann", "silence"),
        alternating("text", "speech", "silence"),
        alternating("speaker,kind", "Ann,speech", "-,noise"),
        alternating("text,vad", "no music,1", ",0"),
        alternating("label,checked", "speech,no", "noise,yes"),
        alternating("", "Ann,speech", "Ann,silence"),
        ("a.txt", "0.0 1 no speech 0.9\n1.0 2 speech 0.8\n2.0 3 silence 1\n3.0 4 speech 1\n"),
        ("a.csv", ",start,end,channel\n0,1,2,0\n1,3,4,1\n"),
        textgrid("vad", "0", "1", "0", "1"),
        textgrid("vad", "no", "yes", "no", "yes"),
        ("a.csv", "segment,start,end\nseg_1,1,2\nseg_2,3,4\n"),
        ("a.csv", "start,end,label\n1,2,\n3,4,\n"),
        alternating("speaker,comment", "Ann,speech", "Ann,silence"),
        alternating("label,comment", "speech,noise", "silence,no speech here"),
        alternating("speaker,words", "Ann,", ",[noise]"),
        textgrid("Mary", "silence", "speech", "music", "speech"),
        textgrid("words", "sil", "music", "[noise]", "speech"),
    ],
)
def test_names_and_other_columns_do_not_hide_the_classes(read, file):
    assert read(file) == SPEECH


@pytest.mark.parametrize(
    "file",
    [
        textgrid("words", "music", "silence", "speech"),
        textgrid("Ann - words", "no"),
        textgrid("transcript", "the", "speech", "was", "met", "with", "silence"),
        table("transcript", "Music.", "No."),
        table("speaker", "0", "1"),
        table("Remarks", "checked", "checked"),
        table("Speaker ID", "1", "2", "1"),
        table("speaker,gender", "Ann,F", "Eve,F"),
    ],
)
def test_a_transcript_or_a_speaker_is_speech(read, file):
    rows = file[1].count("\n") - 1
    assert read(file) == [(0, rows)]


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (alternating("speech", 1, 0, ""), 6),
        (alternating("speech", "yes", "no", "unsure"), 6),
        (alternating("is_speech", "", ""), 2),
        (alternating("speech", 1, 0, "?"), 6),
        (alternating("label", "yes", "no", "noo"), 6),
        (alternating("label", "speech", "dog", *SOUNDS), 2),
        (alternating("label", "speech", "silence", "silense"), 6),
        (alternating("is_speech", "ja", "nein"), 2),
        (alternating("vad", 0.9, 0.1), 2),
        (alternating("event_label", "cat", "dog"), 2),
        (alternating("is_silence", 0, 1), 2),
        (alternating("what", "Sprache", "noise"), 3),
        (alternating("speaker", "Ann", ""), 2),
        (table("segment", 0.1, 0.9, 0.2), 2),
        (alternating("speaker,background", "Ann,music", "Bo,noise"), 2),
        (alternating("label,type", "S,speech", "N,speech"), 2),
        (alternating("label", "", "noise"), 3),
        (textgrid("Mary", "no", "yes"), 2),
        (textgrid("speech", "", "x"), 3),
        (alternating("label,vad", "speech,0", "noise,0"), 3),
        (alternating("speaker,checked", "Ann,yes", "Bo,no"), 2),
        (rttm("speech", "dog"), 2),
        (textgrid("events", "speech", *SOUNDS), 3),
        (textgrid("Mary", "speech", "dog"), 3),
    ],
)
def test_what_may_or_may_not_be_speech_is_refused_by_line(read, file, line):
    with pytest.raises(StapesError, match=f"{file[0]}, line {line}: "):
        read(file)


@pytest.mark.parametrize(
    ("file", "named"),
    [
        (alternating("label", "speech", "dog", *SOUNDS), ["speech"]),
        (alternating("label", "speech", "dog", *SOUNDS), "Speech"),
        (alternating("is_speech,speaker", "Ja,Ann", "nein,Ann", ",Bo"), ["ja"]),
        (alternating("is_silence", 0, 1), ["0"]),
        (alternating("mark", "+", "-"), ["+"]),
        (table("", "dog", "man", "speech", "Woman"), ["man", "woman"]),
        (rttm("tv", "ann", "tv", "ann"), ["ann"]),
        (textgrid("events", "dog", "parole", "", "parole"), ["parole"]),
        (("a.csv", "start,end\n1,2\n3,4\n"), ["speech"]),
        (table("", "silence", "Ann", "[noise]", ""), ["any"]),
        (textgrid("Mary", "", "good morning", "sil", "no"), ["any"]),
    ],
)
def test_the_user_can_name_the_labels_that_mean_speech(read, file, named):
    assert read(file, named) == SPEECH


def test_a_file_with_none_of_the_named_labels_holds_no_speech(read):
    assert read(table("label", *SOUNDS), ["speech"]) == []
