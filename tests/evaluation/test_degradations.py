import numpy as np
import pytest
from scipy import signal

from stapes.evaluation.sets.degradations import SWEEP


def decibels(part, whole):
    return 20 * np.log10(np.std(part) / np.std(whole))


def share_of_power(samples, low, high):
    hertz, power = signal.welch(samples.astype(float), 16_000, nperseg=4096)
    return power[(hertz >= low) & (hertz <= high)].sum() / power.sum()


@pytest.mark.parametrize("name", SWEEP)
def test_each_keeps_length_type_and_timing_and_repeats(name, conversation):
    samples = conversation[:80_001]
    degraded = SWEEP[name](samples)
    assert (degraded.dtype, degraded.shape) == (np.int16, samples.shape)
    assert np.array_equal(degraded, SWEEP[name](samples))
    assert not np.array_equal(degraded, samples)
    assert signal.correlate(degraded.astype(float), samples.astype(float)).argmax() == 80_000
    assert len(SWEEP[name](np.zeros(1, np.int16))) == 1


def test_each_is_as_strong_as_it_says(conversation):
    samples = conversation // 4
    added = {name: degrade(samples).astype(float) - samples for name, degrade in SWEEP.items()}
    assert decibels(SWEEP["30 dB down"](samples), samples) == pytest.approx(-30, abs=0.1)
    for snr in (0, 10, 20):
        assert decibels(added[f"noise {snr} dB"], samples) == pytest.approx(-snr, abs=0.2)
    assert set(added["DC offset"]) == {8192}
    assert decibels(added["rumble"], samples) == pytest.approx(0, abs=0.2)
    assert share_of_power(added["rumble"], 10, 210) > 0.999
    assert share_of_power(SWEEP["mu-law"](samples), 4600, 8000) < 1e-4
    assert share_of_power(SWEEP["telephone"](samples), 250, 3500) > 0.99
    loud = np.abs(samples) > np.abs(samples).max() / 10
    assert set(SWEEP["clipping"](samples)[loud]) == {-32768, 32767}
