"""Whisper behind each detector, with the same decoding."""

from collections.abc import Iterable
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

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


class Transcript(NamedTuple):
    words: list[tuple[float, float, str]]
    chunks: int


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
        whole = [{"start": 0, "end": len(samples) / RATE}]
        parts = self._batched(samples, clip_timestamps=whole, multilingual=True)
        return "".join(part.text for part in parts)

    def with_stapes(self, samples: Samples, **settings: Any) -> Transcript:
        from examples.subtitles import SETTINGS, transcribe

        segments = stapes.detect(samples, RATE, **SETTINGS | settings)
        chunks = stapes.pack_speech(samples, RATE, segments)
        return Transcript(list(transcribe(self._model, chunks, **DECODING)), len(chunks))

    def with_silero(self, samples: Samples) -> Transcript:
        return _transcript(self._batched(samples, word_timestamps=True, batch_size=1))

    def alone(self, samples: Samples) -> Transcript:
        audio = samples / np.float32(32768)
        return _transcript(self._model.transcribe(audio, word_timestamps=True, **DECODING)[0])

    def _batched(self, samples: Samples, **options: Any) -> Any:
        from faster_whisper import BatchedInferencePipeline

        pipeline = BatchedInferencePipeline(self._model)
        return pipeline.transcribe(samples / np.float32(32768), **DECODING, **options)[0]


def _transcript(lazy_parts: Iterable[Any]) -> Transcript:
    """The parts of one chunk share a ``seek``."""
    parts = list(lazy_parts)
    words = [(float(w.start), float(w.end), w.word) for part in parts for w in part.words]
    return Transcript(words, len({part.seek for part in parts}))
