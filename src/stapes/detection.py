"""Detection on whole files and arrays."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader, AudioSource
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import MAX_CHANNELS, Chunk, as_samples, is_pcm_bytes, refuse_container
from stapes.errors import StapesError
from stapes.model import ModelChoice
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer, to_values
from stapes.segments import Event, Segment, to_segments
from stapes.stream import Stream

_ARRAY_BLOCK_SAMPLES = 1 << 18


@dataclass(frozen=True, eq=False)
class Probabilities:
    """The probability of speech in each complete step."""

    values: NDArray[np.float32]
    step_seconds: float

    @property
    def times(self) -> NDArray[np.float64]:
        """The second at which each step starts."""
        return np.arange(len(self.values), dtype=np.float64) * self.step_seconds


class Recording(Protocol):
    """Audio that can be read once, in blocks of (samples, channels)."""

    sample_rate: int
    channels: int

    def blocks(self) -> Iterator[NDArray[Any]]: ...


class _ArrayRecording:
    def __init__(self, audio: Any, sample_rate: int | None) -> None:
        if is_pcm_bytes(audio):
            refuse_container(bytes(audio[:4]), "pass io.BytesIO(data)")
            if memoryview(audio).nbytes % 2:
                raise StapesError("PCM bytes hold 16-bit samples, so their count cannot be odd")
            audio = np.frombuffer(audio, "<i2")
        samples = as_samples(audio)
        self._samples = samples[:, None] if samples.ndim == 1 else samples
        count, self.channels = self._samples.shape
        if self.channels > MAX_CHANNELS or 0 < count < self.channels:
            raise StapesError(
                f"audio must be (samples, channels), with at most {MAX_CHANNELS} channels, "
                f"not {samples.shape}; transpose it with .T"
            )
        self.sample_rate = checked_rate(sample_rate)

    def blocks(self) -> Iterator[NDArray[Any]]:
        for start in range(0, len(self._samples), _ARRAY_BLOCK_SAMPLES):
            yield self._samples[start : start + _ARRAY_BLOCK_SAMPLES]


@contextmanager
def _opened(audio: Any, sample_rate: int | None) -> Iterator[Recording]:
    if not isinstance(audio, str | os.PathLike) and not hasattr(audio, "read"):
        yield _ArrayRecording(audio, sample_rate)
        return
    with AudioReader(audio) as reader:
        if sample_rate not in (None, reader.sample_rate):
            raise StapesError(
                f"{reader.name} is at {reader.sample_rate} Hz, not {sample_rate}; "
                "leave out sample_rate for a file"
            )
        yield reader


def detect_recording(
    recording: Recording,
    model: ModelChoice = None,
    channel: int | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> tuple[list[Segment], float]:
    """An open recording's segments and length. ``progress`` hears of the seconds done so far."""
    rate = recording.sample_rate
    stream = Stream(model, rate, channels=recording.channels, channel=channel, **settings)
    events: list[Event] = []
    count = 0
    for block in recording.blocks():
        events += stream.push(block)
        count += len(block)
        if progress:
            progress(count / rate)
    return to_segments(events + stream.flush()), count / rate


def detect(
    audio: AudioSource | Chunk,
    sample_rate: int | None = None,
    *,
    model: ModelChoice = None,
    channel: int | None = None,
    **settings: Any,
) -> list[Segment]:
    """The speech in a file, a binary file object, an array or mono PCM bytes.

    >>> detect("talk.mp3")
    >>> detect(samples, sample_rate=48_000, model="tiny", min_silence_seconds=0.5)

    Arrays are (samples,) or (samples, channels), of int16 or of floats from -1 to 1, and need
    ``sample_rate``. Speech in any channel counts, unless one ``channel`` is chosen. ``settings``
    are the fields of ``SegmenterSettings``.
    """
    with _opened(audio, sample_rate) as recording:
        return detect_recording(recording, model, channel, **settings)[0]


def probabilities(
    audio: AudioSource | Chunk,
    sample_rate: int | None = None,
    *,
    model: ModelChoice = None,
    channel: int | None = None,
) -> Probabilities:
    """The model's output for each step of the same kinds of audio that ``detect`` takes."""
    with _opened(audio, sample_rate) as recording:
        scorer = Scorer(
            model, sample_rate=recording.sample_rate, channels=recording.channels, channel=channel
        )
        codes = b"".join([*map(scorer.push_codes, recording.blocks()), scorer.finish()[0]])
    return Probabilities(to_values(codes), scorer.model.step_samples / SAMPLE_RATE)
