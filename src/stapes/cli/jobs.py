"""A job is what a command does to one input. However it fails, only that input fails."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from stapes.errors import StapesError, describe
from stapes.files import NO_ROOM
from stapes.labels.writing import STDIN_NAME

STDIN = Path("-")

Result = TypeVar("Result")


class Input(NamedTuple):
    """``stem`` is a relative path with no suffix, from which outputs are named. ``name`` is the
    file's own stem where that is enough. No two inputs share either."""

    path: Path
    stem: Path
    name: str

    @property
    def file(self) -> str:
        """What messages and results call it."""
        return STDIN_NAME if self.path == STDIN else str(self.path)


@dataclass
class Outcome(Generic[Result]):
    """What a job made of one input. ``notes`` are for the user, and are no failure."""

    result: Result | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    ends_the_run: bool = False
    """The disk is full, so the other inputs would fail too."""


Progress = Callable[[float], object]
"""Hears of the fraction of one input that is done."""
Job = Callable[[Input, Outcome[Result], Progress | None], None]
"""It fills in the outcome as it goes, and may raise. To reach a worker process it must pickle."""


def attempt(job: Job[Result], item: Input, progress: Progress | None = None) -> Outcome[Result]:
    """Do the job. What it raises becomes one message that begins with the input's name."""
    outcome = Outcome[Result]()
    try:
        job(item, outcome, progress)
    except Exception as error:
        if isinstance(error, StapesError | OSError):
            message = describe(error)
        else:  # a decoder that is given a strange file can raise anything
            message = f"failed unexpectedly ({type(error).__name__}: {error})"
        outcome.ends_the_run = isinstance(error, OSError) and error.errno in NO_ROOM
        named = outcome.ends_the_run or message.startswith(f"{item.file}:")
        outcome.error = message if named else f"{item.file}: {message}"
    return outcome
