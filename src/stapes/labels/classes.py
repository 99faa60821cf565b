"""Which labels mean speech: one rule for every format.

A span is speech if it has no label, or if its label is a speaker's name or a transcript under a
heading that says so. Any other label must be a known word, or a yes or no under a heading that asks
about speech. Anything else is refused, until the user names the labels that mean speech.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stapes.errors import StapesError
from stapes.labels.delimited import Row, plain

ANY = "any"
"""As a speech label: every label that is not known to mean no speech."""

_VOICE = "(speech|voiced?|vocal|talk(ing)?|speaking|spoken|sounding|active)"
_SPEECH = re.compile(rf"(clean|noisy|(fe)?male|child)?{_VOICE}(with(noise|music))?\d*")
_NOT_SPEECH = re.compile(
    rf"((no|non|not|un|in){_VOICE}|ns|sil|sp|silence|silent|quiet|pause|none"
    r"|background|(background)?(noise|music))\d*"
)
_YES = re.compile(r"1([.,]0*)?|y|yes|t|true", re.IGNORECASE)
_NO = re.compile(r"0([.,]0*)?|n|no|f|false", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*[_-]|[^\W\d]+ ?)?\d+")
_CHANNEL = re.compile(r"\d+|[ABLR]|left|right|mono", re.IGNORECASE)
_ALIGNERS_MARK = re.compile(r"sil|sp|non?\Wspeech|[\[<({].*", re.IGNORECASE)

# Headings, as ``plain`` spells them.
_ASKS_ABOUT_SPEECH = re.compile(
    rf"(is|has)?({_VOICE}|vad)(activity|detected|flag|label)?|labels?|class"
)
_OF_SPEAKERS = re.compile(r"(speaker|spkr?|talker)s?(id|name|label)?")
_OF_WORDS = re.compile(r".*(words?|phones?|phonemes?|transcri\w*)\d*|sentences?|ort(ho\w*|mau)?")
_OF_ROW_NUMBERS = re.compile(
    r"(seg(ment)?|utt(erance)?|selection|row)?(id|index|idx|number|n[or])?"
)
_OF_CHANNELS = re.compile(r"channel|track")
_OF_REMARKS = re.compile(r"comments?|notes?|remarks?|gender|sex|lang(uage)?|conf(idence)?|overlap")
_VALUES_SHOWN = 8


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


class _Column:
    """The labels under one heading. ``meanings`` says of those that it knows if they are speech."""

    def __init__(self, heading: str, labels: list[str]) -> None:
        self.heading, self.key, self.labels = heading, plain(heading), labels
        self.values = dict.fromkeys(labels)
        self.meanings = {value: _word(value) for value in self.values}
        self.classifies = True in self.meanings.values()
        """Whether it is there to tell speech from the rest."""
        if _ASKS_ABOUT_SPEECH.fullmatch(self.key):
            self.classifies = True
            self.meanings |= {v: True for v in self.values if _YES.fullmatch(v)}
            self.meanings |= {v: False for v in self.values if _NO.fullmatch(v)}
        elif _OF_WORDS.fullmatch(self.key):  # People say "music" and "silence" too.
            self.classifies = False
            self._all_speech_but(list(filter(_ALIGNERS_MARK.fullmatch, self.values)))
        elif _OF_SPEAKERS.fullmatch(self.key) and not self.classifies:
            self._all_speech_but([v for v in self.values if len(v) > 2])  # NS may be initials.

    def _all_speech_but(self, suspects: list[str]) -> None:
        silent = {value for value in suspects if self.meanings[value] is False}
        self.meanings = {value: value not in silent if value else None for value in self.values}

    @property
    def says_nothing(self) -> bool:
        """Whether it is unused, repeats one remark, or only numbers the rows or channels."""
        if not any(self.values):
            return not self.classifies or self.key in ("label", "labels")
        if self.is_remark and len(self.values) == 1:
            return self.meanings[self.labels[0]] is None
        if _OF_ROW_NUMBERS.fullmatch(self.key) and len(self.values) == len(self.labels):
            return all(self.meanings[v] is None and _NUMBERED.fullmatch(v) for v in self.values)
        is_channel = _OF_CHANNELS.fullmatch(self.key) is not None
        return is_channel and all(map(_CHANNEL.fullmatch, self.values))

    @property
    def is_remark(self) -> bool:
        understood = self.classifies and None not in self.meanings.values()
        return _OF_REMARKS.fullmatch(self.key) is not None and not understood

    def refusal(self, row: Row, label: str) -> StapesError:
        shown = ", ".join(_quoted(value) for value in list(self.values)[:_VALUES_SHOWN])
        more = len(self.values) - _VALUES_SHOWN
        return row.error(
            f"it is unclear whether {_quoted(label)} means speech. Under {self.heading[:40]!r} "
            f"the file has {shown}{f' and {more} more' if more > 0 else ''}. Name those that do "
            f"with --speech-label (in Python, speech_labels), or give --speech-label {ANY} if "
            "they are names or a transcript"
        )


def speech_among(
    marks: Sequence[Mark], headings: Sequence[str], speech_labels: Collection[str]
) -> Iterator[Speech]:
    """The marks that are speech. ``speech_labels``, if any, replace the known words."""
    marks = [mark for mark in marks if mark.end > mark.start]
    columns = [_Column(name, [m.labels[i] for m in marks]) for i, name in enumerate(headings)]
    columns = [column for column in columns if not column.says_nothing]
    columns = [column for column in columns if not column.is_remark] or columns
    named = set(map(_spelling, speech_labels))
    if named and ANY not in named:
        for column in columns:
            column.meanings = {value: _spelling(value) in named for value in column.values}
            column.classifies = True in column.meanings.values()
    columns = [column for column in columns if column.classifies] or columns

    for index, mark in enumerate(marks):
        said = {column.meanings[column.labels[index]]: column for column in reversed(columns)}
        if not named:
            for column in columns:
                label = column.labels[index]
                excused = not label and not column.classifies and len(said) > 1
                if column.meanings[label] is None and not excused:
                    raise column.refusal(mark.row, label)
        if True in said and False in said:
            raise mark.row.error(
                f"{said[True].heading!r} says speech and {said[False].heading!r} does not; "
                "remove one column"
            )
        if False not in said:
            source = said.get(True) or said.get(None)
            yield Speech(mark.start, mark.end, source.labels[index] if source else "")


def _spelling(label: str) -> str:
    """Case and punctuation do not tell words apart, but 1 is not -1."""
    return plain(label) if any(map(str.isalpha, label)) else label


def _word(label: str) -> bool | None:
    word = plain(label)
    return False if _NOT_SPEECH.fullmatch(word) else True if _SPEECH.fullmatch(word) else None


def _quoted(label: str) -> str:
    return repr(label[:40]) if label else "a blank"
