"""Tables of text, drawn for a terminal, as Markdown or as HTML."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from stapes.escaping import markdown_text, printable

_COLUMN_GAP = 3


@dataclass(frozen=True)
class Table:
    """The first ``keys`` columns say what a row is, and the rest are figures."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (self.header, *self.rows))
        table = markdown_table(header, rows, self.keys)
        return f"### {markdown_text(self.title)}\n\n{markdown_text(self.caption)}\n\n{table}"

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            kinds = ["key"] * self.keys + ["figure"] * (len(row) - self.keys)
            cells = zip(kinds, map(escape, row), strict=True)
            return "".join(f'<{tag} class="{kind}">{text}</{tag}>' for kind, text in cells)

        body = "".join(f"<tr>{line('td', row)}</tr>" for row in self.rows)
        return (
            f"<h3>{escape(self.title)}</h3><p>{escape(self.caption)}</p><div class='wide'><table>"
            f"<thead><tr>{line('th', self.header)}</tr></thead><tbody>{body}</tbody></table></div>"
        )

    def print(self, console: Console) -> None:
        """A table too wide for the terminal is continued below, so that no figure is cut."""
        console.print(Text(printable(self.title), style="bold"))
        console.print(Text(printable(self.caption), style="dim"))
        for columns in self._pages(console.width):
            table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for index in columns:
                table.add_column(
                    Text(printable(self.header[index])),
                    justify="left" if index < self.keys else "right",
                    overflow="fold",
                    no_wrap=index >= self.keys,
                )
            for row in self.rows:
                table.add_row(*(Text(printable(row[index])) for index in columns))
            console.print(table)
            console.print()

    def _pages(self, width: int) -> Iterator[list[int]]:
        widths = [
            max(map(cell_len, column)) + _COLUMN_GAP
            for column in zip(self.header, *self.rows, strict=True)
        ]
        page = list(range(self.keys))
        for index in range(self.keys, len(widths)):
            needed = sum(widths[column] for column in [*page, index]) - _COLUMN_GAP
            if needed > width and len(page) > self.keys:
                yield page
                page = list(range(self.keys))
            page.append(index)
        yield page


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]], keys: int = 1) -> str:
    """Lines of a table whose cells are Markdown. All but ``keys`` columns align to the right.

    >>> print(markdown_table(["Model", "Flash"], [["`tiny`", "9 KB"]]), end="")
    """
    rule = ["---"] * keys + ["--:"] * (len(header) - keys)
    lines = (map(str, row) for row in (header, rule, *rows))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def print_tables(tables: Sequence[Table], markdown: bool) -> None:
    """Print to standard output. Only a terminal limits the width."""
    if markdown:
        print("\n".join(table.markdown() for table in tables), end="")
        return
    console = Console()
    if not console.is_terminal:
        console.width = 200
    for table in tables:
        table.print(console)
