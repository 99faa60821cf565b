"""Long stereo files at 44.1 kHz, made quickly by repeating a short piece."""

import math
import wave
from pathlib import Path

import av
import numpy as np

from stapes.evaluation.speed.timing import Samples, at_rate
from stapes.model_file.layers import SAMPLE_RATE

RATE = 44_100
_PIECE_SECONDS = 30
_MP3_FRAME_SAMPLES = 1152


def write_long_wav(path: Path, samples: Samples, seconds: float) -> float:
    """Write at least that many seconds, and return how many."""
    piece = _stereo_piece(samples)
    repeats = math.ceil(seconds * RATE / len(piece))
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        for _ in range(repeats):
            file.writeframes(piece.tobytes())
    return repeats * len(piece) / RATE


def write_long_mp3(path: Path, samples: Samples, seconds: float) -> float:
    """The same at 128 kbit/s. An MP3 file is a row of frames, so the piece is coded only once."""
    encoder = av.AudioCodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "stereo", "s16p"
    # At a constant rate, PyAV 19.2 cannot flush this encoder.
    encoder.bit_rate, encoder.options = 128_000, {"abr": "1"}
    frame = av.AudioFrame.from_ndarray(_stereo_piece(samples).T.copy(), "s16p", "stereo")
    frame.sample_rate = RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    piece_seconds = len(packets) * _MP3_FRAME_SAMPLES / RATE
    repeats = math.ceil(seconds / piece_seconds)
    with path.open("wb") as file:
        file.writelines([b"".join(map(bytes, packets))] * repeats)
    return repeats * piece_seconds


def _stereo_piece(samples: Samples) -> Samples:
    """The channels differ, so that neither an encoder nor the reader can treat them as one."""
    left = at_rate(samples[: _PIECE_SECONDS * SAMPLE_RATE], RATE)
    return np.column_stack([left, np.roll(left, len(left) // 3)])
