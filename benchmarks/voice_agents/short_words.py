"""Short, quiet words, which hosts miss most, made from recordings of ordinary ones."""

import av
import numpy as np
from calls import LEAD_SECONDS, TAIL_SECONDS, Call, CallSet

from stapes.evaluation.sets.degradations import Samples, gain
from stapes.evaluation.sets.words import PLACEMENTS
from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.layers import SAMPLE_RATE

TEMPOS = (1.2, 1.5, 1.8)
GAINS_DB = (0, -6, -12, -18)
TRIMMED_BELOW_DB = 25


def hurried(words: CallSet) -> CallSet:
    """Each word faster at the same pitch, quieter, and cut out of its background."""
    calls = []
    for number, call in enumerate(words.calls):
        word = call.samples[round(LEAD_SECONDS * SAMPLE_RATE) : -round(TAIL_SECONDS * SAMPLE_RATE)]
        word = _trimmed(_faster(word, TEMPOS[number % len(TEMPOS)]))
        word = gain(word, GAINS_DB[number % len(GAINS_DB)])
        calls.append(Call(PLACEMENTS["after quiet"](word), []))
    return CallSet("hurried", "words", calls)


def _faster(samples: Samples, tempo: float) -> Samples:
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="s16", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate = SAMPLE_RATE
    graph.push(frame)
    graph.push(None)
    parts = []
    try:
        while True:
            parts.append(graph.pull().to_ndarray()[0])
    except EOFError:
        return np.concatenate(parts)


def _trimmed(samples: Samples) -> Samples:
    frames = samples[: len(samples) - len(samples) % FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    loudness = frames.std(axis=1)
    loud = np.flatnonzero(loudness > loudness.max() * 10 ** (-TRIMMED_BELOW_DB / 20))
    return frames[loud[0] : loud[-1] + 1].ravel()
