"""The interface of the ``silero_vad`` package, as of 6.3, with no torch.

>>> from stapes.compat.silero_vad import get_speech_timestamps, load_silero_vad, read_audio
>>> get_speech_timestamps(read_audio("talk.mp3"), load_silero_vad(), return_seconds=True)

docs/switching.md lists every difference.
"""

from stapes.compat.silero_vad import utils_vad
from stapes.compat.silero_vad.audio import collect_chunks, drop_chunks, read_audio, save_audio
from stapes.compat.silero_vad.iterator import VADIterator
from stapes.compat.silero_vad.model import SileroModel, SileroVADSequence, load_silero_vad
from stapes.compat.silero_vad.timestamps import (
    get_speech_timestamps,
    get_speech_timestamps_from_probs,
    get_speech_timestamps_sequence,
)

__all__ = [
    "SileroModel",
    "SileroVADSequence",
    "VADIterator",
    "collect_chunks",
    "drop_chunks",
    "get_speech_timestamps",
    "get_speech_timestamps_from_probs",
    "get_speech_timestamps_sequence",
    "load_silero_vad",
    "read_audio",
    "save_audio",
    "utils_vad",
]

__version__ = "6.3"
"""The version of Silero whose interface this is. Ours is ``stapes.__version__``."""
