"""The drop-ins for Silero and WebRTC.

The same programs run on the real packages and on ours, with default arguments. Segment F1 is on
10 ms frames, against the labels of [each set](../README.md#the-test-sets), and the mean is over the
sets. `vocal` is 11 minutes of coughs, laughs and the like.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np

from benchmarks._sets import LABELLED
from benchmarks._sets.reading import Decoded, read_set
from benchmarks.frame import Bench, Table
from stapes.degradations import Samples
from stapes.labels.grid import FRAME_SAMPLES, on_grid, runs
from stapes.model_file.layers import SAMPLE_RATE

Spans = list[tuple[float, float]]
Program = Callable[[Any, Samples], Spans]
CHUNK, FRAME = 512, 480
DISTRIBUTIONS = {"silero_vad": "silero-vad", "webrtcvad": "webrtcvad-wheels"}


@cache
def _model(vad: Any) -> Any:
    return vad.load_silero_vad(onnx=True)


def _floats(vad: Any, samples: Samples) -> Any:
    audio = samples / np.float32(32768)
    return import_module("torch").from_numpy(audio) if vad.__name__ == "silero_vad" else audio


def whole_file(vad: Any, samples: Samples) -> Spans:
    stamps = vad.get_speech_timestamps(_floats(vad, samples), _model(vad))
    return [(stamp["start"] / SAMPLE_RATE, stamp["end"] / SAMPLE_RATE) for stamp in stamps]


def live(vad: Any, samples: Samples) -> Spans:
    chunks = _floats(vad, samples)[: len(samples) // CHUNK * CHUNK].reshape(-1, CHUNK)
    events = filter(None, map(vad.VADIterator(_model(vad)), chunks))
    places = [*(sample for event in events for sample in event.values()), len(samples)]
    times = [place / SAMPLE_RATE for place in places]
    return list(zip(times[::2], times[1::2], strict=False))


def frame_by_frame(mode: int, module: Any, samples: Samples) -> Spans:
    vad, frames = module.Vad(mode), samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    speech = np.array([vad.is_speech(frame.tobytes(), SAMPLE_RATE) for frame in frames])
    return [(start, end) for start, end in (runs(speech) * FRAME / SAMPLE_RATE).tolist()]


PROGRAMS: dict[str, tuple[str, Program]] = {
    "`get_speech_timestamps`": ("silero_vad", whole_file),
    "`VADIterator`": ("silero_vad", live),
    **{f"`Vad({mode})`": ("webrtcvad", partial(frame_by_frame, mode)) for mode in range(4)},
}


def measure(bench: Bench) -> Iterator[Table]:
    sets = [read_set(bench.test_set(f"labelled/{name}"), "labelled") for name in LABELLED]
    vocal = read_set(bench.test_set("vocal"), "no speech")

    def spans(call: str, ours: bool, recordings: list[Decoded]) -> list[Spans]:
        package, program = PROGRAMS[call]
        audio = [each.samples for each in recordings]

        def compute() -> list[Spans]:
            module = import_module(f"stapes.compat.{package}" if ours else package)
            return [program(module, samples) for samples in audio]

        if ours:
            return compute()
        return bench.cached(compute, "drop-in", call, version(DISTRIBUTIONS[package]), audio)

    rows = []
    for call in PROGRAMS:
        for ours in (False, True):
            scores = [_f1(spans(call, ours, each), each) for each in sets]
            shown = [f"{score:.3f}" for score in (np.mean(scores), *scores)]
            false = sum(map(len, spans(call, ours, vocal)))
            rows.append([call, "Ours" if ours else "Theirs", *shown, false])
    yield Table(
        "Accuracy",
        " and ".join(f"{name} {version(name)}" for name in DISTRIBUTIONS.values()) + ".",
        [
            *("Call", "Package", "Segment F1"),
            *(f"`{name}`" for name in LABELLED),
            "False segments in `vocal`",
        ],
        rows,
        keys=2,
    )


def _f1(found: list[Spans], recordings: list[Decoded]) -> float:
    def marked(spans: list[Spans]) -> np.ndarray:
        pairs = zip(spans, recordings, strict=True)
        return np.hstack([on_grid(own, len(each.samples) // FRAME_SAMPLES) for own, each in pairs])

    ours = marked(found)
    truth = marked([[(start, end) for start, end, _ in each.marks] for each in recordings])
    return float(2 * (ours & truth).sum() / (ours.sum() + truth.sum()))
