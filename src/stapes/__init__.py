"""Voice activity detection on one integer C engine.

>>> import stapes
>>> for segment in stapes.detect("talk.mp3"):
...     print(segment.start, segment.end)
"""

from stapes.detection import Probabilities, detect, probabilities
from stapes.errors import StapesError
from stapes.merging import merge_segments
from stapes.model import Model, load_model, shipped_models
from stapes.packing import SpeechChunk, pack_speech
from stapes.segments import Event, Segment, SegmenterSettings
from stapes.stream import Stream
from stapes.utterance import Gap, Utterance, utterances

__version__ = "0.3.0"

__all__ = [
    "Event",
    "Gap",
    "Model",
    "Probabilities",
    "Segment",
    "SegmenterSettings",
    "SpeechChunk",
    "StapesError",
    "Stream",
    "Utterance",
    "detect",
    "load_model",
    "merge_segments",
    "pack_speech",
    "probabilities",
    "shipped_models",
    "utterances",
]
