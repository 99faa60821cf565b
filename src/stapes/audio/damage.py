"""What the reader says of a file that has lost audio."""

import math

from stapes.errors import StapesError


class DamageError(StapesError):
    """A file has lost some of its audio."""


class ReadingWarning(UserWarning):
    """Some of a file's sound was not read."""


class DamageWarning(ReadingWarning):
    """A file has lost some of its audio, and ``allow_damage`` let the rest be read."""


class Damage:
    """One file's losses. Unless they are ``allowed``, the first one raises."""

    def __init__(self, name: str, allowed: bool) -> None:
        self._name, self.allowed = name, allowed
        self._first, self._count, self._times_are_sure = "", 0, True

    def report(self, seconds: float, reason: str, times_are_sure: bool = True) -> None:
        place = "" if math.isnan(seconds) else f" at {seconds:.2f} s"
        self._first = self._first or f"{self._name}: damaged or cut short{place} ({reason})"
        self._count += 1
        self._times_are_sure &= times_are_sure
        if not self.allowed:
            advice = "give --allow-damage (in Python, allow_damage=True)"
            raise DamageError(f"{self._first}; to read what is left, {advice}")

    def summary(self) -> str | None:
        others = self._count - 1
        places = f" and in {others} more place{'s' * (others > 1)}" if others else ""
        doubt = "" if self._times_are_sure else ", but later times may be early"
        return f"{self._first}{places}; what was left was read{doubt}" if self._count else None
