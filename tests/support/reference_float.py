"""The frontends of runtime/frontends.md, in float64. Results are real values, not codes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LOWEST, HIGHEST = -128 / 32, 127 / 32


def hann(length):
    return np.sin(np.pi * np.arange(length) / length) ** 2


def mel_bank(bands, low_hz, high_hz):
    """(256, bands): triangles of height 1, straight on the mel axis, over bins 0 to 255."""
    low, high = np.log1p(low_hz / 700), np.log1p(high_hz / 700)
    place = (np.log1p(np.arange(256) * 31.25 / 700) - low) / (high - low) * (bands + 1)
    return np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, bands + 1)))


def power(frames):
    return np.abs(np.fft.rfft(frames, 512)[..., :256]) ** 2


def windows(frontend, samples):
    """(steps, context): the audio that each step of a window model sees. Zeros precede it."""
    step, context = frontend.step_samples, frontend.context_samples
    return sliding_window_view(np.pad(samples, (context, 0)), context)[step::step]


def window_features(frontend, samples):
    x = windows(frontend, samples.astype(float))
    y = 100 * x - 97 * np.pad(x, [(0, 0), (1, 0)], "edge")[:, :-1]
    y = (y - y.mean(axis=1, keepdims=True)) / np.maximum(y.std(axis=1, keepdims=True), 1e-9)
    frames = sliding_window_view(np.pad(y, [(0, 0), (200, 200)], "reflect"), 400, axis=1)[:, ::160]
    logs = np.log2((power(frames * hann(400)) + 2**-12) @ mel_bank(64, 0, 8000))
    spread = np.sqrt(logs.var(axis=1, keepdims=True) + 1 / 256)
    return np.clip((logs - logs.mean(axis=1, keepdims=True)) / spread, LOWEST, HIGHEST)


def difference_frames(samples):
    """(steps, 512): the differences that each step of a streaming model sees."""
    differences = np.pad(np.diff(samples), (257, 0))
    return sliding_window_view(differences, 512)[::256]


def overloads(samples):
    """How many of each step's samples lie past 7/8 of full scale."""
    return (np.abs(samples[: len(samples) // 256 * 256]) > 28672).reshape(-1, 256).sum(axis=1)


def comb_teeth():
    """(64, 48): 1 where bin 1 + row is the nearest to a harmonic of the column's pitch."""
    lowest = np.rint(256 * 2.4 * 2 ** (np.arange(16) / 16)) / 256
    harmonics = np.arange(1, 29)[:, None] * np.concatenate([lowest, 2 * lowest, 4 * lowest])
    return (np.floor(harmonics + 0.5) == np.arange(1, 65)[:, None, None]).sum(axis=1)


def tracked(values, start, up, down):
    """Each step's value of a tracker that moves by a share of the way to `values`."""
    held = [start]
    for value in values:
        held.append(held[-1] + (value - held[-1]) * np.where(value > held[-1], up, down))
    return np.array(held[1:])


def cued_features(frames, powers, bands, overloaded, pace):
    """`pace` is the length of a step over 16 ms."""
    means = tracked(bands, bands[0], pace / 32, pace / 32)

    logs = np.log2(np.pad(powers[:, 1:68], [(0, 0), (3, 0)], "edge"))
    fine = (logs[:, 3:67] - sliding_window_view(logs, 7, axis=1).mean(axis=2)).clip(-4, 4) / 2
    last = np.pad(fine, 1)[:-2]
    usual = np.pad(tracked(fine, np.zeros(64), pace / 8, pace / 8), [(1, 0), (0, 0)])[:-1]
    combs = (fine - usual).clip(-2, 2) @ comb_teeth() / np.sqrt(comb_teeth().sum(axis=0))

    level = np.log2(powers[:, 3:99] @ 0.5 ** (np.arange(96) // 16))
    blocks = np.log2((frames**2).reshape(len(frames), 4, -1).sum(axis=2) + 32)
    columns = [
        (bands - means / 2 - means.mean(axis=1, keepdims=True) / 2) / 4,
        2 * (fine * last[:, 1:-1]).reshape(-1, 4, 16).mean(axis=2),
        3 * (fine * usual).reshape(-1, 4, 16).mean(axis=2),
        3 * np.abs(fine[:, :32]).mean(axis=1) - 2,
        8 * np.abs((fine * (last[:, :-2] - last[:, 2:])).mean(axis=1)),
        combs.reshape(-1, 3, 16).max(axis=2) / 2 - 1,
        (level - tracked(level, level[0], pace / 4, pace / 128)) / 4,
        (level - tracked(level, level[0], pace / 128, pace / 4)) / 4,
        (blocks[:, 3] - blocks[:, 1:3].mean(axis=1)) / 2,
        (level - 24) / 6,
        overloaded / 64,
    ]
    return np.column_stack(columns).clip(LOWEST, HIGHEST)[:, None]


def streaming_features(frontend, samples):
    frames = difference_frames(samples.astype(float))
    powers = power(frames * hann(512)) + 4
    bands = np.log2(powers @ mel_bank(frontend.bands, 60, 7800))
    return cued_features(frames, powers, bands, overloads(samples.astype(float)), 1)


def split_bands(samples):
    """The samples below and above 4 kHz, both at 8 kHz, for the whole steps of 16 kHz audio."""
    x = np.pad(samples[: len(samples) // 512 * 512].astype(float), (5, 0), "edge")
    low = np.convolve(x, [-1, 0, 9, 16, 9, 0, -1], "valid")[::2] / 32
    low = np.floor(low + 0.5).clip(-32768, 32767)
    return low, x[3:-3:2] - low


def frugal_features(frontend, samples):
    low, high = split_bands(samples)
    frames = np.diff(low, prepend=samples[0]).reshape(-1, 256)
    powers = np.abs(np.fft.rfft(frames * hann(256))[:, :128]) ** 2 + 4
    mels = powers @ mel_bank(frontend.bands - 1, 60, 3800)[:128]
    bands = np.log2(np.column_stack([mels, 32 * ((high**2).reshape(-1, 256).sum(axis=1) + 32)]))
    return cued_features(frames, powers, bands, overloads(low), 2)


def features(frontend, samples):
    formulas = {
        "streaming": streaming_features,
        "window": window_features,
        "frugal": frugal_features,
    }
    return formulas[frontend.name](frontend, samples)
