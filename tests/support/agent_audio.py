"""Audio as a voice agent receives it, and a check on the turns that it announces."""

import numpy as np

from stapes.audio.reading import to_int16
from stapes.audio.resampling import Resampler


def at_rate(samples, rate):
    """From int16 at 16 kHz."""
    resampler = Resampler(16_000, rate, 1)
    block = samples[:, None] / np.float32(32768)
    return to_int16(np.concatenate([resampler.push(block), resampler.flush()])[:, 0])


def cut(samples, rate, seconds=0.02):
    size = round(rate * seconds)
    return [samples[at : at + size].tobytes() for at in range(0, len(samples) - size + 1, size)]


def check_turns(turns, truth):
    """Each utterance is announced soon after its start and its end, and nothing else is."""
    counted = 0
    for start, end in truth:
        own = [turn for turn in turns if start - 0.1 < turn[0] < end + 0.2]
        assert own, f"missed the utterance at {start} s in {turns}"
        assert own[0][0] < start + 0.6
        assert end - 0.1 < own[-1][1] < end + 0.8
        counted += len(own)
    assert counted == len(turns) <= 2 * len(truth)
