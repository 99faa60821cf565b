"""Worker processes for ``--jobs``, which end with their parent however it ends.

They are processes and not threads, because decoding holds the GIL between packets.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from typing import Any

from stapes.cli.batch import STDIN, Input, Job, Outcome, Result
from stapes.cli.console import tidy_termination
from stapes.errors import StapesError

_QUEUED_PER_PROCESS = 64
_TIDYING_SECONDS = 2

_job: Job[Any]
"""In a worker, the job. It is sent once, as it may be large."""


def _start_worker(job: Job[Any], lifeline: Connection) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    """Nothing is sent on the lifeline. It wakes us when the parent closes it, or dies."""
    wait([lifeline])
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_TIDYING_SECONDS)
    os._exit(1)


def _work(item: Input) -> Outcome[Any]:
    try:
        with tidy_termination():
            return _job(item, None)
    except SystemExit:  # the pool would take it for a result, and go on to the next input
        os._exit(1)


def in_processes(
    job: Job[Result], inputs: list[Input], processes: int
) -> Generator[Outcome[Result], None, None]:
    """The job's outcome for each input, in order."""
    context = get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, context, _start_worker, (job, lifeline))
    waiting: deque[Callable[[], Outcome[Result]]] = deque()
    try:
        for item in inputs:
            if item.path != STDIN and item.path.is_file():
                waiting.append(pool.submit(_work, item).result)
            else:  # only this process has the pipes
                waiting.append(partial(job, item, None))
            if len(waiting) > _QUEUED_PER_PROCESS * processes:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
    except BrokenExecutor as error:
        raise StapesError("a worker process was killed; try fewer --jobs") from error
    finally:
        held_end.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()
