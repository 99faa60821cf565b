"""Voice agents.

Each recording goes to a fresh detector in the real framework, in frames of 20 ms, with the host's
default settings. A second of faint noise comes before it, and half a second after. At 8 kHz it has
been through G.711 mu-law. The adapters' share of `min_evidence` was chosen with these figures in
view, and their other constants on model-labelled audio.

- **False starts** are turns that start in [the sets](../README.md#the-test-sets) with no speech.
- **Single words found** are recordings of one spoken digit in which a turn starts.
- A *turn* is labelled speech with no pause of 0.5 s. It is **missed** if the host does not hear the
  user in it or in the 0.3 s after it, and **split** if the host ends it and starts another.
- **Delays** are medians, from the label to the end of the window that announces it. Starts that
  come early, and ends that a recording cuts off, are left out. **Later than Silero** is the median
  difference in start delay, over the turns that both find.
- **Processor time** is that of all threads for a second of `examples/talk.mp3`, with the host's own
  work on each frame: `analyze_audio` in Pipecat, and from `push_frame` to the events in LiveKit.
"""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from benchmarks._sets import LABELLED, NO_SPEECH
from benchmarks.frame import ROOT, Bench, Table, machine, median_seconds
from benchmarks.voice_agents.calls import Call, CallSet, read_set
from benchmarks.voice_agents.faint import CALLS, OTHERS_SECONDS, USER_DBFS, faint_sets
from benchmarks.voice_agents.outcomes import CALL_SPACING, Judge, later_ms, pooled
from stapes.audio import read_mono
from stapes.model import DEFAULT_MODEL
from stapes.model_file.layers import SAMPLE_RATE

if TYPE_CHECKING:
    from benchmarks.voice_agents.hosts import Framework


def measure(bench: Bench) -> Iterator[Table]:
    from benchmarks.voice_agents.hosts import FRAMEWORKS, SILERO  # the hosts take seconds to import

    detectors = [SILERO, *(bench.chosen_models or [DEFAULT_MODEL])]
    sets = [
        *(read_set(bench.test_set(f"labelled/{name}"), "speech") for name in LABELLED),
        *(read_set(bench.test_set(name), "sounds") for name in NO_SPEECH),
        read_set(bench.test_set("words"), "words"),
    ]
    rows = [
        row
        for framework in FRAMEWORKS
        for rate in framework.rates
        for row in _rows(bench, framework, rate, detectors, sets)
    ]
    yield Table(
        "Turns",
        f"There are {sum(each.minutes for each in sets if each.kind == 'sounds'):.0f} minutes "
        f"without speech, {len(sets[-1].calls)} words and "
        f"{sum(len(call.turns) for each in sets for call in each.calls)} turns. "
        f"{', '.join(f'{each.package} {each.version}' for each in FRAMEWORKS)}; {machine()}.",
        list(rows[0]),
        [list(row.values()) for row in rows],
        keys=3,
    )
    pairs = [(framework, detector) for framework in FRAMEWORKS for detector in detectors]
    yield Table(
        "Faint talk",
        f"Turns that start in {CALLS} times {OTHERS_SECONDS} s of talk from `ten`. The user first "
        f"spoke at {USER_DBFS} dBFS, and the residue is at -76. None is right for the residue and "
        "the television, and some for the user. Pipecat's own `min_volume` stops the faintest.",
        ["Talk", *(f"{framework.title}, {_title(detector)}" for framework, detector in pairs)],
        [
            [calls.name, *(_later_starts(bench, *pair, calls) for pair in pairs)]
            for calls in faint_sets(sets[0])
        ],
    )


def _title(detector: str) -> str:
    return detector if detector == "Silero" else f"`{detector}`"


def _rows(
    bench: Bench, framework: "Framework", rate: int, detectors: list[str], sets: list[CallSet]
) -> Iterator[dict[str, object]]:
    outcomes = [
        {each.name: Judge(each)(framework.announced(bench, name, each, rate)) for each in sets}
        for name in detectors
    ]
    talk = Call(read_mono(ROOT / "examples/talk.mp3"), [])
    audio = talk.heard_at(rate)

    def play(detector: str) -> None:
        asyncio.run(framework.play(detector, audio, rate))

    seconds = median_seconds({name: partial(play, name) for name in detectors})
    silero, words = pooled(outcomes[0].values()), len(sets[-1].calls)
    for name, by_set in zip(detectors, outcomes, strict=True):
        total = pooled(by_set.values())
        yield {
            "Host": framework.title,
            "Rate": f"{rate // 1000} kHz",
            "Detector": _title(name),
            "False starts": total.false,
            **{f"In `{each}`": by_set[each].false for each in NO_SPEECH},
            "Single words found": f"{total.words / words:.1%}",
            "Missed turns": total.missed,
            "Split turns": total.split,
            "Starts between turns": total.stray,
            "Start delay": f"{total.start_ms:.0f} ms",
            "Later than Silero": f"{np.median(later_ms(total, silero)):z.0f} ms",
            "End delay": f"{total.end_ms:.0f} ms",
            "Processor time": f"{1000 * seconds[name] * SAMPLE_RATE / len(talk.samples):.2f} ms",
        }


def _later_starts(bench: Bench, framework: "Framework", detector: str, calls: CallSet) -> int:
    starts = framework.announced(bench, detector, calls, framework.rates[0])[:, 0]
    return sum(
        time % CALL_SPACING > calls.calls[int(time // CALL_SPACING)].turns[0][0] for time in starts
    )
