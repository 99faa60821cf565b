"""What commands show while they work: errors, a progress bar, and a clean stop."""

import errno
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, NoReturn, Self, TextIO, cast

from stapes.errors import StapesError, describe
from stapes.escaping import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5


def complain(error: StapesError | OSError | str) -> None:
    """Say what went wrong on standard error."""
    message = error if isinstance(error, str) else describe(error)
    print("stapes:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def say(message: str) -> None:
    """Say on standard error what was done."""
    print(printable(message), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """Such as "1 file" or "2 files"."""
    return f"{count} {noun}{'s' * (count != 1)}"


class _ClosedStream(io.RawIOBase):
    """Stands for a stream that the program was started without. Only using it is an error."""

    def __init__(self, name: str) -> None:
        self._name = name

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, _: object) -> NoReturn:
        raise StapesError(f"{self._name} is closed")

    def write(self, _: object) -> NoReturn:
        raise StapesError(f"{self._name} is closed")


class _Output:
    """Standard output. When its reader has gone it raises BrokenPipeError, on Windows too."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._failing_once():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._failing_once():
            self._stream.flush()

    @contextmanager
    def _failing_once(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python would try again as it exits, and print a traceback.
            with suppress(io.UnsupportedOperation), io.FileIO(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno == errno.EINVAL:
                raise BrokenPipeError from error
            raise


@contextmanager
def standard_streams() -> Iterator[None]:
    """Write UTF-8 whatever the locale. A closed or full stream is one error, inside the block."""
    # A closed stream's number would go to the next file opened, and a library's log with it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stderr = sys.stderr or io.TextIOWrapper(io.FileIO(2, "w", closefd=False), errors="replace")
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_ClosedStream("standard input")))
    sys.stdout = sys.stdout or io.TextIOWrapper(_ClosedStream("standard output"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    with redirect_stdout(cast(TextIO, _Output(sys.stdout))) as output:
        try:
            yield
        finally:
            output.flush()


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
            self._bar.add_task(counted(self._files, "file"), total=self._files)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=files_done)


def _unwind(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the tidying short
    sys.exit(128 + number)


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Let a polite kill unwind the stack as Ctrl-C does, which removes half-written files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
