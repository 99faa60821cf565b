"""A voice activity detector for LiveKit Agents, in place of its ``inference.VAD``."""

from stapes.errors import missing_extra

try:
    from stapes.compat.livekit.detector import VAD
except ImportError as error:
    raise missing_extra("livekit", error) from error

__all__ = ["VAD"]
