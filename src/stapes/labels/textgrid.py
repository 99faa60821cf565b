"""Praat TextGrid files, in the long and the short text form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stapes.errors import StapesError
from stapes.labels.delimited import open_text, parse_seconds

# Both forms are one sequence of quoted strings and free-standing numbers. The rest is comment.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|\[[^\]\n]*\]|[^\s"=\[]+')


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: list[tuple[float, float, str]]


def read_tiers(path: Path) -> list[Tier]:
    """The interval tiers, of which there must be one at least. Point tiers are left out."""
    with open_text(path) as file:
        source = file.read()
    heading = re.search(r'"TextGrid"', source, re.IGNORECASE)
    if heading is None:
        raise StapesError(f"{path} is not a TextGrid; in Praat, use 'Save as text file'")
    values = _values(source, heading.end())

    def damaged(position: int, expected: str) -> StapesError:
        line = source.count("\n", 0, position) + 1
        return StapesError(f"{path}, line {line}: the TextGrid is damaged; expected {expected}")

    def number(least: float = -float("inf")) -> float:
        position, value = next(values, (len(source), None))
        if not isinstance(value, float) or value < least:
            raise damaged(position, "a later time" if isinstance(value, float) else "a number")
        return value

    def text() -> str:
        position, value = next(values, (len(source), None))
        if not isinstance(value, str):
            raise damaged(position, "quoted text")
        return value

    tiers = []
    number(number())
    for _ in range(int(number())):
        kind, name = text(), text()
        number(number())
        count = int(number())
        if kind.casefold() == "intervaltier":
            intervals = [((start := number()), number(start), text()) for _ in range(count)]
            tiers.append(Tier(name, intervals))
        else:
            for _ in range(count):
                number(), text()
    if extra := next(values, None):
        raise damaged(extra[0], "the end, by the sizes that the file states")
    if not tiers:
        raise StapesError(f"{path} has no interval tier")
    return tiers


def _values(source: str, start: int) -> Iterator[tuple[int, float | str]]:
    for token in _TOKEN.finditer(source, start):
        if token[1] is not None:
            yield token.start(), token[1].replace('""', '"')
        elif (number := parse_seconds(token[0])) is not None:
            yield token.start(), number
