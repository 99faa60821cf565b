"""Every link between files leads somewhere, and every figure in a page is that of the results."""

import re
import subprocess
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from benchmarks.frame.markers import filled, markdown_files
from benchmarks.frame.tables import anchor
from stapes.export.targets import export_model

ROOT = Path(__file__).parents[2]
TEMPLATES = ROOT / "src/stapes/export/templates"
PAGES = [page for page in markdown_files(ROOT) if TEMPLATES not in page.parents]
MENTION = r"\b(docs|benchmarks/results)/[a-z0-9_-]+\.md(#[a-z0-9_-]+)?"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    found, parsed = [], tokens(page)
    for opening, heading in pairwise(parsed):
        if opening.type == "heading_open":
            words = (part.content for part in heading.children if part.type != "html_inline")
            found.append(anchor("".join(words)))
    repeats = (found[:index].count(name) for index, name in enumerate(found))
    return {f"{name}-{n}" if n else name for name, n in zip(found, repeats, strict=True)}


def leads_somewhere(link, page, root):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    if not target.exists() or not target.is_relative_to(root.resolve()):
        return False
    target = target / "README.md" if target.is_dir() else target
    return not parts.fragment or (target.suffix == ".md" and parts.fragment in anchors(target))


def broken_links(page, root):
    inline = (part for token in tokens(page) for part in token.children or ())
    links = filter(None, (part.attrGet("href") or part.attrGet("src") for part in inline))
    return [link for link in links if not leads_somewhere(link, page.resolve(), root)]


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "a.md").write_text("# One `two`\n\n# One two\n")
    good = "[a](a.md) [a](a.md#one-two-1) [b](#here) [c](https://example.org) `[d](d.md)`"
    bad = ["c.md", "a.md#one", "#there", ".."]
    rows = "".join(f"| [x]({link}) |\n" for link in bad)
    (tmp_path / "b.md").write_text(f"# Here\n\n{good}\n\n| x |\n|---|\n{rows}")
    assert broken_links(tmp_path / "b.md", tmp_path) == bad


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_has_no_broken_link_and_no_stale_figure(page):
    assert broken_links(page, ROOT) == []
    text = page.read_text(encoding="utf-8")
    assert text == filled(text, ROOT / "benchmarks/results"), "run python -m benchmarks --pages"


@pytest.mark.parametrize("target", ["c", "js", "tflite"])
def test_an_exports_pages_link_only_to_what_it_holds(target, tmp_path):
    if target == "tflite":
        pytest.importorskip("tflite")
    export_model("tiny", target, tmp_path)
    pages = list(tmp_path.rglob("*.md"))
    assert pages or target != "c"
    assert [link for page in pages for link in broken_links(page, tmp_path)] == []


def test_pages_that_code_and_messages_name_exist():
    past = [":!CHANGELOG.md", ":!tests/released"]
    command = ["git", "grep", "--untracked", "-IoE", MENTION, "--", *past]
    found = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    mentions = sorted(set(re.findall(r"(.+):(.+)", found)))
    front = (ROOT / "README.md").resolve()
    assert [each for each in mentions if not leads_somewhere(each[1], front, ROOT)] == []
