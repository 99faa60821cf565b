"""The frontends as docs/engine.md states them, in float64. Results are real values, not codes."""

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
