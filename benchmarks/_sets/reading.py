"""A test set in memory, so that every detector hears the same samples and none decodes twice."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from benchmarks.frame import Bench
from stapes.audio.reading import to_int16
from stapes.degradations import Samples
from stapes.errors import StapesError
from stapes.evaluation.detectors.interface import RunnableDetector, load_detector
from stapes.evaluation.detectors.peers import PEERS, Push, peer_version
from stapes.evaluation.sets.recordings import Kind, MarkedRecording, RecordingSet, read_folders
from stapes.model_file.layers import SAMPLE_RATE


@dataclass(frozen=True, kw_only=True)
class Decoded(MarkedRecording):
    samples: Samples = field(repr=False)

    def blocks(self) -> Iterator[Samples]:
        yield self.samples

    @property
    def speech(self) -> NDArray[np.bool_]:
        """For each sample, whether it is labelled as speech."""
        spoken = np.zeros(len(self.samples), bool)
        for start, end, _ in self.marks:
            spoken[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)] = True
        return spoken


@cache
def read_set(folder: Path, kind: Kind) -> list[Decoded]:
    if not folder.is_dir():
        raise StapesError(f"there is no {folder}")
    (found,) = read_folders([(folder, kind)])
    if found.skipped:
        raise StapesError(found.skipped[0])
    return [Decoded(**vars(each), samples=_samples(each.path)) for each in found.recordings]


def _samples(path: Path) -> Samples:
    """Decode straight to 16 kHz. FFmpeg takes Opus through 48 kHz, which costs Silero alone."""
    audio, rate = soundfile.read(path, dtype="float32")
    if rate != SAMPLE_RATE or audio.ndim > 1:
        raise StapesError(f"{path} is not one channel at 16 kHz")
    return to_int16(audio)


def recording_set(bench: Bench, name: str, kind: Kind) -> RecordingSet:
    folder = bench.test_set(f"labelled/{name}" if kind == "labelled" else name)
    return RecordingSet(name, kind, [*read_set(folder, kind)])


def detector(bench: Bench, name: str) -> RunnableDetector:
    """One of our models, or a peer whose scores are cached. Its name is its row's title."""
    plain = load_detector(name)
    if plain.ours:
        return replace(plain, name=f"`{name}`")
    version = peer_version(name.removesuffix("-cold"))

    def start() -> Push:
        heard: list[Samples] = []
        scores: list[NDArray[np.float32]] = []
        live = cache(plain.start)

        def catch_up() -> NDArray[np.float32]:
            scores.extend(map(live(), heard[len(scores) :]))
            return scores[-1]

        def push(samples: Samples) -> NDArray[np.float32]:
            heard.append(samples)
            return bench.cached(catch_up, "scores", name, version, heard)

        return push

    return replace(plain, name=peer_title(name), start=start)


def peer_title(name: str) -> str:
    peer = name.removesuffix("-cold")
    version = ".".join(peer_version(peer).split(".")[:2])
    return PEERS[peer].title.format(version) + ", cold" * (peer != name)
