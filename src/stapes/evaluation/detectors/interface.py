"""Anything that turns audio into probabilities, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stapes.evaluation.detectors.peers import PEERS, Push, Segmenter, load_peer
from stapes.evaluation.protocol import FEED_SAMPLES, WINDOW_SAMPLES, Scores
from stapes.model import DEFAULT_MODEL, Model, load_model, shipped_models
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

ALL = "all"
COLD_SUFFIX = "-cold"
COLD_PROTOCOL = "cold windows"


@dataclass(frozen=True)
class RunnableDetector:
    """``start`` gives a fresh state, which takes whole feeds and returns a score for each step."""

    name: str
    start: Callable[[], Push]
    step_samples: int
    feed_samples: int
    protocol: str
    ours: bool = False
    model: Model | None = None
    """The model whose live output this is."""
    segmenter: Segmenter | None = None


class Run:
    """One detector over one recording, which may arrive in blocks of any length."""

    def __init__(self, detector: RunnableDetector) -> None:
        self._detector = detector
        self._push = detector.start()
        self._pending: NDArray[np.int16] = np.empty(0, np.int16)
        self._scores = [np.empty(0, np.float32)]

    def push(self, block: NDArray[np.int16]) -> None:
        samples = np.concatenate([self._pending, block])
        whole = len(samples) - len(samples) % self._detector.feed_samples
        if whole:
            self._scores.append(self._push(samples[:whole]))
        self._pending = samples[whole:].copy()

    def finish(self) -> Scores:
        """Pad the last feed with zeros, and return every score."""
        detector = self._detector
        self.push(np.zeros(-len(self._pending) % detector.feed_samples, np.int16))
        steps = np.concatenate(self._scores, dtype=np.float32)
        return Scores(steps, detector.step_samples, detector.feed_samples)


def all_models() -> list[str]:
    """The shipped models: the default, then each family from its largest down."""

    def rank(name: str) -> tuple[bool, str, int]:
        model = load_model(name)
        return name != DEFAULT_MODEL, model.family, -model.parameters

    return sorted(shipped_models(), key=rank)


def expand(names: Sequence[str], everything: Sequence[str]) -> list[str]:
    """Replace ``all``, and drop repeats."""
    expanded = (everything if name == ALL else [name] for name in names)
    return list(dict.fromkeys(name for group in expanded for name in group))


def load_detector(name: str | None) -> RunnableDetector:
    """One of our models by name or path, or a peer. ``NAME-cold`` restarts it for every window."""
    if name and name.endswith(COLD_SUFFIX) and not Path(name).is_file():
        return cold(load_detector(name.removesuffix(COLD_SUFFIX)))
    if name in PEERS:
        peer = load_peer(name)
        return replace(_live(name, peer.start_bulk, peer.step_samples), segmenter=peer.segmenter)
    model = load_model(name)

    def start() -> Push:
        return Scorer(model, sample_rate=SAMPLE_RATE).push

    live = _live(name or model.name, start, model.step_samples)
    return replace(live, ours=True, model=model)


def cold(detector: RunnableDetector) -> RunnableDetector:
    """Start afresh for each window, pad it to whole feeds, and average their scores."""

    def score(window: NDArray[np.int16]) -> float:
        run = Run(detector)
        run.push(np.pad(window, (0, -len(window) % detector.feed_samples)))
        return float(run.finish().by_feed[:, -1].mean())

    def push(samples: NDArray[np.int16]) -> NDArray[np.float32]:
        return np.fromiter(map(score, samples.reshape(-1, WINDOW_SAMPLES)), np.float32)

    name = detector.name + COLD_SUFFIX
    return RunnableDetector(
        name, lambda: push, WINDOW_SAMPLES, WINDOW_SAMPLES, COLD_PROTOCOL, detector.ours
    )


def _live(name: str, start: Callable[[], Push], step: int) -> RunnableDetector:
    feed = FEED_SAMPLES if FEED_SAMPLES % step == 0 else step
    return RunnableDetector(name, start, step, feed, f"fed {feed * 1000 / SAMPLE_RATE:g} ms")
