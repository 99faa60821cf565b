"""A room and a whisper, from textbook models.

Training imitates both by other means. Nothing is shared, so that a model cannot do well here by
having learned the imitation.
"""

from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from stapes.model_file.layers import SAMPLE_RATE

Audio = NDArray[np.float64]

_ROOM_METRES = (7.3, 4.6, 2.7)
_TALKER_METRES = (1.9, 1.4, 1.6)
_MICROPHONE_METRES = (5.2, 3.1, 0.8)
_WALL_REFLECTION = 0.87
_SOUND_METRES_PER_SECOND = 343
_RESPONSE_SECONDS = 0.6

_FRAME = 400
_POLES = 16


@cache
def distant_response() -> Audio:
    """A bare room's response 3.8 m from the talker, by the image method, from the direct sound."""
    reach = _RESPONSE_SECONDS * _SOUND_METRES_PER_SECOND
    offsets, reflections = [], []
    for side, talker, microphone in zip(
        _ROOM_METRES, _TALKER_METRES, _MICROPHONE_METRES, strict=True
    ):
        rooms = np.arange(-int(reach / side) - 1, int(reach / side) + 2)
        offsets.append(rooms * side + np.where(rooms % 2, side - talker, talker) - microphone)
        reflections.append(np.abs(rooms))
    metres = np.sqrt(np.sum(np.square(np.meshgrid(*offsets)), axis=0)).ravel()
    strengths = _WALL_REFLECTION ** np.sum(np.meshgrid(*reflections), axis=0).ravel() / metres
    delays = np.rint((metres - metres.min()) / _SOUND_METRES_PER_SECOND * SAMPLE_RATE).astype(int)
    response = np.bincount(delays, strengths)[: round(_RESPONSE_SECONDS * SAMPLE_RATE)]
    # Every image is positive, so the late ones add up to a rumble that no room has.
    return _high_passed(response.astype(np.float64), 80)


def unvoiced(audio: Audio, random: np.random.Generator) -> Audio:
    """Noise through each 25 ms frame's all-pole model of the mouth, with the lows cut."""
    padded = np.pad(audio, (0, _FRAME))
    transform = scipy.signal.ShortTimeFFT.from_window(
        "hann", SAMPLE_RATE, _FRAME, _FRAME // 2, mfft=512
    )
    power = np.abs(transform.stft(scipy.signal.lfilter([1, -0.9], 1, padded)).T) ** 2
    correlations = np.fft.irfft(power)[:, : _POLES + 1]
    lags = np.abs(np.subtract.outer(np.arange(_POLES), np.arange(_POLES)))
    floor = (1e-4 * power.mean(axis=1) + 1e-9)[:, None, None] * np.eye(_POLES)
    predictors = np.linalg.solve(correlations[:, lags] + floor, correlations[:, 1:, None])
    mouth = 1 / np.fft.rfft(np.insert(-predictors.squeeze(-1), 0, 1, axis=1), 512)
    mouth *= np.sqrt(power.sum(axis=1) / np.sum(np.abs(mouth) ** 2, axis=1))[:, None]
    breath = transform.stft(random.standard_normal(len(padded)))
    return _high_passed(transform.istft(breath * mouth.T)[: len(audio)], 300)


def _high_passed(audio: Audio, hertz: float) -> Audio:
    sections = scipy.signal.butter(2, hertz, "highpass", fs=SAMPLE_RATE, output="sos")
    return np.asarray(scipy.signal.sosfilt(sections, audio))
