"""Label files: where the speech is in a recording.

>>> spans = read_labels(Path("talk.rttm"))
"""

from stapes.labels.reading import read_labels

__all__ = ["read_labels"]
