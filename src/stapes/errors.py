"""Errors whose messages are written for users, a missing extra among them."""

import errno
from importlib.util import find_spec


class StapesError(ValueError):
    """Bad input or a bad setting. The command line prints the message with no traceback."""


def describe(error: StapesError | OSError) -> str:
    """One message for either kind of error that users can cause."""
    if isinstance(error, OSError) and error.strerror:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = f"the disk is full ({error.strerror})" if full else error.strerror
        return f"{error.filename}: {cause}" if error.filename else cause
    return str(error)


def require(extra: str, *modules: str) -> None:
    """Say how to install ``extra`` if a top-level module is missing. Imports none of them.

    >>> require("plot", "matplotlib")
    """
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise StapesError(_advice(extra, f"{', '.join(missing)} not installed"))


def missing_extra(extra: str, cause: ImportError) -> ImportError:
    """What a public module raises when it cannot import the packages of its extra."""
    return ImportError(_advice(extra, str(cause)))


def _advice(extra: str, reason: str) -> str:
    return (
        f"this needs the '{extra}' extra ({reason}). "
        f'In a clone of Stapes, run: pip install ".[{extra}]"'
    )
