"""The code in the README and the manual runs as printed, and prints what the page shows.

A page's blocks run in order, in a temporary folder that holds ``examples/``, ``recipes/`` and
``talk.mp3``. If they assume other names, files or packages, ``given/PAGE.py`` supplies those: it
runs first, in the same namespace and folder.

- Every ``python`` block runs. A ``text`` block directly after it is what it prints.
- An ``sh`` block runs if such a ``text`` block follows it, but for lines that install packages.
- In a ``console`` block each ``$ command`` runs, and the lines under it are what it prints.
- A command that is meant to fail ends in ``# fails``. A last line of ``...`` stands for the rest.

After a model changes, this rewrites the outputs in the pages. Read the differences.

    STAPES_REWRITE_OUTPUTS=1 pytest tests/docs
"""

import ast
import asyncio
import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from tools import need_program

ROOT = Path(__file__).parents[2]
GIVEN = Path(__file__).with_name("given")
BLOCK = re.compile(
    r"^(?P<indent> *)``` *(?P<language>\w*)[^\n]*\n(?P<source>.*?)^(?P=indent)```\n"
    r"(?:\s*^(?P=indent)```text\n(?P<output>.*?)^(?P=indent)```\n)?",
    re.DOTALL | re.MULTILINE,
)
PROMPT = re.compile(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def runs(block):
    shown = block["language"] == "sh" and block["output"] is not None
    return shown or block["language"] in ("python", "console")


def python(source, path, names):
    code = compile(source, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if waiting := eval(code, names):
            asyncio.run(waiting)
    return printed.getvalue()


def shell(source):
    need_program("bash")
    here = shlex.quote(sys.executable)
    programs = f'pip() {{ :; }}; python() {{ {here} "$@"; }}; stapes() {{ python -m stapes "$@"; }}'
    done = subprocess.run(
        ["bash", "-ec", f"{programs}\n{source}"],
        env=os.environ | {"COLUMNS": "80", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert bool(done.returncode) == source.rstrip().endswith("# fails"), source + done.stdout
    return done.stdout


def as_shown(printed, shown):
    """What the page should hold, where it now holds ``shown``."""
    lines, old = printed.rstrip().splitlines(), shown.rstrip().splitlines()
    if old[-1:] == ["..."] and len(lines) >= len(old):
        lines = [*lines[: len(old) - 1], "..."]
    return "".join(f"{line.rstrip()}\n" for line in lines) + "\n" * shown.endswith("\n\n")


def with_true_outputs(text, path, names):
    """Run a page, and return it as it should read."""

    def answered(prompt):
        return f"$ {prompt[1]}{as_shown(shell(prompt[1]), prompt[2])}"

    def run(block):
        if not runs(block):
            return block[0]
        source = textwrap.dedent(block["source"])
        if block["language"] == "console":
            part, new = "source", PROMPT.sub(answered, source)
        else:
            before = "\n" * text.count("\n", 0, block.start("source"))  # for tracebacks
            is_shell = block["language"] == "sh"
            printed = shell(source) if is_shell else python(before + source, path, names)
            if block["output"] is None:
                return block[0]
            part, new = "output", as_shown(printed, textwrap.dedent(block["output"]))
        head, tail = text[block.start() : block.start(part)], text[block.end(part) : block.end()]
        return head + textwrap.indent(new, block["indent"]) + tail

    return BLOCK.sub(run, text)


PAGES = [
    page
    for pattern in ("README.md", "docs/*.md", "runtime/*.md", "src/stapes/model_file/*.md")
    for page in sorted(ROOT.glob(pattern))
    if any(map(runs, BLOCK.finditer(page.read_text(encoding="utf-8"))))
]


@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_snippets_print_what_the_page_shows(page, tmp_path, monkeypatch):
    for folder in ("examples", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "examples" / "talk.mp3", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if (given := GIVEN / f"{page.stem}.py").exists():
        names["__file__"] = str(given)
        python(given.read_text(encoding="utf-8"), given, names)
    true = with_true_outputs(page.read_text(encoding="utf-8"), page, names)
    if os.environ.get("STAPES_REWRITE_OUTPUTS"):
        page.write_text(true, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == true, "STAPES_REWRITE_OUTPUTS=1 rewrites the page"


@pytest.mark.parametrize(
    "page",
    [
        "```python\nprint(6 * 7)\n```\n\n```text\n{}\n```\n",
        "- So:\n  ```sh\n  pip install x\n  echo 42 >&2\n  ```\n  ```text\n  {}\n  ```\n",
        "```console\n$ seq 42 50\n{}\n...\n\n$ false  # fails\n```\n",
    ],
)
def test_a_wrong_output_is_put_right(page):
    assert with_true_outputs(page.format(41), "page", {}) == page.format(42)


def test_pages_are_found_and_nothing_is_given_to_a_page_that_has_gone():
    stems = {page.stem for page in PAGES}
    assert {"README", "python"} <= stems
    assert {path.stem for path in GIVEN.glob("*.py")} <= stems
