"""What each kind of input costs, beside a yardstick that is timed in the same rounds."""

import os
import shutil
import subprocess
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

import stapes
from stapes.audio.writing import wav_bytes
from stapes.compat import webrtcvad
from stapes.evaluation.speed.long_files import write_long_mp3, write_long_wav
from stapes.evaluation.speed.timing import (
    WARM_UP_ROUNDS,
    Samples,
    at_rate,
    in_chunks,
    median_seconds,
    peer_contestant,
)
from stapes.model_file.layers import SAMPLE_RATE

STREAM_RATES = (8000, 24_000, 44_100, 48_000)
FRAMES_PER_SECOND = 50
SHORT_FILE_SECONDS = 4
LONG_FILE_ROUNDS = 3
"""At most, and with none to warm up: each takes seconds."""
_STREAMS_WEIGHED = 100


@dataclass(frozen=True)
class Comparison:
    """Speeds are seconds of audio per second of processor time."""

    name: str
    yardstick: str
    times_real_time: float
    yardstick_times_real_time: float


@dataclass(frozen=True)
class StreamMemory:
    sample_rate: int
    bytes: int


@dataclass(frozen=True)
class _Job:
    name: str
    audio_seconds: float
    work: Callable[[], object]


def compare_inputs(
    samples: Samples, peers: Sequence[str], repeats: int, file_seconds: float
) -> list[Comparison]:
    """Time the default model on each input. One whose yardstick is missing is left out."""
    at_16k = _stream(samples, SAMPLE_RATE)
    streams = [_stream(samples, rate) for rate in STREAM_RATES]
    pairs = [(stream, at_16k) for stream in streams]
    with TemporaryDirectory() as folder:
        livekit = _live_peer("livekit", samples) if "livekit" in peers else None
        pairs += [(stream, livekit) for stream in streams if livekit]
        pairs += _other_pairs(samples, peers, Path(folder))
        found = _compare(pairs, WARM_UP_ROUNDS, repeats)
        long_files = list(_long_files(samples, file_seconds, Path(folder)))
        found += _compare(long_files, 0, min(repeats, LONG_FILE_ROUNDS))
    against_livekit = [each for each in found if livekit and each.yardstick == livekit.name]
    faster = sorted(against_livekit, key=lambda each: each.times_real_time)[1:]
    return [each for each in found if each not in faster]


def stream_memory(samples: Samples) -> list[StreamMemory]:
    """What a running stream holds at each rate. The engine's memory comes from Python's heap."""
    found = []
    for rate in (SAMPLE_RATE, *STREAM_RATES):
        frames = _frames(samples[:SAMPLE_RATE], rate)
        streams = []
        tracemalloc.start()
        for _ in range(_STREAMS_WEIGHED):
            streams.append(stapes.Stream(sample_rate=rate))
            _feed(streams[-1].push, frames)
        found.append(StreamMemory(rate, tracemalloc.get_traced_memory()[0] // len(streams)))
        tracemalloc.stop()
    return found


def _compare(pairs: Sequence[tuple[_Job, _Job]], warm_up: int, repeats: int) -> list[Comparison]:
    times = median_seconds({job: job.work for pair in pairs for job in pair}, repeats, warm_up)
    speeds = {job: job.audio_seconds / seconds for job, seconds in times.items()}
    return [Comparison(ours.name, other.name, speeds[ours], speeds[other]) for ours, other in pairs]


def _feed(push: Callable[[Samples], object], chunks: Sequence[Samples]) -> None:
    for chunk in chunks:
        push(chunk)


def _frames(samples: Samples, rate: int) -> list[Samples]:
    return in_chunks(at_rate(samples, rate), rate // FRAMES_PER_SECOND)


def _stream(samples: Samples, rate: int) -> _Job:
    frames = _frames(samples, rate)
    return _Job(
        f"Stream of 20 ms frames at {rate / 1000:g} kHz",
        len(frames) / FRAMES_PER_SECOND,
        lambda: _feed(stapes.Stream(sample_rate=rate).push, frames),
    )


def _live_peer(name: str, samples: Samples) -> _Job:
    peer = peer_contestant(name)
    chunks = in_chunks(samples, peer.call_samples)
    seconds = len(chunks) * peer.call_samples / SAMPLE_RATE
    return _Job(f"{name} at 16 kHz", seconds, lambda: _feed(peer.start(), chunks))


def _other_pairs(
    samples: Samples, peers: Sequence[str], folder: Path
) -> Iterator[tuple[_Job, _Job]]:
    seconds = len(samples) / SAMPLE_RATE
    if "webrtc" in peers:
        frames = [frame.tobytes() for frame in in_chunks(at_rate(samples, 8000), 80)]

        def judge(module: ModuleType) -> object:
            is_speech = module.Vad(3).is_speech
            return [is_speech(frame, 8000) for frame in frames]

        yield (
            _Job("compat.webrtcvad on 10 ms at 8 kHz", seconds, lambda: judge(webrtcvad)),
            _Job("webrtcvad", seconds, lambda: judge(import_module("webrtcvad"))),
        )
    if "earshot" in peers:
        earshot = peer_contestant("earshot")
        yield (
            _Job(
                "detect on a 16 kHz array, tiny",
                seconds,
                lambda: stapes.detect(samples, SAMPLE_RATE, model="tiny"),
            ),
            _Job("earshot", seconds, lambda: earshot.whole(samples)),
        )
    if find_spec("soundfile"):
        read, path = import_module("soundfile").read, folder / "short.wav"
        path.write_bytes(wav_bytes(np.resize(samples, SHORT_FILE_SECONDS * SAMPLE_RATE)))
        yield (
            _Job(
                f"detect on a {SHORT_FILE_SECONDS} s WAV file",
                SHORT_FILE_SECONDS,
                lambda: stapes.detect(path),
            ),
            _Job(
                "soundfile, then detect",
                SHORT_FILE_SECONDS,
                lambda: stapes.detect(*read(path, dtype="int16")),
            ),
        )


def _long_files(samples: Samples, seconds: float, folder: Path) -> Iterator[tuple[_Job, _Job]]:
    # Windows does not report the processor time of a child.
    if not seconds or os.name == "nt" or not (ffmpeg := shutil.which("ffmpeg")):
        return
    for kind, write in (("WAV", write_long_wav), ("MP3", write_long_mp3)):
        path = folder / f"long.{kind.lower()}"
        length = write(path, samples, seconds)
        command = [
            ffmpeg,
            "-nostdin",
            "-v",
            "error",
            "-i",
            str(path),
            "-ar",
            "16000",
            "-f",
            "null",
            "-",
        ]
        yield (
            _Job(
                f"detect on {seconds / 60:g} min of 44.1 kHz stereo {kind}",
                length,
                partial(stapes.detect, path),
            ),
            _Job("ffmpeg -ar 16000 -f null", length, partial(subprocess.run, command, check=True)),
        )
