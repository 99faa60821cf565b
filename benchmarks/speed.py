"""Speed through Python, on one core.

`stapes bench` on the example clip, looped. [The manual](../../docs/evaluation.md#time-detectors)
says what each table times.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks._sets.reading import peer_title
from benchmarks.frame import ROOT, Bench, Table, machine
from stapes.audio import read_mono
from stapes.evaluation.detectors.interface import all_models
from stapes.evaluation.detectors.peers import PEERS
from stapes.evaluation.speed.benchmark import run_benchmark
from stapes.evaluation.speed.startup import measure_startups, programs
from stapes.model_file.layers import SAMPLE_RATE

AUDIO_SECONDS = 30
LONG_FILE_SECONDS = 600
ROUNDS = 5
STARTS = 3


def measure(bench: Bench) -> Iterator[Table]:
    samples = np.resize(read_mono(ROOT / "examples/talk.mp3"), AUDIO_SECONDS * SAMPLE_RATE)
    whole = not bench.chosen_models
    models = list(dict.fromkeys([*bench.models, *(all_models() if whole else ())]))
    peers = [name for name in PEERS if name != "webrtc-1"] if whole else ["livekit"]
    timed = run_benchmark(
        models, peers, samples, ROUNDS, startup=False, inputs=whole, file_seconds=LONG_FILE_SECONDS
    )
    livekit = next(each for each in timed.detectors if each.name == "livekit")
    yield Table(
        "Throughput",
        "Times real time is seconds of audio per second of processor time, for a stream. Whole "
        "array is the same for audio that is all there. LiveKit's native port is the fastest "
        f"Silero that we know. Medians of {ROUNDS} rounds on {AUDIO_SECONDS} s. {machine()}.",
        [
            *("Detector", "Times real time", "Times LiveKit's Silero", "Whole array"),
            *("Audio a call", "Median call", "99th percentile"),
        ],
        [
            [
                peer_title(each.name) if each.version else f"`{each.name}`",
                f"{each.streaming_times_real_time:,.0f}",
                f"{each.streaming_times_real_time / livekit.streaming_times_real_time:.1f}",
                f"{each.whole_times_real_time:,.0f}",
                f"{each.call_samples * 1000 // SAMPLE_RATE} ms",
                *(f"{value:,.1f} µs" for value in (each.latency_p50_us, each.latency_p99_us)),
            ]
            for each in timed.detectors
        ],
    )
    if whole:
        starts = measure_startups(programs(models[:1], peers), samples, STARTS)
        for table in replace(timed, startup=starts).tables()[2:]:
            yield Table(table.title, table.caption, table.header, table.rows, table.keys)
