"""The record that every corpus reader yields."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """One audio file. Scenes draw evenly across sources, and hold out whole speakers.

    ``speaker`` is None where it is unknown, and such speech is never held out.
    """

    path: Path
    source: str
    speaker: str | None = None
    language: str | None = None
    category: str | None = None
