"""Label files: where the speech is in a recording.

>>> spans = read_labels(Path("talk.rttm"))
"""

from typing import TYPE_CHECKING

__all__ = ["read_labels"]

if TYPE_CHECKING:
    from stapes.labels.reading import read_labels
else:

    def __getattr__(name: str) -> object:
        """Import the readers on first use: ``stapes detect`` only writes, and must start fast."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from stapes.labels import reading

        return getattr(reading, name)
