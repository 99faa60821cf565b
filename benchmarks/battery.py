"""False wakes, sleep and current.

Instructions are emulated, and counted as in [the firmware benchmark](firmware.md). The test sets
are those of [the accuracy benchmark](accuracy.md).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

import stapes
from benchmarks._boards import Board, emulated, need_boards
from benchmarks._sets import LABELLED, NO_SPEECH
from benchmarks._sets.reading import detector, read_set
from benchmarks.frame import Bench, Table
from stapes.degradations import Samples
from stapes.detection import Probabilities
from stapes.errors import StapesError
from stapes.evaluation.detectors.scoring import AS_RECORDED, score_recording
from stapes.evaluation.sets.words import BETWEEN_HISS, QUIET_RMS
from stapes.model_file.layers import SAMPLE_RATE

FOR_BATTERIES = ("small", "tiny")
SETTLING_SECONDS = 5
QUIET_SECONDS = 15
RUNNING_MICROAMPS = 4000
WAKE_MILLIAMP_SECONDS = 20


def measure(bench: Bench) -> Iterator[Table]:
    models = list(bench.chosen_models) or [name for name in bench.models if name in FOR_BATTERIES]
    wakes = {model: _false_wakes(bench, model) for model in models}
    yield Table(
        "False wakes",
        "A false wake is a segment in `noise`, `music` or `vocal`. Those are coughs, laughs, "
        "animals and machines with no rest between them, so a real room gives far fewer.",
        ["Model", "Setting", "`min_evidence`", "False wakes an hour", "Single words found"],
        [
            [f"`{model}`", name, f"{evidence:g}", f"{hourly:.0f}", f"{found:.1%}"]
            for model in models
            for name, (evidence, hourly, found) in wakes[model].items()
        ],
        keys=2,
    )
    yield _speech_kept(bench, models)

    boards = need_boards("m4", "m0")
    costs = {(model, board): _costs(model, board) for model in models for board in boards}
    yield Table(
        "Duty cycle",
        "Exported with `--sleep`. Awake is the firmware benchmark's audio. The hiss is white, at "
        "-60 dBFS, and the hum is 50 Hz and five overtones 20 dB above it. Each lasts a minute, "
        f"and is counted from {SETTLING_SECONDS} s, with its needless wakes. The duty cycle is the "
        "share of time that the core runs, with "
        + " and ".join(
            f"an {board.name.upper()} at {board.clock_mhz} MHz and "
            f"{board.cycles_per_instruction} cycles an instruction"
            for board in boards
        )
        + ".",
        [
            *("Model", "Core", "Flash", "RAM"),
            *(f"Instructions a second, {sound}" for sound in ("awake", "in hiss", "in hum")),
            *("Duty cycle awake", "Duty cycle asleep"),
        ],
        [
            [
                *(f"`{model}`", board.name.upper()),
                *(f"{awake.flash_bytes:,} B", f"{awake.ram_bytes:,} B"),
                *(emulated.millions(each.instructions_per_second) for each in (awake, hiss, hum)),
                *(f"{_duty(each, board):.2%}" for each in (awake, hiss)),
            ]
            for (model, board), (awake, hiss, hum) in costs.items()
        ],
        keys=2,
    )
    model, board = models[-1], boards[0]
    awake, asleep = (RUNNING_MICROAMPS * _duty(each, board) for each in costs[model, board][:2])
    for_each_wake = 1000 * WAKE_MILLIAMP_SECONDS / 3600
    yield Table(
        "Estimated current",
        f"An estimate, not a measurement, for `{model}` on that M4. It assumes "
        f"{RUNNING_MICROAMPS / 1000:g} mA while the core runs, and {WAKE_MILLIAMP_SECONDS} mA for "
        "a second at each wake. The microphone, its DMA and the idle core are extra.",
        ["Cause", "Mean current"],
        [
            [cause, f"{microamps:.0f} µA"]
            for cause, microamps in {
                "The detector, always awake": awake,
                "The detector, asleep for nine tenths of the time": 0.1 * awake + 0.9 * asleep,
                **{
                    f"False wakes at the {name} setting, if a tenth of the time is that noisy": (
                        0.1 * wakes[model][name][1] * for_each_wake
                    )
                    for name in ("default", "strict")
                },
            }.items()
        ],
    )


def _false_wakes(bench: Bench, model: str) -> dict[str, tuple[float, float, float]]:
    """For each setting: its evidence, the false wakes an hour, and the share of words found."""
    source = detector(bench, model)

    def scored(name: str, variant: str) -> Iterator[tuple[Probabilities, int]]:
        for recording in read_set(bench.test_set(name), "words" if variant else "no speech"):
            file = score_recording(recording, [source], variant, {source.name: 0.5})
            yield file.cuts[source.name].probabilities, file.samples

    sounds = [each for name in NO_SPEECH for each in scored(name, AS_RECORDED)]
    words = list(scored("words", BETWEEN_HISS))
    hours = sum(samples for _, samples in sounds) / SAMPLE_RATE / 3600
    default, figures = stapes.load_model(model).min_evidence, {}
    unit = max(default, 0.2)
    choices = {"eager": 0.0, "default": default, "strict": 2 * unit, "strictest": 4 * unit}
    for name, evidence in choices.items():
        false = sum(len(each.segments(min_evidence=evidence)) for each, _ in sounds)
        found = sum(bool(each.segments(min_evidence=evidence)) for each, _ in words)
        figures[name] = evidence, false / hours, found / len(words)
    return figures


def _speech_kept(bench: Bench, models: Sequence[str]) -> Table:
    sets = {
        f"`{name}`": [
            each.samples for each in read_set(bench.test_set(f"labelled/{name}"), "labelled")
        ]
        for name in LABELLED
    }
    rng = np.random.default_rng(0)
    quiet = np.rint(rng.normal(0, QUIET_RMS, (QUIET_SECONDS + 1) * SAMPLE_RATE)).astype(np.int16)
    words = [each.samples for each in read_set(bench.test_set("words"), "words")]
    stream = np.concatenate([part for w in words for part in (quiet[rng.integers(16_000) :], w)])
    rows = []
    for model in models:
        shares = [
            np.concatenate([_inside(each, model, True)[_inside(each, model)] for each in clips])
            for clips in sets.values()
        ]
        awake, asleep = _inside(stream, model), _inside(stream, model, sleep=True)
        starts = np.flatnonzero(np.diff(awake, prepend=False, append=False))
        found = np.array([asleep[start:end].any() for start, end in starts.reshape(-1, 2)])
        control = _inside(np.roll(stream, 64), model)[awake]
        kept = (f"{np.mean(each):.1%}" for each in (*shares, found, asleep[awake], control))
        rows.append([f"`{model}`", *kept])
    return Table(
        "Speech kept asleep",
        "Of the time that `detect` takes for speech, the share that it still does with "
        f"`sleep=True`. The words are one stream, with {QUIET_SECONDS} s of faint hiss before "
        "each, and are counted first by number and then by time. The last column is a control: no "
        "sleep, but the stream moved by 4 ms. The labelled sets have few long pauses, so the "
        "detector seldom sleeps in them.",
        ["Model", *sets, "Words after long quiet", "Their time", "Their time, moved by 4 ms"],
        rows,
    )


def _inside(samples: Samples, model: str, sleep: bool = False) -> NDArray[np.bool_]:
    """For each 10 ms, whether a segment holds it."""
    inside = np.zeros(len(samples) * 100 // SAMPLE_RATE, bool)
    for segment in stapes.detect(samples, SAMPLE_RATE, model=model, sleep=sleep):
        inside[segment.to_slice(100)] = True
    return inside


def _costs(model: str, board: Board) -> list[emulated.Measurement]:
    """Awake, and then in each quiet room."""
    sounds = [(emulated.workload(), 0)]
    sounds += [(room, SETTLING_SECONDS) for room in emulated.quiet_rooms().values()]
    costs = []
    for samples, skipped in sounds:
        cost = emulated.measure(model, board, samples, sleep=True, skip_seconds=skipped)
        if not (cost and cost.bit_exact):
            raise StapesError(f"{model} does not fit {board.name}, or differs there from Python")
        costs.append(cost)
    return costs


def _duty(cost: emulated.Measurement, board: Board) -> float:
    return cost.instructions_per_second * board.cycles_per_instruction / (board.clock_mhz * 1e6)
