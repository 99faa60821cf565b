"""The entry point: finds the command, and turns users' errors into one line."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from stapes import __version__
from stapes.cli.console import complain, standard_streams
from stapes.cli.quick import QUICK_COMMANDS, quick_arguments
from stapes.errors import StapesError

COMMANDS = (
    *("detect", "models", "trim", "split", "plot", "listen"),
    *("train", "evaluate", "bench", "export"),
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stapes {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the speech in audio. Start with: stapes detect talk.mp3"""


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """The Typer application with the named commands."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    for name in names:
        app.command(name)(import_module(f"stapes.cli.{name}").command)
    return app


def _run(arguments: list[str]) -> None:
    chosen = tuple(name for name in arguments[:1] if name in COMMANDS)
    if chosen and chosen[0] in QUICK_COMMANDS:
        command = import_module(f"stapes.cli.{chosen[0]}").command
        if given := quick_arguments(command, arguments[1:]):
            command(**given)
            return
    build_app(chosen or COMMANDS)(arguments, prog_name="stapes")


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the program, and end with SystemExit. Only the chosen command's module is imported."""
    if arguments is None:  # the process is ours, and need not collect every module as it ends
        atexit.register(gc.freeze)
    try:
        with standard_streams():
            _run(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (StapesError, OSError) as error:
        complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)
