"""A benchmark's tables, and the file in results/ that holds them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stapes.evaluation.tables import markdown_table

_SECTION = re.compile(r"^## (.+)\n((?:(?!\||## ).*\n)*)((?:\|.*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    """All its text is Markdown. The first ``keys`` columns say what a row is."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    keys: int = 1

    @property
    def anchor(self) -> str:
        """What markers and links call it: its title as GitHub makes an anchor of it."""
        return anchor(self.title)

    def grid(self) -> str:
        return markdown_table(self.header, self.rows, self.keys)

    def markdown(self) -> str:
        return "\n\n".join(filter(None, [f"## {self.title}", self.caption, self.grid()]))


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")


def results_page(name: str, about: str, tables: Iterable[Table]) -> str:
    """The first line of ``about`` is the page's title, and the rest is the method."""
    title, _, method = about.strip().partition("\n")
    opening = [f"# {title.removesuffix('.')}", f"Written by `python -m benchmarks {name}`.", method]
    parts = [*filter(None, opening), *(table.markdown() for table in tables)]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def read_tables(page: str) -> list[Table]:
    tables = []
    for title, caption, grid in _SECTION.findall(page):
        header, rule, *rows = (line[2:-2].split(" | ") for line in grid.splitlines())
        tables.append(Table(title, caption.strip(), header, rows, rule.count("---")))
    return tables
