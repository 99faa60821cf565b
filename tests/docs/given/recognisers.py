"""No weights are downloaded, but the page's calls must fit faster-whisper's real signatures.

tests/examples runs the same calls with real weights.
"""

import builtins
from types import SimpleNamespace
from unittest import mock

import pytest

real = pytest.importorskip("faster_whisper")


def transcribe(audio, *, word_timestamps):
    assert audio.dtype == "float32" and abs(audio).max() <= 1 and len(audio) <= 30 * 16_000
    word = SimpleNamespace(start=0.5, end=1.0, word="word")
    return [SimpleNamespace(end=1.0, words=[word])], None


stand_in = SimpleNamespace(WhisperModel=mock.create_autospec(real.WhisperModel))
stand_in.WhisperModel.return_value.transcribe.side_effect = transcribe


def import_for_the_page(name, *details):
    return stand_in if name == "faster_whisper" else builtins.__import__(name, *details)


__builtins__ = vars(builtins) | {"__import__": import_for_the_page}
