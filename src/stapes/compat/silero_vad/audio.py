"""Reading, saving and cutting audio."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioSource, read_mono_float, to_int16
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import as_samples, check_floats, checked_channels, to_float32
from stapes.compat.silero_vad.tensors import to_array, to_result
from stapes.errors import StapesError
from stapes.files import atomic_path
from stapes.segments import to_samples

Timestamps = Sequence[Mapping[str, Any]]


def read_audio(path: AudioSource, sampling_rate: int = 16000) -> Any:
    """Any audio or video file as one channel of float32."""
    return to_result(read_mono_float(path, checked_rate(sampling_rate)))


def save_audio(path: str | os.PathLike[str], tensor: Any, sampling_rate: int = 16000) -> None:
    """Save (samples,) or (channels, samples) with 16 bits. As in Silero, a file is replaced."""
    from stapes.audio.writing import write_samples

    samples = as_samples(to_array(tensor)).T
    checked_channels(1 if samples.ndim == 1 else samples.shape[1])
    check_floats(samples)
    with atomic_path(Path(path), force=True) as partial:
        write_samples(partial, to_int16(to_float32(samples)), checked_rate(sampling_rate))


def _spans(tss: Timestamps, seconds: bool, sampling_rate: int | None) -> list[tuple[int, int]]:
    if not seconds:
        return [(stamp["start"], stamp["end"]) for stamp in tss]
    if not sampling_rate:
        raise StapesError("timestamps in seconds need sampling_rate")
    return [
        (to_samples(stamp["start"], sampling_rate), to_samples(stamp["end"], sampling_rate))
        for stamp in tss
    ]


def _joined(samples: NDArray[Any], spans: Sequence[tuple[int, int | None]]) -> Any:
    parts = [samples[..., start:end] for start, end in [(0, 0), *spans]]
    return to_result(np.concatenate(parts, axis=-1))


def collect_chunks(
    tss: Timestamps, wav: Any, seconds: bool = False, sampling_rate: int | None = None
) -> Any:
    """The audio inside the timestamps, joined."""
    return _joined(to_array(wav), _spans(tss, seconds, sampling_rate))


def drop_chunks(
    tss: Timestamps, wav: Any, seconds: bool = False, sampling_rate: int | None = None
) -> Any:
    """The audio outside the timestamps, joined."""
    kept, position = [], 0
    for start, end in sorted(_spans(tss, seconds, sampling_rate)):
        kept.append((position, start))
        position = max(position, end)
    return _joined(to_array(wav), [*kept, (position, None)])
