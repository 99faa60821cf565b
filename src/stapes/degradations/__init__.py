"""What rooms, microphones and lines do to audio. Each maps int16 at 16 kHz to the same, unshifted.

>>> quiet = SWEEP["30 dB down"](samples)
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import scipy  # its submodules load on first use, and scipy.signal takes a second
from numpy.typing import NDArray

from stapes.degradations.acoustics import distant_response, unvoiced
from stapes.degradations.codecs import through_codec
from stapes.model_file.layers import SAMPLE_RATE

Samples = NDArray[np.int16]
Transform = Callable[[Samples], Samples]

FULL_SCALE = 32768
_MU = 255


def gain(samples: Samples, decibels: float) -> Samples:
    return rounded(samples * 10 ** (decibels / 20))


def at_level(
    values: NDArray[Any], dbfs: float, where: NDArray[np.bool_] | slice = slice(None)
) -> NDArray[np.float64]:
    """Scaled so that the part ``where`` has that level in 16-bit steps. It is not yet rounded."""
    scale = FULL_SCALE * 10 ** (dbfs / 20) / (float(values[where].std()) or 1)
    return np.asarray(values, np.float64) * scale


def hard_clip(samples: Samples, overload_db: float = 20) -> Samples:
    """Amplify until the peak would lie ``overload_db`` past full scale."""
    peak = max(1, int(samples.max()), -int(samples.min()))
    return gain(samples, overload_db + 20 * np.log10(FULL_SCALE / peak))


def dc_offset(samples: Samples, share_of_full_scale: float = 0.25) -> Samples:
    return rounded(samples + float(share_of_full_scale * FULL_SCALE))


def pink_noise(samples: Samples, snr_db: float) -> Samples:
    """Add noise whose power falls as 1/f from 50 Hz up, ``snr_db`` below the audio's own."""
    return _add_noise(samples, snr_db, lambda hertz: (hertz >= 50) / np.sqrt(np.maximum(hertz, 50)))


def rumble(samples: Samples, snr_db: float = 0) -> Samples:
    """Add noise that is flat from 20 to 200 Hz, as loud as the audio by default."""
    return _add_noise(samples, snr_db, lambda hertz: (hertz >= 20) & (hertz <= 200))


def through_mu_law(audio: NDArray[np.float32]) -> NDArray[np.float32]:
    """Audio from -1 to 1, clipped and rounded to the levels of eight-bit mu-law."""
    audio = np.clip(audio, -1, 1)
    codes = np.rint(np.log1p(_MU * np.abs(audio)) * np.float32(127 / np.log1p(_MU)))
    levels = np.expm1(codes * np.float32(np.log1p(_MU) / 127))
    return np.asarray(np.sign(audio) * levels / _MU)


def mu_law(samples: Samples) -> Samples:
    """Pass through 8 kHz and eight bits of mu-law."""
    narrow = through_mu_law(scipy.signal.resample_poly(samples / FULL_SCALE, 1, 2))
    return rounded(scipy.signal.resample_poly(narrow, 2, 1)[: len(samples)] * FULL_SCALE)


def telephone(samples: Samples) -> Samples:
    """Keep 300 to 3,400 Hz, then pass through ``mu_law``."""
    taps = scipy.signal.firwin(255, [300, 3400], pass_zero=False, fs=SAMPLE_RATE)
    return mu_law(rounded(scipy.signal.oaconvolve(samples, taps, mode="same")))


def distant_room(samples: Samples) -> Samples:
    """Hear it from across a room: 20 dB down, and 15 dB above pink noise."""
    heard = scipy.signal.oaconvolve(samples - samples.mean(), distant_response())[: len(samples)]
    return pink_noise(rounded(_as_loud_as(samples, heard) / 10), snr_db=15)


def whisper(samples: Samples) -> Samples:
    """Replace the voice's pitch with breath, 10 dB down."""
    breath = unvoiced(samples - samples.mean(), _random_for(samples))
    return rounded(_as_loud_as(samples, breath) / np.sqrt(10))


SWEEP: dict[str, Transform] = {
    "noise 20 dB": partial(pink_noise, snr_db=20),
    "noise 10 dB": partial(pink_noise, snr_db=10),
    "noise 0 dB": partial(pink_noise, snr_db=0),
    "30 dB down": partial(gain, decibels=-30),
    "light clipping": partial(hard_clip, overload_db=10),
    "clipping": hard_clip,
    "DC offset": dc_offset,
    "rumble": rumble,
    "mu-law": mu_law,
    "telephone": telephone,
    "distant room": distant_room,
    "MP3 8 kbit/s": partial(through_codec, codec="libmp3lame", container="mp3", bit_rate=8000),
    "Opus 6 kbit/s": partial(through_codec, codec="libopus", container="ogg", bit_rate=6000),
    "G.726 16 kbit/s": partial(through_codec, codec="g726", container="wav", bit_rate=16_000),
    "whisper": whisper,
}


def _add_noise(
    samples: Samples, snr_db: float, spectrum: Callable[[NDArray[Any]], NDArray[Any]]
) -> Samples:
    length = SAMPLE_RATE * (len(samples) // SAMPLE_RATE + 1)
    white = _random_for(samples).standard_normal(length)
    shape = spectrum(np.fft.rfftfreq(length, 1 / SAMPLE_RATE))
    noise = np.fft.irfft(np.fft.rfft(white) * shape)
    noise *= samples.std() / noise.std() / 10 ** (snr_db / 20)
    return rounded(samples + noise[: len(samples)])


def _random_for(samples: Samples) -> np.random.Generator:
    return np.random.default_rng(crc32(samples.tobytes()))


def _as_loud_as(samples: Samples, values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(values * samples.std() / (values.std() or 1))


def rounded(values: NDArray[Any]) -> Samples:
    clipped: NDArray[Any] = np.clip(np.rint(values), -FULL_SCALE, FULL_SCALE - 1)
    return clipped.astype(np.int16)
