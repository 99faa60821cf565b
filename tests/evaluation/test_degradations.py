import numpy as np
import pytest
from scipy import signal

from stapes.degradations import SWEEP
from stapes.degradations.acoustics import distant_response


def decibels(part, whole):
    return 20 * np.log10(np.std(part) / np.std(whole))


def share_of_power(samples, low, high):
    hertz, power = signal.welch(samples.astype(float), 16_000, nperseg=4096)
    return power[(hertz >= low) & (hertz <= high)].sum() / power.sum()


def lag(later, earlier):
    return signal.correlate(later.astype(float), earlier.astype(float)).argmax() - len(earlier) + 1


def loudness(samples):
    return samples[:80_000].reshape(-1, 160).std(axis=1)


@pytest.mark.parametrize("name", SWEEP)
def test_each_keeps_length_type_and_timing_and_repeats(name, conversation):
    samples = conversation[:80_001]
    degraded = SWEEP[name](samples)
    assert (degraded.dtype, degraded.shape) == (np.int16, samples.shape)
    assert np.array_equal(degraded, SWEEP[name](samples))
    assert not np.array_equal(degraded, samples)
    if name in ("distant room", "whisper"):  # these keep the loudness, and not the waveform
        assert 0 <= lag(loudness(degraded), loudness(samples)) <= 3
    else:
        assert abs(lag(degraded, samples)) <= (8 if "kbit" in name else 0)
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


@pytest.mark.parametrize("name", [name for name in SWEEP if "kbit" in name])
def test_a_codec_is_starved_and_narrow(name, conversation):
    samples = conversation[:160_000]
    coded = SWEEP[name](samples)
    assert -20 < decibels(coded.astype(float) - samples, samples) < 0
    assert share_of_power(coded, 4600, 8000) < 1e-3


def test_the_room_is_mostly_reverberation_that_dies_in_half_a_second(conversation):
    power = distant_response() ** 2
    assert 10 * np.log10(power[:40].sum() / power[40:].sum()) == pytest.approx(-10, abs=1)
    left = 10 * np.log10(power[::-1].cumsum()[::-1] / power.sum())
    assert 3 * ((left > -25) & (left < -5)).sum() / 16_000 == pytest.approx(0.55, abs=0.1)
    assert decibels(SWEEP["distant room"](conversation), conversation) == pytest.approx(-20, abs=1)


def test_a_whisper_keeps_the_vowel_and_loses_the_pitch():
    pulses = np.arange(32_000) % 128 == 0
    vowel = signal.lfilter(*signal.iirpeak(900, 6, fs=16_000), 30_000 * pulses).astype(np.int16)
    whisper = SWEEP["whisper"](vowel)
    assert np.corrcoef(vowel[128:], vowel[:-128])[0, 1] > 0.9
    assert abs(np.corrcoef(whisper[128:], whisper[:-128])[0, 1]) < 0.15
    assert share_of_power(whisper, 600, 1200) > 0.6
