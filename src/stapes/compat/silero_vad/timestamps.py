"""Silero's rules for whole recordings, built on the engine's segmenter.

The segmenter finds the stretches of speech. Silero's minimum length and padding apply to finished
stretches, so they are applied here afterwards. Spans count samples at 16 kHz until the end.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.resampling import checked_rate
from stapes.compat.silero_vad.model import CHUNK_SAMPLES, CHUNK_SECONDS, one_channel
from stapes.compat.silero_vad.tensors import to_array
from stapes.errors import StapesError, require
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import (
    LONGEST_SETTING_SECONDS,
    SegmenterSettings,
    check_range,
    segment_scores,
    to_samples,
)

Span = tuple[int, int]


def milliseconds(name: str, value: float) -> float:
    """A checked setting in milliseconds, as seconds."""
    check_range(name, value, LONGEST_SETTING_SECONDS * 1000)
    return value / 1000


def bare_settings(
    threshold: float, neg_threshold: float | None, min_silence_seconds: float
) -> SegmenterSettings:
    """Silero's hysteresis alone, with no minimum length and no padding."""
    check_range("threshold", threshold, 1)
    if neg_threshold is None:
        neg_threshold = max(threshold - 0.15, 0.01)
    check_range("neg_threshold", neg_threshold, 1)
    return SegmenterSettings(
        start_threshold=threshold,
        end_threshold=min(neg_threshold, threshold),
        min_speech_seconds=0,
        # Silero times a pause from the end of its first chunk.
        min_silence_seconds=min(min_silence_seconds + CHUNK_SECONDS, LONGEST_SETTING_SECONDS),
        pad_seconds=0,
    )


def _spans(values: NDArray[Any], settings: SegmenterSettings) -> list[Span]:
    segments = segment_scores(values, CHUNK_SAMPLES, settings)
    return [(to_samples(start), to_samples(end)) for start, end in segments]


