"""Measure again, and rewrite benchmarks/results/ and the figures that the pages show."""

import argparse
import os
import pkgutil
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.frame import ROOT, Bench, Unavailable
from benchmarks.frame.markers import filled, markdown_files
from benchmarks.frame.tables import results_page
from stapes.errors import StapesError, describe

FOLDER = ROOT / "benchmarks"
RESULTS = FOLDER / "results"


def benchmark_names() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules([str(FOLDER)]))
    return [name for name in names if name != "frame" and not name.startswith("_")]


def parser() -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = found.add_argument
    add("names", nargs="*", metavar="NAME", help=f"all, or some of {', '.join(benchmark_names())}")
    for name, what in (("sets", "test sets"), ("corpus", "training corpus"), ("cache", "cache")):
        variable = f"STAPES_BENCHMARK_{name.upper()}"
        default = os.environ.get(variable, ROOT / "runs" / "benchmarks" / name)
        text = f"of the {what}: ${variable}, or else runs/benchmarks/{name}"
        add(f"--{name}", type=Path, default=default, metavar="FOLDER", help=text)
    add("--model", action="append", default=[], help="a name or file to measure; writes nothing")
    add("--fetch", action="store_true", help="measure nothing: download and derive the test sets")
    add("--pages", action="store_true", help="measure nothing: copy results/ into the pages")
    return found


def run(name: str, bench: Bench) -> None:
    module = import_module(f"benchmarks.{name}")
    tables = []
    for table in module.measure(bench):
        print(table.markdown(), flush=True)
        tables.append(table)
    if not bench.chosen_models:
        page = results_page(name, module.__doc__ or name, tables)
        (RESULTS / f"{name}.md").write_text(page, encoding="utf-8")


def fill_pages() -> list[str]:
    """Returns what is wrong with any page's markers. Such a page is left as it was."""
    problems = []
    for page in markdown_files(ROOT):
        text = page.read_text(encoding="utf-8")
        try:
            if (new := filled(text, RESULTS)) != text:
                page.write_text(new, encoding="utf-8")
        except StapesError as error:
            problems.append(f"{page.relative_to(ROOT)}: {error}")
    return problems


def main() -> None:
    options = parser().parse_args()
    if unknown := set(options.names).difference(benchmark_names()):
        parser().error(f"no benchmark is called {min(unknown)!r}; --help lists them")
    folders = (folder.resolve() for folder in (options.sets, options.corpus, options.cache))
    sets, corpus, cache = folders
    if options.fetch:
        from benchmarks._sets.fetch import fetch

        sys.exit("\n".join(fetch(sets)) or None)
    bench = Bench(sets, corpus, cache, options.model)
    problems: list[str] = []
    skipped: list[str] = []
    for name in [] if options.pages else options.names or benchmark_names():
        start = time.monotonic()
        try:
            run(name, bench)
        except Unavailable as error:
            (problems if options.names else skipped).append(f"{name} was not run: {error}")
        except (StapesError, OSError) as error:
            problems.append(f"{name} failed: {describe(error)}")
        except Exception:  # the other benchmarks still run
            problems.append(f"{name} failed:\n{traceback.format_exc()}")
        print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    if not options.model:
        problems += fill_pages()
    sys.stderr.writelines(f"{line}\n" for line in skipped + problems)
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
