"""Worker processes for ``--jobs``, which end with their parent however it ends.

They are processes and not threads, because decoding holds the GIL between packets. Each has a
thread of the parent to itself. ``ProcessPoolExecutor`` would lose every input when one of them
crashes a worker, and allows only 61 workers on Windows.
"""

import _thread
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Generic

from stapes.cli.console import tidy_termination
from stapes.cli.jobs import STDIN, Input, Job, Outcome, Result, attempt

_QUEUED_PER_PROCESS = 64
_TIDYING_SECONDS = 2


def _end_with(lifeline: Connection) -> None:
    """Nothing is sent on the lifeline. It wakes us when the parent closes it, or dies."""
    wait([lifeline])
    _thread.interrupt_main(signal.SIGTERM)  # on Windows, os.kill would leave half-written files
    time.sleep(_TIDYING_SECONDS)
    os._exit(1)


def _serve(parent: Connection, lifeline: Connection) -> None:
    """A worker's life: it is sent the job, which may be large, and then one input at a time."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    with tidy_termination(), suppress(EOFError, OSError):
        threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()
        job = parent.recv()
        while True:
            parent.send(attempt(job, parent.recv()))


class _Pool(Generic[Result]):
    """Starts a worker for each thread that calls it, and another if that one dies."""

    def __init__(self, job: Job[Result]) -> None:
        self._job = job
        self._context = get_context("spawn")
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        self._started: list[tuple[BaseProcess, Connection]] = []
        self._starting = threading.Lock()
        self._pipes: dict[int, Connection] = {}

    def __call__(self, item: Input) -> Outcome[Result]:
        thread = threading.get_ident()
        pipe = self._pipes.pop(thread, None)
        try:
            if pipe is None:
                pipe = self._start()
                pipe.send(self._job)
            pipe.send(item)
            outcome: Outcome[Result] = pipe.recv()
        except (EOFError, ConnectionError):
            cause = "its worker process was killed or crashed; if memory ran out, use fewer --jobs"
            return Outcome(error=f"{item.file}: {cause}")
        self._pipes[thread] = pipe
        return outcome

    def _start(self) -> Any:
        with self._starting:
            ours, theirs = self._context.Pipe()
            with theirs:
                process = self._context.Process(target=_serve, args=(theirs, self._lifeline))
                process.start()
            self._started.append((process, ours))
        return ours

    def stop(self) -> None:
        """Tell the busy workers to tidy up and end."""
        self._held_end.close()

    def join(self) -> None:
        """Once no thread is calling: end the idle workers too, and wait for all."""
        for _, pipe in self._started:
            pipe.close()
        for process, _ in self._started:
            process.join()
        self._lifeline.close()


def in_processes(
    job: Job[Result], inputs: list[Input], processes: int
) -> Generator[Outcome[Result], None, None]:
    """The job's outcome for each input, in order."""
    pool, threads = _Pool(job), ThreadPoolExecutor(processes)
    waiting: deque[Callable[[], Outcome[Result]]] = deque()
    try:
        for item in inputs:
            if item.path != STDIN and os.path.isfile(item.path):  # noqa: PTH113, it never raises
                waiting.append(threads.submit(pool, item).result)
            else:  # only this process has the pipes
                waiting.append(partial(attempt, job, item))
            if len(waiting) > _QUEUED_PER_PROCESS * processes:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.stop()
        threads.shutdown()
        pool.join()
