"""The names that programs import from ``silero_vad.utils_vad``."""

from stapes.compat.silero_vad.audio import collect_chunks, drop_chunks, read_audio, save_audio
from stapes.compat.silero_vad.iterator import VADIterator
from stapes.compat.silero_vad.model import SileroModel
from stapes.compat.silero_vad.timestamps import (
    get_speech_timestamps,
    get_speech_timestamps_from_probs,
    make_visualization,
)

__all__ = [
    "OnnxWrapper",
    "VADIterator",
    "collect_chunks",
    "drop_chunks",
    "get_speech_timestamps",
    "get_speech_timestamps_from_probs",
    "init_jit_model",
    "make_visualization",
    "read_audio",
    "save_audio",
]


class OnnxWrapper(SileroModel):
    """Our default model. Silero's file at ``path`` is not read."""

    def __init__(self, path: object = None, force_onnx_cpu: bool = False) -> None:
        super().__init__()


def init_jit_model(model_path: object = None, device: object = None) -> SileroModel:
    """Our default model. Silero's file at ``model_path`` is not read."""
    return SileroModel()
