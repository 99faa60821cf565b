"""The two classes that LiveKit calls."""

import asyncio
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Self
from weakref import WeakSet

from livekit import rtc
from livekit.agents import NOT_GIVEN, NotGivenOr, vad
from livekit.agents.utils import is_given, log_exceptions

from stapes.audio.resampling import checked_rate
from stapes.compat.livekit.events import EventMaker, logger
from stapes.compat.livekit.options import Options
from stapes.compat.turns import IGNORE_BELOW_DB, WINDOW_SECONDS, Hearing
from stapes.model import ModelChoice

EVENTS_BETWEEN_YIELDS = 32
"""A backlog of audio is scored a second at a time, with other tasks running in between."""


class VAD(vad.VAD):
    """Takes the options of LiveKit's ``inference.VAD``, with the same defaults.

    >>> session = AgentSession(vad=VAD(min_silence_duration=0.4))

    ``model`` is one of ours, and LiveKit's "silero" stands for our default. No ``executor`` is
    used, since a hop to a thread would cost more than the scoring. ``ignore_below_db`` and
    ``min_evidence`` are those of ``Stream``.
    """

    def __init__(
        self,
        *,
        model: ModelChoice = None,
        min_speech_duration: float = 0.05,
        min_silence_duration: float = 0.25,
        prefix_padding_duration: float = 0.5,
        max_buffered_speech: float = 60.0,
        activation_threshold: float = 0.5,
        deactivation_threshold: NotGivenOr[float] = NOT_GIVEN,
        executor: Executor | None = None,
        ignore_below_db: float | None = IGNORE_BELOW_DB,
        min_evidence: float | None = None,
    ) -> None:
        super().__init__(capabilities=vad.VADCapabilities(update_interval=WINDOW_SECONDS))
        model = None if model == "silero" else model
        self._hearing = Hearing(model, ignore_below_db, min_evidence)
        if not is_given(deactivation_threshold):
            deactivation_threshold = max(activation_threshold - 0.15, 0.01)
        self._options = Options(
            min_speech_duration,
            min_silence_duration,
            prefix_padding_duration,
            max_buffered_speech,
            activation_threshold,
            deactivation_threshold,
        )
        self._streams: WeakSet[VADStream] = WeakSet()

    @classmethod
    def load(
        cls,
        *,
        min_silence_duration: float = 0.55,
        sample_rate: int = 16_000,
        force_cpu: bool = True,
        **options: Any,
    ) -> Self:
        """In place of the Silero plugin's ``VAD.load``, which waits for a longer silence.

        ``sample_rate`` and ``force_cpu`` set up that plugin's runtime, and change nothing here.
        """
        return cls(min_silence_duration=min_silence_duration, **options)

    @property
    def model(self) -> str:
        return self._hearing.model.name

    @property
    def provider(self) -> str:
        return "stapes"

    @property
    def min_silence_duration(self) -> float:
        return self._options.min_silence_duration

    def stream(self) -> "VADStream":
        """A stream for one speaker's audio. Any number may run at once."""
        stream = VADStream(self, self._hearing, self._options)
        self._streams.add(stream)
        return stream

    def update_options(self, **changes: NotGivenOr[float]) -> None:
        """Change durations and thresholds, in open streams too."""
        self._options = _changed(self._options, changes)
        for stream in self._streams:
            stream.update_options(**changes)


class VADStream(vad.VADStream):
    """Takes its sample rate from the first frame."""

    def __init__(self, parent: VAD, hearing: Hearing, options: Options) -> None:
        self._hearing, self._options = hearing, options
        self._maker: EventMaker | None = None
        super().__init__(parent)

    def update_options(self, **changes: NotGivenOr[float]) -> None:
        """Change this stream's durations and thresholds, from the next window on."""
        self._options = _changed(self._options, changes)
        if self._maker:
            self._maker.configure(self._options)

    @log_exceptions(logger=logger)
    async def _main_task(self) -> None:
        rate = sent = 0
        async for frame in self._input_ch:
            if not isinstance(frame, rtc.AudioFrame):  # a flush
                self._maker = None
                continue
            rate = rate or checked_rate(frame.sample_rate)
            if frame.sample_rate != rate:
                logger.error("skipped a frame at %d Hz in a stream at %d", frame.sample_rate, rate)
                continue
            self._maker = self._maker or EventMaker(self._hearing, rate, self._options)
            self._maker.push(frame)
            for event in self._maker.events():
                self._event_ch.send_nowait(event)
                sent += 1
                if not sent % EVENTS_BETWEEN_YIELDS:
                    await asyncio.sleep(0)


def _changed(options: Options, changes: dict[str, NotGivenOr[float]]) -> Options:
    return replace(options, **{name: value for name, value in changes.items() if is_given(value)})
