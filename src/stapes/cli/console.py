"""What commands show while they work: errors, a progress bar, and a clean stop."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from stapes.errors import StapesError, describe
from stapes.escaping import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5


def complain(error: StapesError | OSError | str) -> None:
    """Say what went wrong on standard error."""
    message = error if isinstance(error, str) else describe(error)
    print("stapes:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def emit(text: str) -> None:
    """Write results to standard output as UTF-8, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


class ProgressBar:
    """Appears on a terminal once the work has taken a while, so quick runs never load Rich."""

    def __init__(self, files: int) -> None:
        self._files = files
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, files_done: float) -> None:
        """``files_done`` counts the current file as a fraction."""
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task(f"{self._files} file{'s' * (self._files != 1)}", total=self._files)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=files_done)


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Let a polite kill unwind the stack as Ctrl-C does, which removes half-written files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
