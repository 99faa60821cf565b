"""A short cut past Typer for the commands that scripts start once for each file.

Building a Typer command loads pydantic, which is over a third of a short run. So argparse reads
the same signature first. Help and every mistake still go to Typer.
"""

import argparse
import inspect
from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Any, NoReturn, get_args, get_origin

import typer
from typer.models import ArgumentInfo, ParameterInfo

QUICK_COMMANDS = ("detect", "trim", "split", "plot")


class _DoubtError(Exception):
    pass


class _SilentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _DoubtError


def _convert(kind: Callable[[str], Any], details: ParameterInfo, word: str) -> Any:
    value = (details.parser or kind)(word)
    low, high = details.min, details.max
    if not ((low is None or value >= low) and (high is None or value <= high)):
        raise _DoubtError
    return value


def _add(parser: argparse.ArgumentParser, parameter: inspect.Parameter) -> None:
    kind, details = get_args(parameter.annotation)
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    many = get_origin(kind) is list
    how: dict[str, Any] = {"type": partial(_convert, get_args(kind)[0] if many else kind, details)}
    if isinstance(details, ArgumentInfo):
        parser.add_argument(parameter.name, nargs="+" if many else None, **how)
        return
    if kind is bool:
        how = {"action": "store_true"}
    elif many:
        how["action"] = "append"
    # Inside Annotated, Typer keeps an option's first flag as its `default`.
    flags = [flag for flag in (details.default, *details.param_decls) if isinstance(flag, str)]
    parser.add_argument(
        *flags or [f"--{parameter.name.replace('_', '-')}"],
        dest=parameter.name,
        default=parameter.default,
        required=parameter.default is parameter.empty,
        **how,
    )


def quick_arguments(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """The command's arguments, as Typer would pass them, or None if Typer should look."""
    parser = _SilentParser(add_help=False, allow_abbrev=False)
    for parameter in inspect.signature(command).parameters.values():
        _add(parser, parameter)
    try:
        return vars(parser.parse_args(words))
    except (_DoubtError, typer.BadParameter):
        return None
