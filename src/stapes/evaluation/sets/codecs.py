"""Moved."""

from stapes.degradations.codecs import through_codec

__all__ = ["through_codec"]
