"""Reading and writing audio. PyAV is imported on first use, so arrays never pay for it.

>>> samples = read_mono("talk.mp3")  # int16 at 16 kHz
"""

from stapes.audio.damage import DamageError, DamageWarning
from stapes.audio.folders import find_audio
from stapes.audio.reading import TrackWarning, mix_to_mono, read_blocks, read_mono

__all__ = [
    "DamageError",
    "DamageWarning",
    "TrackWarning",
    "find_audio",
    "mix_to_mono",
    "read_blocks",
    "read_mono",
]
