"""A whole benchmark: what is timed, on which machine, and its tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from stapes.evaluation.speed.inputs import Comparison, StreamMemory, compare_inputs, stream_memory
from stapes.evaluation.speed.startup import SILERO_AS_PUBLISHED, Startup, measure_startups, programs
from stapes.evaluation.speed.timing import (
    WARM_UP_ROUNDS,
    Samples,
    Speed,
    measure_speeds,
    model_contestant,
    one_core,
    peer_contestant,
    processor_name,
    system_name,
)
from stapes.evaluation.tables import Table
from stapes.model import DEFAULT_MODEL
from stapes.model_file.layers import SAMPLE_RATE

YARDSTICKS = ("earshot", "silero", "livekit")


@dataclass(frozen=True)
class Benchmark:
    """``load_average`` is the machine's before the run, where the system tells it."""

    cpu: str
    system: str
    threads: int
    pinned: bool
    load_average: float | None
    audio_seconds: float
    warm_up_rounds: int
    repeats: int
    detectors: list[Speed]
    inputs: list[Comparison]
    stream_memory: list[StreamMemory]
    startup: list[Startup]

    def tables(self) -> list[Table]:
        tables = (
            self._throughput(),
            self._latency(),
            self._inputs(),
            self._memory(),
            self._startup(),
        )
        return [table for table in tables if table.rows]

    def _throughput(self) -> Table:
        yardsticks = [each for name in YARDSTICKS for each in self.detectors if each.name == name]
        header, rows = ["Detector"], [[_title(speed)] for speed in self.detectors]
        for title, key in (("Whole array", "whole"), ("Streaming", "streaming")):
            field = f"{key}_times_real_time"
            header += [title, *(f"x {yardstick.name}" for yardstick in yardsticks)]
            for row, speed in zip(rows, self.detectors, strict=True):
                value = getattr(speed, field)
                row += [f"{value:,.0f}", *(f"{value / getattr(y, field):.2f}" for y in yardsticks)]
        load = "" if self.load_average is None else f", load average {self.load_average:.1f}"
        caption = (
            "Seconds of audio per second of processor time, through Python, frontend included. "
            f"CPU: {self.cpu}; {self.system}{load}. Threads: {self.threads}"
            f"{', pinned to one core' if self.pinned else ''}. Audio: {self.audio_seconds:g} s. "
            f"Warm-up rounds: {self.warm_up_rounds}. Repeats: {self.repeats}, interleaved; medians."
        )
        return Table("Throughput", caption, header, rows)

    def _latency(self) -> Table:
        rows = [
            [
                *(_title(speed), f"{speed.call_samples * 1000 / SAMPLE_RATE:g} ms"),
                *(
                    f"{value:,.1f}"
                    for value in (speed.latency_p50_us, speed.latency_p95_us, speed.latency_p99_us)
                ),
            ]
            for speed in self.detectors
        ]
        caption = "Microseconds on the clock for one streaming call, frontend included."
        return Table("Latency", caption, ["Detector", "Audio a call", "p50", "p95", "p99"], rows)

    def _inputs(self) -> Table:
        rows = []
        for each in self.inputs:
            ours, theirs = each.times_real_time, each.yardstick_times_real_time
            speeds, ratios = (f"{ours:,.0f}", f"{theirs:,.0f}"), (ours / theirs, theirs / ours)
            rows.append([each.name, each.yardstick, *speeds, *(f"{ratio:.2f}" for ratio in ratios)])
        header = ["Input", "Yardstick", "Ours", "Its", "Times its speed", "Times its cost"]
        caption = (
            f"Seconds of audio per second of processor time, with {DEFAULT_MODEL} unless a row "
            "names another model. Only the slowest stream is set against livekit."
        )
        return Table("Each kind of input", caption, header, rows, 2)

    def _memory(self) -> Table:
        rows = [
            [
                *(f"{each.sample_rate / 1000:g} kHz", f"{each.bytes:,}"),
                f"{each.bytes / self.stream_memory[0].bytes:.2f}",
            ]
            for each in self.stream_memory
        ]
        caption = (
            f"What each running stream of {DEFAULT_MODEL} allocates, the engine's share included."
        )
        return Table("Memory for a stream", caption, ["Rate", "Bytes", "Times 16 kHz's"], rows)

    def _startup(self) -> Table:
        silero = [each for each in self.startup if each.name == SILERO_AS_PUBLISHED]
        rows = [
            [
                *(each.name, f"{each.median_seconds:.3f}", f"{each.best_seconds:.3f}"),
                *(f"{each.median_seconds / other.median_seconds:.2f}" for other in silero),
            ]
            for each in self.startup
        ]
        header = ["Program", "Median", "Best", *("Share of silero's" for _ in silero)]
        caption = f"Seconds on the clock for a new process and a {self.audio_seconds:g} s WAV file."
        return Table("Process start to printed segments", caption, header, rows)


def run_benchmark(
    models: Sequence[str],
    peers: Sequence[str],
    samples: Samples,
    repeats: int,
    *,
    startup: bool,
    inputs: bool,
    file_seconds: float,
) -> Benchmark:
    """With no models, time the default one."""
    ours = [model_contestant(name) for name in models] or [model_contestant(None)]
    contestants = ours + [peer_contestant(name) for name in peers]
    arguments = programs([each.name for each in ours], peers) if startup else {}
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else None
    with one_core() as pinned:
        return Benchmark(
            cpu=processor_name(),
            system=system_name(),
            threads=1,
            pinned=pinned,
            load_average=load,
            audio_seconds=len(samples) / SAMPLE_RATE,
            warm_up_rounds=WARM_UP_ROUNDS,
            repeats=repeats,
            detectors=measure_speeds(contestants, samples, repeats),
            inputs=compare_inputs(samples, peers, repeats, file_seconds) if inputs else [],
            stream_memory=stream_memory(samples) if inputs else [],
            startup=measure_startups(arguments, samples, repeats),
        )


def _title(speed: Speed) -> str:
    return f"{speed.name} {speed.version}" if speed.version else speed.name
