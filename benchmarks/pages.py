"""Putting a benchmark's table into the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def write_table(page: str, name: str, table: str) -> None:
    """Replace the table that follows ``<!-- name -->`` in a page."""
    path = DOCS / page
    pattern = rf"(?<=<!-- {name} -->\n)(\|.*\n)*"
    text, count = re.subn(pattern, lambda _: table, path.read_text(encoding="utf-8"))
    if count != 1:
        raise SystemExit(f"{page} must have one '{name}' marker")
    path.write_text(text, encoding="utf-8")
