"""Whisper behind each detector, with the same decoding."""

from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

import stapes
from benchmarks.frame import Bench, Unavailable
from benchmarks.recognisers.recordings import RATE, Samples

SOURCE = "openai/whisper-tiny"
DECODING: dict[str, Any] = {
    "language": "en",
    "beam_size": 1,
    "temperature": 0,
    "max_new_tokens": 200,  # more than 30 s of talk needs, and an end to a loop
    "condition_on_previous_text": False,
}


Word = tuple[float, float, str]


class Transcript(NamedTuple):
    words: list[Word]
    calls: int
    """Of Whisper's encoder, each on 30 s."""


class Whisper:
    """Its weights are fetched from the model hub and converted, once, into the cache."""

    def __init__(self, bench: Bench) -> None:
        folder = bench.cache_folder / "whisper-tiny-int8"
        converted = (folder / "tokenizer.json").exists()
        for module in ["faster_whisper", "rapidfuzz", *([] if converted else ["transformers"])]:
            if not find_spec(module):
                raise Unavailable(f"needs {module}")
        from ctranslate2.converters import TransformersConverter
        from faster_whisper import WhisperModel

        if not converted:
            converter = TransformersConverter(SOURCE, copy_files=["tokenizer.json"])
            converter.convert(str(folder), quantization="int8", force=True)
        self._model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)
        self.key = [SOURCE, DECODING, version("faster-whisper"), version("ctranslate2")]
        """All that a transcript depends on, beside the audio and the detector."""

    def clean(self, samples: Samples) -> str:
        """A short clip's text, in whatever language it is."""
        parts, _ = self._model.transcribe(_floats(samples), multilingual=True, **DECODING)
        return "".join(part.text for part in parts)

    def with_stapes(self, samples: Samples, **settings: Any) -> Transcript:
        from examples.subtitles import transcribe

        return self._counted(transcribe(self._model, our_chunks(samples, **settings), **DECODING))

    def with_silero(self, samples: Samples) -> Transcript:
        return self._counted(_words(self._model, samples, vad_filter=True))

    def alone(self, samples: Samples) -> Transcript:
        return self._counted(_words(self._model, samples, vad_filter=False))

    def _counted(self, words: Iterator[Word]) -> Transcript:
        with patch.object(self._model, "encode", wraps=self._model.encode) as encode:
            return Transcript(
                [(float(a), float(b), text) for a, b, text in words], encode.call_count
            )


def our_chunks(samples: Samples, **settings: Any) -> list[stapes.SpeechChunk]:
    """As the subtitles example makes them, but for ``settings``."""
    from examples.subtitles import SETTINGS

    return stapes.pack_speech(samples, RATE, stapes.detect(samples, RATE, **SETTINGS | settings))


def silero_chunk_count(samples: Samples) -> int:
    """Of the chunks that faster-whisper's batched pipeline makes at its defaults."""
    from faster_whisper.vad import VadOptions, collect_chunks, get_speech_timestamps

    audio, options = (
        _floats(samples),
        VadOptions(max_speech_duration_s=30, min_silence_duration_ms=160),
    )
    chunks, _ = collect_chunks(audio, get_speech_timestamps(audio, options), max_duration=30)
    return sum(len(chunk) > 0 for chunk in chunks)


def _words(recogniser: Any, samples: Samples, **options: Any) -> Iterator[Word]:
    parts, _ = recogniser.transcribe(_floats(samples), word_timestamps=True, **DECODING, **options)
    for part in parts:
        yield from ((word.start, word.end, word.word) for word in part.words)


def _floats(samples: Samples) -> NDArray[np.float32]:
    return samples.astype(np.float32) / np.float32(32768)
