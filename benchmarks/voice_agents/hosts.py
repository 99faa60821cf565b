"""Play calls through each real framework, with its default settings."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple
from unittest import mock

from livekit import rtc
from livekit.agents import inference
from livekit.agents.vad import VADEventType
from loguru import logger
from pipecat.audio.vad import silero
from pipecat.audio.vad.vad_analyzer import VADState

from benchmarks.frame import Bench
from benchmarks.voice_agents.calls import TELEPHONE_RATE, CallSet
from benchmarks.voice_agents.outcomes import Announced, on_one_clock
from stapes.compat.livekit import VAD
from stapes.compat.pipecat import StapesVADAnalyzer

SILERO = "Silero"
FRAMES_A_SECOND = 50
logger.disable("pipecat")


def cut(audio: bytes, rate: int) -> list[bytes]:
    size = 2 * rate // FRAMES_A_SECOND
    return [audio[at : at + size] for at in range(0, len(audio) - size + 1, size)]


_silero_model = cache(silero.SileroOnnxModel)


def _pipecat_analyzer(detector: str) -> Any:
    if detector != SILERO:
        return StapesVADAnalyzer(model=detector)
    with mock.patch.object(silero, "SileroOnnxModel", _silero_model):  # loading takes 0.1 s
        analyzer: Any = silero.SileroVADAnalyzer()
    analyzer._model.reset_states()
    return analyzer


async def play_in_pipecat(detector: str, audio: bytes, rate: int) -> list[float]:
    """The times of the windows at which turns are announced to start and end, alternately."""
    analyzer = _pipecat_analyzer(detector)
    analyzer.set_sample_rate(rate)
    times: list[float] = []
    for count, frame in enumerate(cut(audio, rate), 1):
        state = await analyzer.analyze_audio(frame)
        if state == (VADState.QUIET if len(times) % 2 else VADState.SPEAKING):
            windows = count * len(frame) // (2 * analyzer.num_frames_required())
            times.append(windows * analyzer.num_frames_required() / rate)
    await analyzer.cleanup()
    return times


async def play_in_livekit(detector: str, audio: bytes, rate: int) -> list[float]:
    """The same for LiveKit."""
    stream = (inference.VAD() if detector == SILERO else VAD(model=detector)).stream()
    for frame in cut(audio, rate):
        stream.push_frame(rtc.AudioFrame(frame, rate, 1, len(frame) // 2))
    stream.end_input()
    times = [event.timestamp async for event in stream if event.type != VADEventType.INFERENCE_DONE]
    await stream.aclose()
    return times


class _ThreadlessLoop(asyncio.SelectorEventLoop):
    """Runs an executor's jobs on the spot. The results are the same, and come much sooner."""

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        done = self.create_future()
        done.set_result(func(*args))
        return done


class Framework(NamedTuple):
    title: str
    package: str
    rates: tuple[int, ...]
    """The first is its default."""
    play: Callable[[str, bytes, int], Coroutine[None, None, list[float]]]

    @property
    def version(self) -> str:
        return version(self.package)

    def announced(self, bench: Bench, detector: str, calls: CallSet, rate: int) -> Announced:
        """Each call goes to a fresh detector. Silero's turns are kept in the cache."""

        async def play_all() -> list[list[float]]:
            return [await self.play(detector, call.heard_at(rate), rate) for call in calls.calls]

        def compute() -> Announced:
            with asyncio.Runner(loop_factory=_ThreadlessLoop) as runner:
                return on_one_clock(runner.run(play_all()), calls)

        if detector != SILERO:
            return compute()
        audio = [call.samples for call in calls.calls]
        return bench.cached(compute, "turns", self.package, self.version, rate, audio)


FRAMEWORKS = (
    Framework("Pipecat", "pipecat-ai", (16_000,), play_in_pipecat),
    Framework("LiveKit", "livekit-agents", (24_000, TELEPHONE_RATE), play_in_livekit),
)
