"""Other people's detectors, called as black boxes and without torch."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from stapes.audio.samples import to_float32
from stapes.compat.silero_vad import get_speech_timestamps_from_probs
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE
from stapes.peer_graphs import (
    SILERO_CONTEXT,
    SILERO_STEP,
    SileroRun,
    batches,
    package_file,
    session,
)
from stapes.segments import Segment

Push = Callable[[NDArray[np.int16]], NDArray[np.float32]]
"""Takes whole steps of audio, and returns a score for each."""
Step = Callable[[NDArray[np.int16]], float]
"""Takes exactly one step."""
Segmenter = Callable[[NDArray[np.float32], int, float], list[Segment]]
"""Takes a recording's scores, its length in samples, and the threshold."""


@dataclass(frozen=True)
class Peer:
    """Two ways to start a fresh state: for a live stream, and for audio that is all there."""

    step_samples: int
    start_live: Callable[[], Step]
    start_bulk: Callable[[], Push]
    segmenter: Segmenter | None = None
    """Its package's own rule, where that is what its users call."""


@dataclass(frozen=True)
class Package:
    title: str
    """With a place for its version."""
    module: str
    distribution: str
    install: str
    load: Callable[[], Peer]

    def installed(self) -> bool:
        try:
            return find_spec(self.module) is not None
        except ModuleNotFoundError:  # the package above it is missing
            return False


def installed_peers() -> list[str]:
    return [name for name, package in PEERS.items() if package.installed()]


def absent_peers() -> list[str]:
    """What to install for each peer that is missing."""
    return [_absent(name) for name in PEERS if name not in installed_peers()]


def _absent(name: str) -> str:
    return f"{name} is not installed; run: {PEERS[name].install}"


def peer_version(name: str) -> str:
    return version(PEERS[name].distribution)


def unknown_peer(name: str) -> StapesError:
    return StapesError(f"no peer is called {name!r}; choose from {', '.join(PEERS)} or all")


def load_peer(name: str) -> Peer:
    """Load a peer, or say what to install."""
    if name not in PEERS:
        raise unknown_peer(name)
    package = PEERS[name]
    if not package.installed():
        raise StapesError(_absent(name))
    try:
        return package.load()
    except (ImportError, OSError, NotImplementedError) as error:
        raise StapesError(f"{name} cannot be loaded ({error}); run: {package.install}") from error


def _stepwise(step_samples: int, start_live: Callable[[], Step]) -> Peer:
    def start_bulk() -> Push:
        step = start_live()
        return lambda samples: np.fromiter(map(step, samples.reshape(-1, step_samples)), np.float32)

    return Peer(step_samples, start_live, start_bulk)


def _silero() -> Peer:
    live = session("silero_vad", "silero_vad.onnx")

    def start_live() -> Step:
        heard = np.zeros((1, SILERO_CONTEXT + SILERO_STEP), np.float32)
        state = np.zeros((2, 1, 128), np.float32)
        inputs = {"input": heard, "state": state, "sr": np.array(SAMPLE_RATE, np.int64)}

        def step(samples: NDArray[np.int16]) -> float:
            heard[0, :SILERO_CONTEXT] = heard[0, -SILERO_CONTEXT:]
            heard[0, SILERO_CONTEXT:] = samples / np.float32(32768)
            score, inputs["state"] = live.run(None, inputs)
            return float(score[0, 0])

        return step

    def start_bulk() -> Push:
        run = SileroRun()
        return lambda samples: run.push(to_float32(samples))

    start_bulk()  # its graph is opened only here
    return Peer(SILERO_STEP, start_live, start_bulk, _silero_segments)


def _silero_segments(scores: NDArray[np.float32], samples: int, threshold: float) -> list[Segment]:
    """Those of ``get_speech_timestamps``. The drop-in has the same rule, and needs no torch."""
    stamps = get_speech_timestamps_from_probs(
        scores, threshold=threshold, audio_length_samples=samples
    )
    return [Segment(each["start"] / SAMPLE_RATE, each["end"] / SAMPLE_RATE) for each in stamps]


def _pulsevad() -> Peer:
    window = 3200
    network = session("pulsevad", "pulsevad_2.1k_int8.onnx")
    # Importing the package needs torch, while this one module of it needs only NumPy.
    frontend = runpy.run_path(str(package_file("pulsevad", "frontend_np.py")))

    def score(batch: NDArray[np.int16]) -> NDArray[np.float32]:
        features = frontend["extract_log_mel_np"](batch / np.float32(32768))
        logits: NDArray[np.float32] = network.run(None, {"log_mel": features})[0]
        other, speech = logits.T
        return np.asarray(1 / (1 + np.exp(other - speech)))

    def push(samples: NDArray[np.int16]) -> NDArray[np.float32]:
        return np.concatenate([score(batch) for batch in batches(samples.reshape(-1, window))])

    return Peer(window, lambda: lambda samples: float(score(samples)[0]), lambda: push)


def _webrtc(mode: int) -> Peer:
    module = import_module("webrtcvad")

    def start() -> Step:
        is_speech = module.Vad(mode).is_speech
        return lambda samples: is_speech(samples.tobytes(), SAMPLE_RATE)

    return _stepwise(480, start)


def _earshot() -> Peer:
    module = import_module("earshot")
    return _stepwise(256, lambda: module.Detector().predict_i16)


def _livekit() -> Peer:
    module = import_module("livekit.local_inference")
    return _stepwise(module.VAD_WINDOW_SAMPLES, lambda: module.VAD().predict)


def _ten() -> Peer:
    module = import_module("ten_vad")

    def start() -> Step:
        process = module.TenVad(256).process
        return lambda samples: process(samples)[0]

    start()  # its shared library is opened only here
    return _stepwise(256, start)


_WEBRTC = ("webrtcvad", "webrtcvad-wheels", "pip install webrtcvad-wheels")
PEERS = {
    "silero": Package(
        "Silero {}", "silero_vad", "silero-vad", 'pip install --no-deps "silero-vad>=6.3"', _silero
    ),
    "livekit": Package(
        "LiveKit's Silero",
        "livekit.local_inference",
        "livekit-local-inference",
        "pip install livekit-local-inference",
        _livekit,
    ),
    "ten-vad": Package(
        "TEN VAD {}",
        "ten_vad",
        "ten-vad",
        "pip install ten-vad (and on Debian: apt install libc++1)",
        _ten,
    ),
    "earshot": Package("Earshot {}", "earshot", "earshot", "pip install earshot", _earshot),
    "pulsevad": Package(
        "PulseVAD {}", "pulsevad", "pulsevad", "pip install --no-deps pulsevad", _pulsevad
    ),
    "webrtc": Package("WebRTC, mode 3", *_WEBRTC, partial(_webrtc, 3)),
    "webrtc-1": Package("WebRTC, mode 1", *_WEBRTC, partial(_webrtc, 1)),
}
