"""The frontends' integer arithmetic in NumPy, with 64-bit sums and tables of its own.

The FFT is written as the textbook recursion, so it shares no data layout with any kernel.
"""

import math
from itertools import accumulate

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from reference_float import comb_teeth, hann, overloads, split_bands, windows


def rint(values):
    return np.rint(values).astype(np.int64)


def bit_length(values):
    return np.frexp(values)[1].astype(np.int64)


def rounded(values, shift):
    return (values + (1 << shift >> 1)) >> shift


def rounded_complex(values, shift):
    """Complex floats hold these integers exactly."""
    return rounded(rint(values.real), shift) + 1j * rounded(rint(values.imag), shift)


def twiddle(turns):
    return np.round(32767 * np.exp(-2j * np.pi * turns))


def fft(points, shift):
    """Along the last axis. The innermost pass divides by 2**shift, and each other by 2."""
    count = points.shape[-1]
    if count == 2:
        return rounded_complex(points @ np.array([[1, 1], [1, -1]]), shift)
    if count == 4:
        parts = [points[..., r : r + 1] for r in range(4)]
    else:
        turns = np.arange(count // 4) / count
        weights = [32768] + [twiddle(r * turns) for r in (1, 2, 3)]
        parts = [fft(points[..., r::4], shift) * weights[r] for r in range(4)]
    totals = [sum(parts[r] * (1, -1j, -1, 1j)[r * q % 4] for r in range(4)) for q in range(4)]
    return rounded_complex(np.concatenate(totals, axis=-1), shift if count == 4 else 16)


def power(products, shift, floor):
    """(frames, n), from windowed (frames, 2n) and columns of shifts and floors."""
    points = fft(products[:, 0::2] + 1j * products[:, 1::2], shift)
    count = points.shape[1]
    k = np.arange(1, count // 2 + 1)
    mirrored = points[:, count - k].conj()
    even = 32768 * (points[:, k] + mirrored)
    odd = -1j * twiddle(k / count / 2) * (points[:, k] - mirrored)
    bins = np.zeros_like(points)
    bins[:, count - k] = rounded_complex(even - odd, 16)
    bins[:, k] = rounded_complex(even + odd, 16)
    return rint(bins.real**2 + bins.imag**2) + floor


def headroom(energy):
    return (30 - bit_length(energy + (energy >> 7))) // 2


def mel_sums(powers, bands, low_hz, high_hz):
    low, high = math.log1p(low_hz / 700), math.log1p(high_hz / 700)
    hz = np.arange(powers.shape[1]) * 31.25
    position = rint(65536 * (np.log1p(hz / 700) - low) / (high - low)).clip(0)
    stretch, weight = np.divmod(position * (bands + 1) >> 8, 256)
    rising = powers * weight >> 8
    each = np.arange(bands)
    return (
        rising @ (stretch[:, None] == each) + (powers - rising) @ (stretch[:, None] == each + 1) + 1
    )


def log2(values):
    exponent = bit_length(values) - 1
    fraction = (values << 8 >> exponent) - 256
    return 256 * exponent + fraction + (fraction * (256 - fraction) * 91 >> 16)


def shifted(values, shift):
    return values << 16 >> (shift + 16)


def one_window(x):
    y = 6400 * x - 6208 * np.concatenate([x[:1], x[:-1]])
    y -= (y.sum() + len(y) // 2) // len(y)
    if not y.any():
        return np.zeros((len(y) // 160 + 1, 64), np.int64)
    whole = bit_length(np.abs(y).max()) - 15
    variance = ((shifted(y, whole) ** 2).sum() >> 14 << 14) // len(y)

    frames = sliding_window_view(np.pad(y, 200, "reflect"), 400)[::160]
    shift = np.maximum(bit_length(np.abs(frames).max(axis=1, keepdims=True)) - 15, whole - 6)
    rising = rint(32768 * hann(400)[:200])
    frames = rounded(shifted(frames, shift) * np.concatenate([rising, 32768 - rising]), 15)
    gain = np.minimum(headroom((frames**2).sum(axis=1, keepdims=True)), 6 - whole + shift)
    above = gain + whole - shift
    floor = (variance >> (20 - 2 * above)) + 1
    powers = power(np.pad(frames, [(0, 0), (56, 56)]) * 8192, 14 - gain, floor)
    logs = log2(mel_sums(powers, 64, 0, 8000)) - 512 * above

    logs -= (logs.sum(axis=0) + len(logs) // 2) // len(logs)
    spread = np.sqrt(64 * ((logs**2).sum(axis=0) // len(logs) + 256)).astype(np.int64)
    return rounded(logs * (2**24 // spread), 16)


def running(values, first, update):
    """Each step's value of `held = update(held, value)`."""
    return np.array(list(accumulate(values, update, initial=first))[1:])


def delayed(values):
    return np.concatenate([np.zeros_like(values[:1]), values[:-1]])


def fine_cues(powers, rate):
    logs = log2(np.pad(powers[:, 1:68], [(0, 0), (3, 0)], "edge"))
    mean = sliding_window_view(logs, 7, axis=1).sum(axis=2) * 9363 >> 16
    fine = rounded(logs[:, 3:67] - mean, 3).clip(-128, 127)
    usual = delayed(rounded(running(fine, 0, lambda held, f: held + f - rounded(held, rate)), rate))
    last = np.pad(delayed(fine), [(0, 0), (1, 1)])
    teeth = comb_teeth()
    combs = (fine - usual).clip(-128, 127) @ teeth * rint(256 / np.sqrt(teeth.sum(axis=0)))
    return [
        rounded((fine * last[:, 1:-1]).reshape(-1, 4, 16).sum(axis=2), 10),
        rounded(3 * (fine * usual).reshape(-1, 4, 16).sum(axis=2), 11),
        rounded(3 * np.abs(fine[:, :32]).sum(axis=1), 6) - 64,
        rounded(np.abs((fine * (last[:, :-2] - last[:, 2:])).sum(axis=1)), 10),
        rounded(combs, 10).reshape(-1, 3, 16).max(axis=2) - 32,
    ]


def level_cues(powers, offset, quick, slow):
    total = 0
    for start in range(83, 2, -16):
        total = (total >> 1) + powers[:, start : start + 16].sum(axis=1)
    level = 256 * (log2(total) + offset)
    peak = running(level, level[0], lambda at, to: at + (to - at >> (quick if to > at else slow)))
    floor = running(level, level[0], lambda at, to: at + (to - at >> (slow if to > at else quick)))
    return [rounded(level - peak, 13), rounded(level - floor, 13)], rounded(
        (level // 256 - 24 * 256) * 1365, 16
    )


def held_differences(samples):
    """Each step's differences, and its frame. Near a loud step they lose their lowest bit."""
    steps = sliding_window_view(np.pad(samples, (1, 0), "edge"), 257)[::256]
    loud = ((steps < -16384) | (steps >= 16384)).any(axis=1, keepdims=True)
    halved = loud | delayed(loud)
    newer = np.diff(np.where(halved, steps & ~1, steps))
    older = delayed(newer)
    return newer, np.hstack([older - halved * np.fmod(older, 2), newer])


def energy_bound(e):
    """From the energies of each frame's eighths."""
    return ((e[0] >> 3) + e[1] >> 2) + e[2:6].sum(axis=0) + ((e[7] >> 3) + e[6] >> 2)


def floored_power(products, gain):
    """The bins, and what to add to their logs."""
    return power(products, 15 - gain, 4 ** np.maximum(gain - 3, 0)), 256 * (8 - 2 * gain)


def cued(logs, powers, offset, eighths, overloaded, faster):
    """`faster` is 1 where trackers move twice as far in each step."""
    logs = 256 * logs
    means = running(logs, logs[0], lambda mean, log: mean + (log - mean >> 5 - faster))
    overall = (means.sum(axis=1, keepdims=True) >> 8) * (65536 // logs.shape[1]) >> 8
    relative, absolute = level_cues(powers, offset[:, 0], 2 - faster, 7 - faster)
    blocks = log2(eighths[2::2] + eighths[3::2] + 32)
    return np.column_stack(
        [
            rounded(2 * logs - means - overall, 14),
            *fine_cues(powers, 3 - faster),
            *relative,
            rounded(2 * blocks[2] - blocks[1] - blocks[0], 5),
            absolute,
            rounded(overloaded, 1),
        ]
    )


def streaming(bands, samples):
    newer, frames = held_differences(samples)
    e = (np.hstack([delayed(newer), newer]) ** 2).reshape(-1, 8, 64).sum(axis=2).T
    gain = np.minimum(headroom(energy_bound(e)), 8)[:, None]
    rising = rint(16384 * hann(512)[:256])
    powers, offset = floored_power(frames * np.concatenate([rising, 16384 - rising]), gain)
    logs = log2(mel_sums(powers, bands, 60, 7800)) + offset
    return cued(logs, powers, offset, e, overloads(samples), 0)


def split_at_8khz(samples):
    x = np.pad(samples[: len(samples) // 256 * 256], (6, 0), "edge")
    high = rounded(np.convolve(x, [-3, 28, -85, 120, -85, 28, -3], "valid"), 10)
    return (x[3:-3] - high).clip(-32768, 32767), high


def frugal(bands, samples, sample_rate=16_000):
    low, high = split_at_8khz(samples) if sample_rate == 8000 else map(rint, split_bands(samples))
    steps = sliding_window_view(np.concatenate([samples[:1], low]), 257)[::256]
    loud = ((steps < -16384) | (steps >= 16384)).any(axis=1, keepdims=True)
    frames = np.diff(np.where(loud, steps & ~1, steps))
    e = (frames**2).reshape(-1, 8, 32).sum(axis=2).T
    bound = ((e[0] + e[7] >> 3) + e[1] + e[6] >> 2) + e[2:6].sum(axis=0)
    gain = np.minimum(headroom(bound >> 1), 8)[:, None]
    window = 8192 - rint(np.trunc(twiddle(np.arange(256) / 256).real / 4))
    powers, offset = floored_power(frames * window, gain)
    high_energy = (high.astype(np.int16).astype(np.int64) ** 2).reshape(-1, 256).sum(axis=1)
    mels = log2(mel_sums(powers, bands - 1, 60, 3800)) + offset
    logs = np.column_stack([mels, log2(high_energy + 32) + 5 * 256])
    return cued(logs, powers, offset, e, overloads(low), 1)


def features(frontend, samples):
    """int8 (steps, frames, features)."""
    samples = samples.astype(np.int64)
    if frontend.name == "window":
        codes = np.array([one_window(x) for x in windows(frontend, samples)])
    else:
        compute = {"streaming": streaming, "frugal": frugal}[frontend.name]
        codes = compute(frontend.bands, samples)[:, None]
    return codes.clip(-128, 127).astype(np.int8)
