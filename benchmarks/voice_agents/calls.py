"""Folders of recordings, as the calls that a voice agent would hear."""

from pathlib import Path
from typing import Literal, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from benchmarks.frame import Unavailable
from stapes.audio import find_audio, read_mono
from stapes.evaluation.sets.words import PLACEMENTS
from stapes.labels.reading import find_labels, read_labels
from stapes.model_file.layers import SAMPLE_RATE

Kind = Literal["speech", "words", "sounds"]
TELEPHONE_RATE = 8000
LEAD_SECONDS, TAIL_SECONDS = 1.0, 0.5
SHORTEST_PAUSE = 0.5
"""In seconds. Labelled speech with only shorter pauses is one turn."""


class Call(NamedTuple):
    """One recording, with a second of faint noise before it and half a second after."""

    samples: NDArray[np.int16]
    turns: list[tuple[float, float]]

    def heard_at(self, rate: int) -> bytes:
        """Mono int16. At 8 kHz it has been through G.711 mu-law."""
        if rate == SAMPLE_RATE:
            return self.samples.tobytes()
        frame = av.AudioFrame.from_ndarray(self.samples[None], "s16", "mono")
        frame.sample_rate = SAMPLE_RATE
        resampler = av.AudioResampler("s16", "mono", rate)
        frames = resampler.resample(frame) + resampler.resample(None)
        if rate == TELEPHONE_RATE:
            encoder = av.CodecContext.create("pcm_mulaw", "w")
            decoder = av.CodecContext.create("pcm_mulaw", "r")
            for codec in (encoder, decoder):
                codec.sample_rate, codec.layout, codec.format = rate, "mono", "s16"
            packets = [packet for frame in frames for packet in encoder.encode(frame)]
            frames = [frame for packet in packets for frame in decoder.decode(packet)]
        return b"".join(frame.to_ndarray().tobytes() for frame in frames)


class CallSet(NamedTuple):
    name: str
    kind: Kind
    calls: list[Call]

    @property
    def minutes(self) -> float:
        """Of the recordings alone."""
        seconds = sum(len(call.samples) for call in self.calls) / SAMPLE_RATE
        return (seconds - len(self.calls) * (LEAD_SECONDS + TAIL_SECONDS)) / 60


def read_set(folder: Path, kind: Kind, chosen: slice = slice(None)) -> CallSet:
    calls = [
        Call(PLACEMENTS["after quiet"](read_mono(path)), _turns(path) if kind == "speech" else [])
        for path in list(find_audio(folder))[chosen]
    ]
    if not calls:
        raise Unavailable(f"{folder} holds no audio")
    return CallSet(folder.name, kind, calls)


def _turns(audio: Path) -> list[tuple[float, float]]:
    labels = find_labels(audio)
    if labels is None:
        raise Unavailable(f"{audio} has no label file beside it")
    turns: list[tuple[float, float]] = []
    for start, end in sorted(read_labels(labels)):
        if turns and start - turns[-1][1] < SHORTEST_PAUSE:
            start = turns.pop()[0]
        turns.append((start, end))
    return [(start + LEAD_SECONDS, end + LEAD_SECONDS) for start, end in turns]
