"""A round trip through a real encoder and decoder."""

from functools import cache
from io import BytesIO

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio import read_mono
from stapes.model_file.layers import SAMPLE_RATE

CODED_RATE = 8000
"""Encoders reach their lowest bit rates only here."""
_TAIL_SAMPLES = SAMPLE_RATE // 4
"""Silence after the audio, so that every encoder has whole frames for all of it."""


def encoded(
    samples: NDArray[np.int16], codec: str, container: str, bit_rate: int, sample_rate: int
) -> bytes:
    """A file of 16 kHz audio coded at ``sample_rate``, with a little silence after it."""
    frame = av.AudioFrame.from_ndarray(np.pad(samples, (0, _TAIL_SAMPLES))[None], "s16", "mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    file = BytesIO()
    with av.open(file, "w", container) as output:
        track = output.add_stream(codec, sample_rate, {"b": str(bit_rate)}, layout="mono")
        assert isinstance(track, av.AudioStream)
        output.mux([*track.encode(frame), *track.encode(None)])
    return file.getvalue()


def through_codec(
    samples: NDArray[np.int16],
    codec: str,
    container: str,
    bit_rate: int,
    sample_rate: int = CODED_RATE,
) -> NDArray[np.int16]:
    """The same stretch of audio, coded and decoded, with no delay."""
    file = BytesIO(encoded(samples, codec, container, bit_rate, sample_rate))
    late = _mp3_delay(bit_rate, sample_rate) if container == "mp3" else 0
    return read_mono(file)[late:][: len(samples)]


@cache
def _mp3_delay(bit_rate: int, sample_rate: int) -> int:
    """A container undoes its encoder's delay, but PyAV 19.2 understates MP3's by 529 samples."""
    seconds = np.arange(_TAIL_SAMPLES) / SAMPLE_RATE
    sweep = 8000 * np.sin(2 * np.pi * (200 + 2000 * seconds) * seconds)
    coded = encoded(sweep.astype(np.int16), "libmp3lame", "mp3", bit_rate, sample_rate)
    return int(np.correlate(read_mono(BytesIO(coded)), sweep).argmax())
