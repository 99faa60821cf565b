"""Jobs that fail as a decoder might. Worker processes import them from here."""

import os
import signal
import threading
import time

from stapes.files import atomic_path


def by_name(item, outcome, progress):
    if item.name == "raises":
        raise IndexError("list index out of range")
    if item.name == "crashes":
        signal.raise_signal(signal.SIGKILL)
    outcome.result = item.name


def write_for_ever(item, outcome, progress):
    """The file named "quick" is done once the other is half written."""
    os.kill = lambda *_: os._exit(1)  # as on Windows, where it ends a process on the spot
    if item.name == "quick":
        while not any(item.path.parent.glob(".partial-*")):
            time.sleep(0.01)
        outcome.result = item.name
        return
    with atomic_path(item.path.with_suffix(".out")) as partial:
        partial.write_text("half")
        while True:
            time.sleep(0.01)


together = threading.Barrier(70)


def wait_for_the_others(item, outcome, progress):
    together.wait(60)
    outcome.result = item.name
