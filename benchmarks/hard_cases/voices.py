"""Labelled talk, changed in ways that have made detectors miss it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import signal

from benchmarks._sets.reading import Decoded
from benchmarks.hard_cases.lines import through_ffmpeg
from stapes.degradations import SWEEP, Samples, Transform, at_level, pink_noise, rounded
from stapes.degradations.acoustics import Audio
from stapes.model_file.layers import SAMPLE_RATE

LEVEL_DBFS = -26
_PACKET_SAMPLES = 320
_HELD_SAMPLES = 12_800
_PERIODS = range(40, 200)
"""Of a voice from 80 to 400 Hz."""


class Talk(NamedTuple):
    samples: Samples
    speech: Sequence[tuple[float, float]]


def joined(clips: Sequence[Decoded]) -> Talk:
    starts = np.cumsum([0, *(len(clip.samples) for clip in clips[:-1])]) / SAMPLE_RATE
    return Talk(
        rounded(np.concatenate([at_level(c.samples, LEVEL_DBFS, c.speech) for c in clips])),
        [(at + a, at + b) for at, c in zip(starts, clips, strict=True) for a, b, _ in c.marks],
    )


def spaced_words(words: Sequence[Decoded]) -> Talk:
    """Each span is what rises above the noise in one word, less 30 ms at either end."""
    parts, spans, at = [], [], 0
    for word in words:
        part = np.pad(at_level(word.samples, LEVEL_DBFS), 3 * SAMPLE_RATE // 4)
        power = np.convolve(part**2, np.full(160, 1 / 160), "same")
        audible = (at + np.flatnonzero(power > at_level(part, LEVEL_DBFS - 20).var())) / SAMPLE_RATE
        spans.append((audible[0] + 0.03, audible[-1] - 0.03))
        parts.append(part)
        at += len(part)
    clean = rounded(np.concatenate(parts))
    below_words_db = 20 * np.log10(at_level(clean, LEVEL_DBFS).std() / clean.std())
    return Talk(pink_noise(clean, 20 - below_words_db), spans)


def _radio(samples: Samples) -> Samples:
    band = signal.butter(4, (400, 2200), "bandpass", fs=SAMPLE_RATE, output="sos")
    hiss = np.random.default_rng(0).standard_normal(len(samples))
    voice, hiss = signal.sosfilt(band, [samples, hiss])
    heard = rounded(at_level(voice, LEVEL_DBFS) + at_level(hiss, LEVEL_DBFS - 10))
    return SWEEP["MP3 8 kbit/s"](heard)


def _lost_packets(samples: Samples) -> Samples:
    packets = np.arange(len(samples)) // _PACKET_SAMPLES
    arrives = np.random.default_rng(0).permutation(packets[-1] + 1) % 5 > 0
    return np.where(arrives[packets], samples, np.int16(0))


def _steadiest_cycle(audio: Audio) -> tuple[float, int, int]:
    """The pitch cycle that is most like the next: how alike they are, its start and its length."""
    found = []
    for period in _PERIODS:
        pairs = audio[: len(audio) // period * period].reshape(-1, period)
        power = np.square(pairs).mean(axis=1)
        # The floor passes over faint cycles.
        scale = power[:-1] + power[1:] + audio.var() / 10
        alike = 2 * (pairs[:-1] * pairs[1:]).mean(axis=1) / scale
        found.append((float(alike.max()), int(alike.argmax()) * period, period))
    return max(found)


def _held_vowels(talk: Talk) -> Talk:
    """In each stretch of speech of a second or more, one vowel lasts 0.8 s, with some tremor."""
    audio, parts, done = talk.samples.astype(np.float64), [], 0
    spans: list[tuple[float, float]] = []
    tremor = 1 + 0.02 * np.sin(2 * np.pi * 5 * np.arange(_HELD_SAMPLES) / SAMPLE_RATE)
    for start, end in (span for span in talk.speech if span[1] - span[0] >= 1):
        first, last = round((start + 0.3) * SAMPLE_RATE), round((end - 0.2) * SAMPLE_RATE)
        alike, offset, period = _steadiest_cycle(audio[first:last])
        if alike > 0.9:
            at = first + offset
            held = np.interp(tremor.cumsum(), range(period), audio[at:][:period], period=period)
            begins = (at + _HELD_SAMPLES * len(spans)) / SAMPLE_RATE
            spans.append((begins, begins + _HELD_SAMPLES / SAMPLE_RATE))
            parts += [audio[done:at], held]
            done = at
    return Talk(pink_noise(rounded(np.concatenate([*parts, audio[done:]])), 30), spans)


def _in_place(change: Transform) -> Callable[[Talk], Talk]:
    return lambda talk: Talk(change(talk.samples), talk.speech)


CASES: dict[str, Callable[[Talk], Talk]] = {
    "As recorded": lambda talk: talk,
    "Across a room": _in_place(SWEEP["distant room"]),
    "MP3 at 8 kbit/s": _in_place(SWEEP["MP3 8 kbit/s"]),
    "A hissing radio in that MP3": _in_place(_radio),
    "A fifth of the packets lost": _in_place(_lost_packets),
    "An imitated whisper": _in_place(SWEEP["whisper"]),
    "An octave higher": _in_place(
        partial(through_ffmpeg, options="-af asetrate=32000,aresample=16000,atempo=0.5")
    ),
    "Vowels held for 0.8 s": _held_vowels,
}
