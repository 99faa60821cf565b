"""Every ```python block in the README and the manual runs as printed.

A page's blocks run in order and share their names, in a temporary folder that holds ``examples/``,
``recipes/`` and ``talk.mp3``. If they assume other names, files or packages, ``given/PAGE.py``
supplies those: it runs first, in the same namespace and folder.
"""

import ast
import asyncio
import re
import shutil
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GIVEN = Path(__file__).with_name("given")
FENCE = re.compile(r"^( *)``` *(?:python3?|py)\b[^\n]*\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


def snippets(page):
    """Each is padded with empty lines, so that a traceback names its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        for block in FENCE.finditer(text)
    ]


def run(source, path, names):
    code = compile(source, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if waiting := eval(code, names):
        asyncio.run(waiting)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if snippets(page)]


@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    for folder in ("examples", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "examples" / "talk.mp3", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if (given := GIVEN / f"{page.stem}.py").exists():
        names["__file__"] = str(given)
        run(given.read_text(encoding="utf-8"), given, names)
    for source in snippets(page):
        run(source, page, names)


def test_pages_are_found_and_nothing_is_given_to_a_page_that_has_gone():
    stems = {page.stem for page in PAGES}
    assert {"README", "python"} <= stems
    assert {path.stem for path in GIVEN.glob("*.py")} <= stems
