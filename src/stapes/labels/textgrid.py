"""Praat TextGrid files, in the long and the short text form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stapes.errors import StapesError
from stapes.labels.classes import Mark
from stapes.labels.delimited import Row, open_text, parse_seconds

# Both forms are one sequence of quoted strings and free-standing numbers. The rest is comment.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|\[[^\]\n]*\]|[^\s"=\[]+')


@dataclass(frozen=True)
class Tier:
    name: str
    marks: list[Mark]
    """The intervals that hold text."""


def read_tiers(path: Path) -> list[Tier]:
    """The interval tiers, of which there must be one at least. Point tiers are left out."""
    with open_text(path) as file:
        source = file.read()
    heading = re.search(r'"TextGrid"', source, re.IGNORECASE)
    if heading is None:
        raise StapesError(f"{path} is not a TextGrid; in Praat, use 'Save as text file'")
    values = _values(source, heading.end())
    line = 1

    def take() -> float | str | None:
        nonlocal line
        line, value = next(values, (line, None))
        return value

    def damaged(expected: str) -> StapesError:
        return StapesError(f"{path}, line {line}: the TextGrid is damaged; expected {expected}")

    def number(least: float = -float("inf")) -> float:
        if not isinstance(value := take(), float) or value < least:
            raise damaged("a later time" if isinstance(value, float) else "a number")
        return value

    def text() -> str:
        if not isinstance(value := take(), str):
            raise damaged("quoted text")
        return value

    def interval() -> Mark:
        start = number()
        end, label = number(start), text().strip()
        return Mark(Row(path, line, []), start, end, [label])

    tiers = []
    number(number())
    for _ in range(int(number())):
        kind, name = text(), text()
        number(number())
        count = int(number())
        if kind.casefold() == "intervaltier":
            marks = [interval() for _ in range(count)]
            tiers.append(Tier(name, [mark for mark in marks if any(mark.labels)]))
        else:
            for _ in range(count):
                number(), text()
    if take() is not None:
        raise damaged("the end, by the sizes that the file states")
    if not tiers:
        raise StapesError(f"{path} has no interval tier")
    return tiers


def _values(source: str, start: int) -> Iterator[tuple[int, float | str]]:
    """Each string and number, with its line."""
    line, counted = 1, 0
    for token in _TOKEN.finditer(source, start):
        line, counted = line + source.count("\n", counted, token.start()), token.start()
        if token[1] is not None:
            yield line, token[1].replace('""', '"')
        elif (number := parse_seconds(token[0])) is not None:
            yield line, number