def _capped(
    span: Span, values: NDArray[Any], fine: SegmenterSettings, longest_pause: bool
) -> Iterator[Span]:
    """Split a span at its longest or last pause within the limit. ``fine`` finds the pauses, and
    cuts where there is none."""
    first, limit = span[0], to_samples(fine.max_segment_seconds or 0)
    inner = _spans(values[first // CHUNK_SAMPLES : span[1] // CHUNK_SAMPLES], fine)
    starts = [first + start for start, _ in inner]
    ends = [first + end for _, end in inner]
    at = 0
    while (beyond := bisect_left(ends, starts[at] + limit + 1)) < len(ends):
        pauses = {i: starts[i + 1] - ends[i] for i in range(at, beyond)}
        chosen = max(pauses, key=lambda i: (pauses[i] if longest_pause else pauses[i] > 0, i))
        yield starts[at], ends[chosen]
        at = chosen + 1
    yield starts[at], ends[-1]


def _padded(spans: list[Span], pad: int) -> Iterator[Span]:
    """Neighbours share a pause that is too short for both their paddings."""
    for index, (start, end) in enumerate(spans):
        before = (start - spans[index - 1][1]) // 2 if index else start
        after = (spans[index + 1][0] - end) // 2 if index + 1 < len(spans) else pad
        yield start - min(pad, before), end + min(pad, after)


def make_visualization(probs: Any, step: float) -> None:
    """Draw probabilities that lie ``step`` seconds apart, in a new pyplot figure."""
    require("plot", "matplotlib")
    from matplotlib import pyplot

    axes = pyplot.figure(figsize=(12, 4)).subplots()
    axes.stairs(probs, np.arange(len(probs) + 1) * step, fill=True)
    axes.set(xlabel="Seconds", ylabel="Probability of speech", ylim=(0, 1.02))


def get_speech_timestamps_from_probs(
    speech_probs: Any,
    sampling_rate: int = 16000,
    threshold: float = 0.5,
    min_speech_duration_ms: int = 250,
    max_speech_duration_s: float = math.inf,
    min_silence_duration_ms: int = 100,
    speech_pad_ms: int = 30,
    return_seconds: bool = False,
    time_resolution: int = 1,
    visualize_probs: bool = False,
    neg_threshold: float | None = None,
    min_silence_at_max_speech: int = 98,
    use_max_poss_sil_at_max_speech: bool = True,
    audio_length_samples: int | None = None,
    step: int = 1,
) -> list[dict[str, Any]]:
    """Timestamps from one probability for each 32 ms. Sample counts are multiplied by ``step``."""
    values = to_array(speech_probs).reshape(-1)
    rate = checked_rate(sampling_rate)
    silence = milliseconds("min_silence_duration_ms", min_silence_duration_ms)
    shortest = milliseconds("min_speech_duration_ms", min_speech_duration_ms) * SAMPLE_RATE
    pad = milliseconds("speech_pad_ms", speech_pad_ms)
    length = audio_length_samples
    if length is None:
        length = round(len(values) * CHUNK_SECONDS * rate)

    settings = bare_settings(threshold, neg_threshold, silence)
    spans = [
        (start, end)
        for start, end in _spans(values, settings)
        if min(end, length * SAMPLE_RATE / rate) - start > shortest
    ]
    if not max_speech_duration_s >= LONGEST_SETTING_SECONDS:
        limit = max_speech_duration_s - 2 * pad
        if not limit >= 2 * CHUNK_SECONDS:
            raise StapesError("max_speech_duration_s must exceed the padding by at least 64 ms")
        pause = milliseconds("min_silence_at_max_speech", min_silence_at_max_speech)
        fine = replace(settings, min_silence_seconds=pause, max_segment_seconds=limit)
        spans = [
            piece
            for span in spans
            for piece in (
                _capped(span, values, fine, use_max_poss_sil_at_max_speech)
                if span[1] - span[0] > to_samples(limit)
                else [span]
            )
        ]
    if visualize_probs:
        make_visualization(values, CHUNK_SECONDS)

    def stamp(position: int) -> float:
        sample = min(round(position * rate / SAMPLE_RATE), length)
        if return_seconds:
            return min(round(sample / rate, time_resolution), length / rate)
        return sample * step

    return [
        {"start": stamp(start), "end": stamp(end)}
        for start, end in _padded(spans, to_samples(pad))
        if start * rate < length * SAMPLE_RATE
    ]


def get_speech_timestamps(
    audio: Any,
    model: Any,
    threshold: float = 0.5,
    sampling_rate: int = 16000,
    min_speech_duration_ms: int = 250,
    max_speech_duration_s: float = math.inf,
    min_silence_duration_ms: int = 100,
    speech_pad_ms: int = 30,
    return_seconds: bool = False,
    time_resolution: int = 1,
    visualize_probs: bool = False,
    progress_tracking_callback: Callable[[float], None] | None = None,
    neg_threshold: float | None = None,
    window_size_samples: int = 512,
    min_silence_at_max_speech: int = 98,
    use_max_poss_sil_at_max_speech: bool = True,
) -> list[dict[str, Any]]:
    """``{"start": ..., "end": ...}`` for each stretch of speech, in samples or seconds.

    ``window_size_samples`` has no effect in Silero either.
    """
    samples = one_channel(audio)
    return get_speech_timestamps_from_probs(
        model.settled_probabilities(samples, sampling_rate, progress_tracking_callback),
        sampling_rate,
        threshold,
        min_speech_duration_ms,
        max_speech_duration_s,
        min_silence_duration_ms,
        speech_pad_ms,
        return_seconds,
        time_resolution,
        visualize_probs,
        neg_threshold,
        min_silence_at_max_speech,
        use_max_poss_sil_at_max_speech,
        len(samples),
    )


def get_speech_timestamps_sequence(
    audio: Any, model: Any, *settings: Any, max_frames: int | None = None, **options: Any
) -> list[dict[str, Any]]:
    """``get_speech_timestamps``, under the name that Silero has for its sequence model."""
    return get_speech_timestamps(audio, model, *settings, **options)
