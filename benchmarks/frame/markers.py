"""Showing figures from results/ in other pages. README.md in the folder above has the markers."""

import re
import subprocess
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.frame.tables import Table, read_tables
from stapes.errors import StapesError

ABSENT = "n/a"
"""For a row that one of two joined tables lacks."""

_OPENING = r"<!-- (table|figure) ([^>]*?) ?-->"
_MARKED = re.compile(rf"^```.*?^```|({_OPENING})((?:(?!<!--).)*<!-- end -->)?", re.S | re.M)
_OPTION = re.compile(r'(rows?|columns?)="([^"]*)"')


def markdown_files(root: Path) -> list[Path]:
    """Those that git tracks, or would."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"]
    names = subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout
    return [root / name for name in sorted(set(names.split("\0"))) if (root / name).is_file()]


def filled(text: str, results: Path) -> str:
    """A page with the present figures between its markers."""

    def fill(found: re.Match[str]) -> str:
        opening, kind, request, rest = found.groups()
        if not opening:  # a block of code
            return found[0]
        try:
            if not rest:
                raise StapesError("no <!-- end --> follows")
            table = _selected(request, results)
            shown = _figure(table) if kind == "figure" else f"\n\n{table.grid()}\n"
        except StapesError as error:
            raise StapesError(f"{opening}: {error}") from error
        return f"{opening}{shown}<!-- end -->"

    return _MARKED.sub(fill, text)


def _figure(table: Table) -> str:
    cells = [cell for row in table.rows for cell in row[table.keys :]]
    if len(cells) != 1:
        raise StapesError(f"a figure is one cell, and this is {len(cells)}")
    return str(cells[0])


def _selected(request: str, results: Path) -> Table:
    options = {key.rstrip("s"): value.split("; ") for key, value in _OPTION.findall(request)}
    table = _joined([_table(name, results) for name in _OPTION.sub("", request).split()])
    keys = table.keys
    rows = _matching(options.get("row", ["*"]), [_names(row[:keys]) for row in table.rows])
    figures = _matching(options.get("column", ["*"]), [_names([h]) for h in table.header[keys:]])
    columns = [*range(keys), *(keys + index for index in figures)]
    cells = [[table.rows[row][column] for column in columns] for row in rows]
    return Table(table.title, "", [table.header[column] for column in columns], cells, keys)


def _table(name: str, results: Path) -> Table:
    benchmark, _, wanted = name.partition("/")
    path = results / f"{benchmark}.md"
    if not path.is_file():
        raise StapesError(f"there are no results of {benchmark!r}")
    tables = {table.anchor: table for table in read_tables(path.read_text(encoding="utf-8"))}
    if wanted not in tables:
        raise StapesError(f"{benchmark} has no table {wanted!r}, only {', '.join(tables)}")
    return tables[wanted]


def _joined(tables: Sequence[Table]) -> Table:
    """The first table's rows, with the others' figures for the same keys beside them."""
    first, *others = tables
    header, rows = list(first.header), [list(row) for row in first.rows]
    for other in others:
        figures = {tuple(row[: other.keys]): row[other.keys :] for row in other.rows}
        added = other.header[other.keys :]
        header += added
        for row in rows:
            row += figures.get(tuple(row[: other.keys]), [ABSENT] * len(added))
    return Table(first.title, "", header, rows, first.keys)


def _names(cells: Sequence[object]) -> list[str]:
    """A row answers to its first key, and to all of its keys."""
    plain = [str(cell).replace("`", "") for cell in cells]
    return [plain[0], ", ".join(plain)]


def _matching(patterns: Sequence[str], names: Sequence[Sequence[str]]) -> list[int]:
    chosen = []
    for pattern in (pattern.replace("`", "") for pattern in patterns):
        found = [
            index
            for index, group in enumerate(names)
            if any(name == pattern or fnmatchcase(name, pattern) for name in group)
        ]
        if not found:
            known = "; ".join(group[-1] for group in names)
            raise StapesError(f"nothing is called {pattern!r} among: {known}")
        chosen += found
    return list(dict.fromkeys(chosen))
