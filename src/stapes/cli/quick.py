"""A short cut past Typer for ``stapes detect``, which scripts start once for each file.

Building a Typer command loads pydantic, which is over a third of a short run. So argparse reads
the same signature first. Help and every mistake still go to Typer.
"""

import argparse
import inspect
from collections.abc import Callable
from types import UnionType
from typing import Any, NoReturn, get_args, get_origin


class _DoubtError(Exception):
    pass


class _SilentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _DoubtError


def quick_arguments(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """The command's arguments, as Typer would pass them, or None if Typer should look."""
    parser = _SilentParser(add_help=False, allow_abbrev=False)
    minimums = {}
    for name, parameter in inspect.signature(command).parameters.items():
        kind, details = get_args(parameter.annotation)
        if get_origin(kind) is list:
            parser.add_argument(name, nargs="+", type=get_args(kind)[0])
            continue
        kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        # Inside Annotated, Typer keeps an option's first flag as its `default`.
        flags = [flag for flag in (details.default, *details.param_decls) if isinstance(flag, str)]
        how: Any = {"action": "store_true"} if kind is bool else {"type": kind}
        flags = flags or [f"--{name.replace('_', '-')}"]
        parser.add_argument(*flags, dest=name, default=parameter.default, **how)
        if details.min is not None:
            minimums[name] = details.min
    try:
        given = vars(parser.parse_args(words))
    except _DoubtError:
        return None
    in_range = all(given[name] is None or given[name] >= low for name, low in minimums.items())
    return given if in_range else None
