"""Checking for optional dependencies."""

from importlib.util import find_spec

from stapes.errors import StapesError


def require(extra: str, *modules: str) -> None:
    """Say how to install ``extra`` if a top-level module is missing. Imports none of them.

    >>> require("plot", "matplotlib")
    """
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise StapesError(
            f"this needs the '{extra}' extra ({', '.join(missing)} not installed). "
            f'In a clone of Stapes, run: pip install ".[{extra}]"'
        )
