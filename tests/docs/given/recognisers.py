"""No weights are downloaded, but the page's calls must fit faster-whisper's real signatures.

tests/examples runs the same calls with real weights.
"""

import builtins
from types import SimpleNamespace
from unittest import mock

import pytest

real = pytest.importorskip("faster_whisper")


def transcribe(audio, *, clip_timestamps, word_timestamps):
    assert audio.dtype == "float32" and abs(audio).max() <= 1
    assert all(0 < clip["end"] - clip["start"] <= 30 for clip in clip_timestamps)
    words = [SimpleNamespace(**clip, word="word") for clip in clip_timestamps]
    return [SimpleNamespace(words=words)], None


stand_in = SimpleNamespace(
    WhisperModel=mock.create_autospec(real.WhisperModel),
    BatchedInferencePipeline=mock.create_autospec(real.BatchedInferencePipeline),
)
stand_in.BatchedInferencePipeline.return_value.transcribe.side_effect = transcribe


def import_for_the_page(name, *details):
    return stand_in if name == "faster_whisper" else builtins.__import__(name, *details)


__builtins__ = vars(builtins) | {"__import__": import_for_the_page}
