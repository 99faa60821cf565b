"""Timing detectors side by side, with their frontends, as Python calls them.

Every round times each detector in turn, so a busy spell falls on all alike. Throughput counts
processor time, which other programs disturb far less than the clock.
"""

import gc
import os
import platform
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

import stapes
from stapes.evaluation.detectors.peers import load_peer, peer_version
from stapes.evaluation.protocol import FEED_SAMPLES
from stapes.model import load_model
from stapes.model_file.layers import SAMPLE_RATE

Samples = NDArray[np.int16]
Key = TypeVar("Key")

WARM_UP_ROUNDS = 1


@dataclass(frozen=True)
class Contestant:
    """``whole`` takes all the audio. ``start`` gives a fresh stream that takes ``call_samples``."""

    name: str
    version: str | None
    call_samples: int
    whole: Callable[[Samples], object]
    start: Callable[[], Callable[[Samples], object]]


@dataclass(frozen=True)
class Speed:
    """Throughputs are seconds of audio per second. Latencies are of one streaming call."""

    name: str
    version: str | None
    whole_times_real_time: float
    streaming_times_real_time: float
    call_samples: int
    latency_p50_us: float
    latency_p95_us: float
    latency_p99_us: float


def model_contestant(name: str | None) -> Contestant:
    """``detect`` and ``Stream.push``, segmenter included. Every push completes a step."""
    model = load_model(name)
    return Contestant(
        name or model.name,
        None,
        max(FEED_SAMPLES, model.step_samples),
        lambda samples: stapes.detect(samples, sample_rate=SAMPLE_RATE, model=model),
        lambda: stapes.Stream(model=model, sample_rate=SAMPLE_RATE).push,
    )


def peer_contestant(name: str) -> Contestant:
    """A peer's scores alone, with no segmenter."""
    peer = load_peer(name)

    def whole(samples: Samples) -> object:
        return peer.start_bulk()(samples[: len(samples) - len(samples) % peer.step_samples])

    return Contestant(name, peer_version(name), peer.step_samples, whole, peer.start_live)


def synthetic_audio(seconds: float) -> Samples:
    """Syllables of a gliding buzz, with pauses, over noise."""
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    buzz = (140 * times + 6 * np.sin(5 * times)) % 1 - 0.5
    loudness = np.sin(12 * times) ** 2 * (times % 3 < 2)
    noise = np.random.default_rng(0).normal(0, 100, len(times))
    samples: Samples = (12_000 * buzz * loudness + noise).astype(np.int16)
    return samples


def at_rate(samples: Samples, rate: int) -> Samples:
    """16 kHz audio at another rate, by straight lines, which is good enough to be timed."""
    positions = np.arange(len(samples) * rate // SAMPLE_RATE) * (SAMPLE_RATE / rate)
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples), np.int16)


def in_chunks(samples: Samples, size: int) -> list[Samples]:
    return list(samples[: len(samples) - len(samples) % size].reshape(-1, size))


@contextmanager
def one_core() -> Iterator[bool]:
    """Keep this thread and its children on one core, where the system can. Yields whether."""
    if not hasattr(os, "sched_setaffinity"):
        yield False
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield True
    finally:
        os.sched_setaffinity(0, allowed)


def measure_speeds(
    contestants: Sequence[Contestant], samples: Samples, repeats: int
) -> list[Speed]:
    rounds = [
        [_time_once(contestant, samples) for contestant in contestants]
        for _ in range(WARM_UP_ROUNDS + repeats)
    ]
    speeds = []
    for contestant, *timings in zip(contestants, *rounds[WARM_UP_ROUNDS:], strict=True):
        whole, streaming, latencies = zip(*timings, strict=True)
        p50, p95, p99 = (np.percentile(np.concatenate(latencies), [50, 95, 99]) / 1000).tolist()
        speeds.append(
            Speed(
                *(contestant.name, contestant.version, median(whole), median(streaming)),
                *(contestant.call_samples, p50, p95, p99),
            )
        )
    return speeds


def _time_once(contestant: Contestant, samples: Samples) -> tuple[float, float, list[int]]:
    size = contestant.call_samples
    chunks = in_chunks(samples, size)
    gc.collect()

    def stream() -> None:
        push = contestant.start()
        for chunk in chunks:
            push(chunk)

    whole = len(samples) / SAMPLE_RATE / processor_seconds(lambda: contestant.whole(samples))
    streaming = len(chunks) * size / SAMPLE_RATE / processor_seconds(stream)
    push, latencies = contestant.start(), []
    for chunk in chunks:
        before = time.perf_counter_ns()
        push(chunk)
        latencies.append(time.perf_counter_ns() - before)
    return whole, streaming, latencies


def processor_seconds(work: Callable[[], object]) -> float:
    """The time of one call and its child processes, repeated to span many ticks of the clock."""

    def children() -> float:
        times = os.times()
        return times.children_user + times.children_system

    enough = 0.2 if os.name == "nt" else 0.02
    own, theirs, calls = time.process_time(), children(), 0
    while (spent := (time.process_time() - own) + (children() - theirs)) < enough or not calls:
        work()
        calls += 1
    return spent / calls


def median_seconds(
    jobs: Mapping[Key, Callable[[], object]], rounds: int = 5, warm_up: int = WARM_UP_ROUNDS
) -> dict[Key, float]:
    """The processor time of one call of each job, with its children. They take turns on a core."""
    with one_core():
        timed = [
            {key: processor_seconds(work) for key, work in jobs.items()}
            for _ in range(warm_up + rounds)
        ]
    return {key: median(times[key] for times in timed[warm_up:]) for key in jobs}


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


def system_name() -> str:
    return f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
