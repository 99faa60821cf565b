"""Run our detectors beside each host's Silero, and rewrite docs/voice-agent-figures.md.

    python benchmarks/voice_agents/measure.py DEV

DEV holds labelled/*/, words/, noise/, music/, vocal/ and singing/. Silero's turns take about five
minutes the first time, and are then kept in --cache. Needs the dev extra.
"""

import argparse
import asyncio
import platform
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
from calls import SHORTEST_PAUSE, Call, CallSet, read_sets
from hosts import FRAMEWORKS, SILERO, Framework, announced, announced_by_silero
from outcomes import GRACE_SECONDS, Announced, Judge, later_ms, pooled

from stapes.audio import read_mono
from stapes.evaluation.tables import markdown_table
from stapes.model import DEFAULT_MODEL
from stapes.model_file.layers import SAMPLE_RATE

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/voice-agent-figures.md"
SOUNDS = ("noise", "music", "vocal")
TIMED_RUNS = 7

METHOD = f"""\
## Method

Each recording goes to a fresh detector in the real framework, in frames of 20 ms, with the host's
default settings. A second of faint noise comes before it, and half a second after. At 8 kHz it has
been through G.711 mu-law. [Results](results.md) describes the sets. They are not in this
repository, so an outsider cannot rebuild these figures exactly. The mappings of scores were
chosen on other audio, but their form and the rule that chooses them were revised after several
runs on these sets. Expect a little less on other recordings.

| Row | Meaning |
| --- | --- |
| Single words | Recordings of one spoken digit in which a turn starts |
| Turns | Labelled speech with no pause of {SHORTEST_PAUSE} s or more |
| Missed | The host does not hear the user in the turn, or the {GRACE_SECONDS} s after it |
| Split | The host ends the turn and starts another inside it. Its defaults do so at any pause of \
about a quarter of a second. |
| Delays | From the labelled start or end to the end of the window that announces it. Starts that \
come early, and ends that a recording cuts off, are left out. |
| Later on the same turn | The median difference in start delay, over the turns that both find. \
The row above it also counts hard turns that only one finds, and those start late. |
| Starts between turns | In the labelled sets. Some faint talk in `ami` has no label. |
| False starts | Turns that start in recordings with no speech. Singing is kept apart, since it \
holds words. |
| Processor time | All threads, on `examples/talk.mp3`, with the host's own work on each frame: \
`analyze_audio` in Pipecat, and from `push_frame` to the events in LiveKit. It is the least \
of {TIMED_RUNS} runs, taken in turns. |
"""


def processor_ms(framework: Framework, detectors: list[str], rate: int) -> list[float]:
    """For a second of audio."""
    call = Call(read_mono(ROOT / "examples/talk.mp3"), [])
    audio = call.heard_at(rate)

    async def once(detector: str) -> float:
        began = time.process_time()
        await framework.play(detector, audio, rate)
        return 1000 * (time.process_time() - began) * SAMPLE_RATE / len(call.samples)

    runs = [[asyncio.run(once(detector)) for detector in detectors] for _ in range(TIMED_RUNS)]
    return [min(times) for times in zip(*runs, strict=True)]


def column(
    sets: list[CallSet], turns: list[Announced], silero: list[Announced]
) -> dict[str, object]:
    outcomes = {calls.name: Judge(calls)(own) for calls, own in zip(sets, turns, strict=True)}
    total = pooled(outcome for name, outcome in outcomes.items() if name != "singing")
    theirs = pooled(Judge(calls)(own) for calls, own in zip(sets, silero, strict=True))
    words = sum(len(calls.calls) for calls in sets if calls.kind == "words")
    labelled = sum(len(call.turns) for calls in sets for call in calls.calls)
    minutes = {calls.name: calls.minutes for calls in sets}
    return {
        f"Single words found, of {words}": total.words,
        f"Missed turns, of {labelled}": total.missed,
        "Split turns": total.split,
        "Median start delay, ms": round(total.start_ms),
        "Later than Silero on the same turn, ms": round(np.median(later_ms(total, theirs))),
        "Median end delay, ms": round(total.end_ms),
        "Starts between turns": total.stray,
        f"False starts, in {sum(minutes[name] for name in SOUNDS):.0f} minutes": total.false,
        **{f"of which in `{name}`": outcomes[name].false for name in SOUNDS},
        f"Starts in {minutes['singing']:.0f} minutes of singing": outcomes["singing"].false,
    }


def table(framework: Framework, models: list[str], sets: list[CallSet], cache: Path) -> str:
    header, columns = [""], []
    for rate in framework.rates:
        turns = [[announced_by_silero(framework, calls, rate, cache) for calls in sets]]
        turns += [[announced(framework, model, calls, rate) for calls in sets] for model in models]
        times = processor_ms(framework, [SILERO, *models], rate)
        header += [f"{name}, {rate // 1000} kHz" for name in (SILERO, *(f"`{m}`" for m in models))]
        columns += [
            column(sets, own, turns[0]) | {"Processor time, ms a second": f"{spent:.2f}"}
            for own, spent in zip(turns, times, strict=True)
        ]
    return markdown_table(header, ([row, *(each[row] for each in columns)] for row in columns[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dev", type=Path)
    parser.add_argument("--model", action="append", help=f"{DEFAULT_MODEL} by default; repeatable")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache/voice-agents"))
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args()

    sets = list(read_sets(options.dev / "labelled", options.dev, (*SOUNDS, "singing")))
    versions = " and ".join(f"{each.package} {version(each.package)}" for each in FRAMEWORKS)
    parts = [
        "# Voice agents: figures\n",
        f"Written by `python benchmarks/voice_agents/measure.py DEV` on {platform.machine()},\n"
        f"with {versions}. [Pipecat](pipecat.md) and [LiveKit](livekit.md)\n"
        "say how to use the adapters.\n",
    ]
    for framework in FRAMEWORKS:
        figures = table(framework, options.model or [DEFAULT_MODEL], sets, options.cache)
        parts += [f"## {framework.title}\n", figures]
        print(*parts[-2:], sep="\n", flush=True)
    options.page.write_text("\n".join([*parts, METHOD]), encoding="utf-8")


if __name__ == "__main__":
    main()
