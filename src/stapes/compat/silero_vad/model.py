"""Model objects that hold their state inside, as Silero's do."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stapes.audio.resampling import checked_rate
from stapes.audio.samples import as_samples, check_floats
from stapes.compat.silero_vad.tensors import to_array, to_result
from stapes.errors import StapesError
from stapes.model import ModelChoice, load_model
from stapes.stream import Stream

CHUNK_SAMPLES = 512
"""Silero gives one probability for this many samples at 16 kHz, which is 32 ms."""
CHUNK_SECONDS = 0.032

_MAX_BATCH = 4096


def _rows(audio: Any) -> NDArray[Any]:
    """(batch, samples). A column of samples would become that many streams, so it is refused."""
    rows = np.atleast_2d(as_samples(to_array(audio)))
    if len(rows) > _MAX_BATCH or (len(rows) > 2 and rows.shape[1] in (1, 2)):
        raise StapesError(
            f"audio must be (samples,) or (batch, samples) with a batch of at most {_MAX_BATCH}, "
            f"not {rows.shape}"
        )
    return rows


def one_channel(audio: Any) -> NDArray[Any]:
    """(samples,), from that or from the same with leading axes of length one."""
    array = to_array(audio)
    if not array.ndim or array.size != array.shape[-1]:
        raise StapesError(f"audio must be one channel, of shape (samples,), not {array.shape}")
    return as_samples(array.reshape(-1))


class SileroModel:
    """Call it on each chunk in turn. ``model`` is any of ours, by name or path."""

    def __init__(self, model: ModelChoice = None) -> None:
        self.model = load_model(model)
        self.sample_rates = [8000, 16000]
        self._streams: list[Stream] = []

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.model,)

    def __call__(self, x: Any, sr: int) -> Any:
        """(batch, 1) probabilities. A new rate or batch size starts afresh."""
        rows = _rows(x)
        if len(rows) > 1:
            check_floats(rows)  # so that a bad row moves none of the others on
        if len(rows) != len(self._streams) or any(s.sample_rate != sr for s in self._streams[:1]):
            self._streams = [Stream(self.model, sr) for _ in rows]
        for stream, row in zip(self._streams, rows, strict=True):
            stream.push(row)
        return to_result(np.array([[s.probability] for s in self._streams], np.float32))

    def reset_states(self, batch_size: int = 1) -> None:
        """Forget all audio. The batch size is taken from the next call."""
        self._streams = []

    def audio_forward(self, x: Any, sr: int) -> Any:
        """(batch, chunks) probabilities of whole recordings, from a fresh state."""
        self.reset_states()
        return to_result(np.stack([self.chunk_probabilities(row, sr) for row in _rows(x)]))

    def chunk_probabilities(
        self, samples: NDArray[Any], rate: int, progress: Callable[[float], object] | None = None
    ) -> NDArray[np.float32]:
        """The newest probability after each 32 ms. It uses no state, so threads may share it."""
        stream = Stream(self.model, rate)
        size = stream.sample_rate * CHUNK_SAMPLES / 16000
        values = np.empty(int(np.ceil(len(samples) / size)), np.float32)
        for index in range(len(values)):
            stop = round((index + 1) * size)
            stream.push(samples[round(index * size) : stop])
            values[index] = stream.probability
            if progress:
                progress(min(stop / len(samples), 1) * 100)
        return values

    def eval(self) -> Self:
        """There is no training mode, so this changes nothing."""
        return self

    def to(self, *_: object, **__: object) -> Self:
        """The engine runs on the processor, and takes tensors from any device."""
        return self


class SileroVADSequence:
    """What ``load_silero_vad(sequence=True)`` gives: whole recordings only, and NumPy results."""

    def __init__(self, model: ModelChoice = None, sampling_rate: int = 16000) -> None:
        self.chunk_probabilities = SileroModel(model).chunk_probabilities
        self.sampling_rate = checked_rate(sampling_rate)

    def audio_forward(
        self, audio: Any, sampling_rate: int | None = None, max_frames: int | None = None
    ) -> NDArray[np.float32]:
        """(chunks,) probabilities. The rate defaults to the one given at loading."""
        return self.chunk_probabilities(one_channel(audio), sampling_rate or self.sampling_rate)


def load_silero_vad(
    onnx: bool = False,
    opset_version: int = 16,
    sequence: bool = False,
    sampling_rate: int = 16000,
    max_frames: int = 512,
) -> Any:
    """Our default model. ``onnx``, ``opset_version`` and ``max_frames`` only set up Silero's
    runtime, and change no result there or here."""
    return SileroVADSequence(sampling_rate=sampling_rate) if sequence else SileroModel()
