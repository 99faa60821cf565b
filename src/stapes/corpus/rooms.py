"""Room impulse responses: measured, statistical, and simulated by image sources."""

from functools import cache

import numpy as np
from scipy import signal

from stapes.corpus.pools import Pool
from stapes.corpus.signals import TAIL_SAMPLES, Audio, Rng, gain, log_uniform, white
from stapes.model_file.layers import SAMPLE_RATE

_SECONDS = np.arange(TAIL_SAMPLES, dtype=np.float32) / SAMPLE_RATE
_DIRECT_SAMPLES = 40
_SHOEBOXES = 256


def _decay(seconds_to_60_db: float) -> Audio:
    return np.exp(np.maximum(_SECONDS * np.float32(-6.9 / seconds_to_60_db), -30))


def _from_peak(response: Audio) -> Audio:
    """Labels stay in place only if the direct sound comes first."""
    response = response[int(np.abs(response).argmax()) :][:TAIL_SAMPLES]
    return np.pad(response, (0, TAIL_SAMPLES - len(response)))


def _statistical(rng: Rng) -> Audio:
    seconds = log_uniform(rng, 0.15, 0.9)
    noise = white(rng, TAIL_SAMPLES)
    low = signal.lfilter([0.3], [1, -0.7], noise).astype(np.float32)
    response = low * _decay(seconds) + (noise - low) * _decay(seconds * rng.uniform(0.5, 1))
    response[rng.integers(_DIRECT_SAMPLES, 600, 8)] += rng.normal(0, 1.5, 8).astype(np.float32)
    response[:_DIRECT_SAMPLES] = 0
    response[0] = 1
    return np.asarray(response, np.float32)


def any_room(rng: Rng, measured: Pool, direct_db: tuple[float, float] = (-5, 20)) -> Audio:
    """``direct_db`` bounds the direct-to-reverberant ratio: the far end of a table to a headset."""
    if measured and rng.random() < 0.5:
        response = _from_peak(measured.draw(rng).audio()) * _decay(log_uniform(rng, 0.3, 3))
    else:
        response = _statistical(rng)
    direct, tail = response[:_DIRECT_SAMPLES], response[_DIRECT_SAMPLES:]
    direct /= np.linalg.norm(direct) + 1e-9
    tail *= gain(-rng.uniform(*direct_db)) / (np.linalg.norm(tail) + 1e-9)
    return response


def distant_room(rng: Rng, measured: Pool) -> Audio:
    """A talker some metres away, heard more through the walls' reflections than directly."""
    return simulated_room(rng) if rng.random() < 0.25 else any_room(rng, measured, (-14, 2))


@cache
def _shoebox(number: int) -> Audio:
    import pyroomacoustics

    rng = np.random.default_rng(number)
    size = rng.uniform((3, 3, 2.4), (8, 6, 3.5))
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.2, 0.6), size)
    walls = pyroomacoustics.Material(absorption)
    room = pyroomacoustics.ShoeBox(size, SAMPLE_RATE, materials=walls, max_order=min(order, 25))
    room.add_source(size * rng.uniform(0.15, 0.85, 3))
    room.add_microphone(size * rng.uniform(0.15, 0.85, 3))
    room.compute_rir()
    return _from_peak(np.asarray(room.rir[0][0], np.float32))


def simulated_room(rng: Rng) -> Audio:
    """One of a fixed bank of rectangular rooms."""
    return _shoebox(int(rng.integers(_SHOEBOXES)))
