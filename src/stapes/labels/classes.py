"""Which labels mean speech: one rule for every format.

Labels are classes (``speech``, ``noise``, 1, ``no``), speakers' names, or a transcript. Classes are
known by their values, and must then all be known. A heading only settles what values cannot.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stapes.labels.delimited import Row, plain

_VOICE = "(speech|voiced?|vocal|talk(ing)?|speaking|spoken|sounding|active)"
_SPEECH = re.compile(rf"(clean|noisy|(fe)?male|child)?{_VOICE}(with(noise|music))?\d*")
_NOT_SPEECH = re.compile(
    rf"((no|non|not|un|in){_VOICE}|ns|sil|sp|silence|silent|quiet|pause|none"
    r"|background|(background)?(noise|music))\d*"
)
_YES = re.compile(r"1(\.0*)?|y|yes|t|true", re.IGNORECASE)
_NO = re.compile(r"0(\.0*)?|n|no|f|false", re.IGNORECASE)
_ALIGNERS_MARK = re.compile(r"sil|sp|non?\Wspeech|[\[<({].*", re.IGNORECASE)

_OF_OTHER_THINGS = re.compile(
    r"|(?!class|label).*(id|index|idx|number)|no|nr|row|seg(ment)?|channel|track|gender|sex"
    r"|overlap|lang(uage)?|conf(idence)?|comments?|notes?"
)
_OF_WORDS = re.compile(r".*(words?|phones?|phonemes?|transcri\w*|sentence|utterance)\d*|ort\w*")
_OF_SPEAKERS = re.compile(r"(speaker|spk|talker|name).*")
_OF_CLASSES = re.compile(r".*(speech|voice|vad|class|categor|event|sound).*")
_OF_LABELS = re.compile(r".*labels?|annotation|type|text")
_TEXT = "text"
"""The heading of free text, which is a transcript unless half of it is classes."""

_SURE, _LIKELY = 2, 1
"""How much a label says for speech, or with a minus sign against it."""


class Mark(NamedTuple):
    """A labelled span. ``labels`` has a cell for each of the file's headings."""

    row: Row
    start: float
    end: float
    labels: list[str]


class Speech(NamedTuple):
    """A span of speech, and the label that made it so."""

    start: float
    end: float
    label: str


def heading_of_tier(name: str) -> str:
    """A TextGrid's tier may be called anything, and one called "speech" may hold what was said."""
    known = _OF_WORDS.fullmatch(plain(name)) or _OF_CLASSES.fullmatch(plain(name))
    if plain(name) == "vad":
        return "label"
    return name if known and not re.search("speech|voice|vad", plain(name)) else _TEXT


def speech_among(
    marks: Sequence[Mark], headings: Sequence[str], speech_labels: Collection[str]
) -> Iterator[Speech]:
    """The marks that are speech: all, but for those that a label speaks against."""
    marks = [mark for mark in marks if mark.end > mark.start]
    columns = []
    for index, heading in enumerate(map(plain, headings)):
        labels = [mark.labels[index] for mark in marks]
        unused = not any(labels) and not _OF_CLASSES.fullmatch(heading)
        if unused or _OF_OTHER_THINGS.fullmatch(heading):
            columns.append([0] * len(marks))
        elif speech_labels:
            columns.append(_votes_by_name(labels, speech_labels))
        else:
            columns.append(_votes(heading, labels, [mark.row for mark in marks]))
    for mark, *votes in zip(marks, *columns, strict=True):
        pro, contra = max([0, *votes]), min([0, *votes])
        if pro and pro == -contra:
            first, second = (headings[votes.index(vote)] for vote in (pro, contra))
            raise mark.row.error(
                f"{first!r} says speech and {second!r} does not; remove one column"
            )
        if pro >= -contra:
            yield Speech(mark.start, mark.end, mark.labels[votes.index(pro)] if pro else "")


def _votes_by_name(labels: list[str], speech_labels: Collection[str]) -> list[int]:
    named = {plain(label) or label for label in speech_labels}
    chosen = [(plain(label) or label) in named for label in labels]
    against = -_SURE if any(chosen) else -_LIKELY
    return [_SURE if speech else against for speech in chosen]


def _votes(heading: str, labels: list[str], rows: list[Row]) -> list[int]:
    """What one column says of each row."""
    meanings = {label: _meaning(label) for label in set(labels)}
    silent = {label for label, speech in meanings.items() if speech is False}
    words = sum(meanings[label] is not None for label in labels)
    flags = [label for label in labels if _flag(label) is not None]
    digits = [flag for flag in flags if not flag.isalpha()]
    half = sum(map(bool, labels)) / 2

    def all_speech_but(exceptions: Collection[str]) -> list[int]:
        return [-_SURE if label in exceptions else _LIKELY * bool(label) for label in labels]

    if _OF_WORDS.fullmatch(heading) or (heading == _TEXT and words + len(digits) < half):
        return all_speech_but(set(filter(_ALIGNERS_MARK.fullmatch, silent)))
    says_speech = True in meanings.values()
    if _OF_SPEAKERS.fullmatch(heading) and not says_speech:
        return all_speech_but({label for label in silent if len(label) > 2})  # no one's initials

    of_classes, of_labels = _OF_CLASSES.fullmatch(heading), _OF_LABELS.fullmatch(heading)
    numbered = flags == digits and all(map(_flag, flags))  # 1, 2, 3 and no 0, or no flag at all
    if not (of_classes or says_speech or (words + len(flags) > half and not numbered)):
        if of_labels:
            return all_speech_but(silent)
        if not silent:
            return [0] * len(labels)

    # Under a heading such as "noise", yes means no speech, but no need not mean speech.
    if not _NOT_SPEECH.fullmatch(re.sub("^(is|has)", "", heading)):
        meanings |= {flag: _flag(flag) for flag in flags}
    for label, row in zip(labels, rows, strict=True):
        if meanings[label] is None:
            raise row.error(
                f"it is unclear whether {repr(label[:40]) if label else 'a blank'} means speech; "
                "name the labels that do with --speech-label (in Python, speech_labels)"
            )
    weight = _SURE if words or of_classes or of_labels else _LIKELY
    return [weight if meanings[label] else -weight for label in labels]


def _meaning(label: str) -> bool | None:
    word = plain(label)
    return False if _NOT_SPEECH.fullmatch(word) else True if _SPEECH.fullmatch(word) else None


def _flag(label: str) -> bool | None:
    return False if _NO.fullmatch(label) else True if _YES.fullmatch(label) else None
