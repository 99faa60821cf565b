"""The engine's input as the bytes of a WAV file."""

import io
import wave

import numpy as np
from numpy.typing import NDArray

from stapes.layers import SAMPLE_RATE


def wav_bytes(samples: NDArray[np.int16]) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()
