"""Preparing data in several processes, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")

_work: list[Callable[[Any], None]] = []
"""A worker's function. It may hold a whole corpus index, so it is sent once."""


def _start(work: Callable[[Any], None]) -> None:
    threadpool_limits(1)
    _work.append(work)


def _run(job: Any) -> None:
    _work[0](job)


def run_all(work: Callable[[Job], None], todo: Sequence[Job], jobs: int, title: str) -> None:
    """Call ``work`` on each item of ``todo``. The first failure stops the rest."""
    if not todo:
        return
    console = Console(stderr=True)
    if min(jobs, len(todo)) == 1:
        for job in track(todo, title, console=console):
            work(job)
        return
    # Forking would copy the locks of the labellers' and torch's threads.
    pool = ProcessPoolExecutor(min(jobs, len(todo)), get_context("spawn"), _start, (work,))
    try:
        for _ in track(pool.map(_run, todo), title, len(todo), console=console):
            pass
    finally:
        pool.shutdown(cancel_futures=True)
