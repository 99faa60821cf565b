"""The entry point: finds the command, and turns users' errors into one line."""

import atexit
import gc
import inspect
import sys
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from stapes import __version__
from stapes.cli.console import complain, standard_streams
from stapes.cli.parser import Parser
from stapes.errors import StapesError

COMMANDS = (
    *("detect", "trim", "split", "plot", "listen"),
    *("models", "export", "evaluate", "bench", "train"),
)


def _module(name: str) -> ModuleType:
    return import_module(f"stapes.cli.{name}")


def _description(name: str) -> str:
    return inspect.getdoc(_module(name).command) or ""


def parser_for(name: str) -> Parser:
    """One command's parser. No other command's module is imported."""
    return Parser(f"stapes {name}", _description(name), _module(name).SECTIONS)


def _overview() -> str:
    summaries = (_description(name).partition("\n")[0] for name in COMMANDS)
    return "\n".join(
        [
            "Usage: stapes COMMAND [options]\n",
            "Find the speech in audio. Start with: stapes detect talk.mp3\n",
            "Commands:",
            *(f"  {name:<10}{text}" for name, text in zip(COMMANDS, summaries, strict=True)),
            "\n`stapes COMMAND --help` lists its options. `stapes --version` prints the version.",
        ]
    )


def _run(words: list[str]) -> None:
    name, *rest = words[words[:1] == ["--"] :] or [""]
    if name in COMMANDS:
        _module(name).command(**parser_for(name).read(rest))
    elif name == "--version":
        print(f"stapes {__version__}")
    elif name in ("--help", "-h"):
        print(_overview())
    else:
        print(_overview(), file=sys.stderr)
        if name:
            complain(f"'{name}' is not one of these commands")
        sys.exit(2)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the program, and end with SystemExit."""
    if arguments is None:  # the process is ours, and need not collect every module as it ends
        atexit.register(gc.freeze)
    try:
        with standard_streams():
            _run(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        sys.exit(1)
    except (StapesError, OSError) as error:
        complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)
