"""Moved."""

from stapes.peer_graphs import SILERO_STEP, SileroRun

__all__ = ["SILERO_STEP", "SileroRun"]
