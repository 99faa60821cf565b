"""Where the C engine's sources are."""

from importlib.resources import files
from pathlib import Path


def runtime_folder() -> Path:
    """The folder that holds ``include/`` and ``src/``: a checkout's, else the wheel's copy."""
    checkout = Path(__file__).resolve().parents[3] / "runtime"
    if (checkout / "include" / "stapes.h").is_file():
        return checkout
    return Path(str(files("stapes") / "runtime"))
