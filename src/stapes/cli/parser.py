"""How a command declares its options, and the one parser that reads them.

A command's module has a function ``command``, whose docstring is its help, and ``SECTIONS``, the
options that become its keyword arguments.
"""

import argparse
import glob
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from stapes.cli.console import complain

_WIDEST_HELP = 100


class Option:
    """The arguments of argparse's ``add_argument``. One with no ``metavar`` takes no value.

    >>> Option("--jobs", "-j", metavar="N", type=number(int, 0), default=1, help="Files at once.")
    >>> Option("--force", help="Replace existing files.")
    """

    def __init__(self, *names: str, help: str, **details: Any) -> None:
        self.names = names
        self.takes_value = "metavar" in details
        self.details = {**({} if self.takes_value else {"action": "store_true"}), **details}
        self.details["help"] = help.replace("%", "%%")


class Section(NamedTuple):
    """Options under one heading. With ``gather``, those that were given become one dictionary."""

    title: str
    options: Sequence[Option]
    gather: str | None = None


def number(
    kind: Callable[[str], float], low: float = -math.inf, high: float = math.inf
) -> Callable[[str], float]:
    """The ``type`` of an int or a float from ``low`` to ``high``."""
    limits = f" from {low}" * (low > -math.inf) + f" to {high}" * (high < math.inf)

    def convert(word: str) -> float:
        try:
            value = kind(word)
        except ValueError:
            pass
        else:
            if not limits or low <= value <= high:
                return value
        whole = "whole " * (kind is int)
        raise argparse.ArgumentTypeError(f"{word!r} is not a {whole}number{limits}")

    return convert


def path(word: str) -> Path:
    """The ``type`` of a file or folder. Not every shell knows "~" for the home folder."""
    return Path(word).expanduser() if word.startswith(("~/", f"~{os.sep}")) else Path(word)


def one_of(choices: Iterable[str]) -> dict[str, Any]:
    """The details of an option that takes one of these words, in either case."""
    return {"type": str.lower, "choices": [*map(str, choices)]}


def _matches(word: str) -> list[str]:
    """What a name with * or ? stands for, since the shells of Windows leave that to us."""
    if os.path.lexists(word) or not re.search("[*?]", word):
        return [word]
    return sorted(glob.glob(word.replace("[", "[[]"), recursive=True)) or [word]  # noqa: PTH207


class _Help(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        try:
            columns = os.get_terminal_size().columns or _WIDEST_HELP
        except OSError:
            columns = _WIDEST_HELP
        super().__init__(prog, max_help_position=32, width=min(columns, _WIDEST_HELP) - 1)


class Parser(argparse.ArgumentParser):
    """Reads the words that follow ``program``. A mistake ends the run with status 2."""

    def __init__(self, program: str, description: str, sections: Sequence[Section]) -> None:
        super().__init__(
            program, None, description, formatter_class=_Help, add_help=False, allow_abbrev=False
        )
        self._value_flags: set[str] = set()
        self._gathered: dict[str, list[str]] = {}
        usage = [program]
        for title, options, gather in sections:
            group = self.add_argument_group(title)
            for option in options:
                action = group.add_argument(*option.names, **option.details)
                if not action.option_strings:
                    name = f"{action.metavar}{'...' * (action.nargs in ('+', '*'))}"
                    usage.append(f"[{name}]" if action.nargs == "*" else name)
                elif action.required:
                    usage.append(f"{option.names[0]} {action.metavar}")
                if option.takes_value:
                    self._value_flags.update(action.option_strings)
                if gather:
                    action.default = None
                    self._gathered.setdefault(gather, []).append(action.dest)
        self.add_argument("--help", "-h", action="help", help=argparse.SUPPRESS)
        self.usage = " ".join([*usage, "[options]"])

    def read(self, words: Iterable[str]) -> dict[str, Any]:
        """The command's keyword arguments."""
        values = vars(self.parse_args(self._in_order(words)))
        for name, keys in self._gathered.items():
            given = {key: values.pop(key) for key in keys}
            values[name] = {key: value for key, value in given.items() if value is not None}
        return values

    def _in_order(self, words: Iterable[str]) -> list[str]:
        """Options first, joined to their values, and then the names.

        Left to itself, argparse wants all names side by side, and no value that starts with "-".
        """
        options: list[str] = []
        names: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                names += rest
            elif word in self._value_flags and (value := next(rest, None)) is not None:
                options += [f"{word}={value}"] if value.startswith("-") else [word, value]
            elif word.startswith("-") and word != "-":
                options.append(word)
            else:
                names.append(word)
        return options + ["--"] * bool(names) + [each for name in names for each in _matches(name)]

    def format_help(self) -> str:
        """With a capital, as the headings have."""
        return super().format_help().replace("usage:", "Usage:", 1)

    def error(self, message: str) -> NoReturn:
        """Say what is wrong with the line, and where the help is."""
        print(f"Usage: {self.usage}", file=sys.stderr)
        complain(f"{message.replace('arguments: -- ', 'arguments: ')}. See: {self.prog} --help")
        sys.exit(2)
