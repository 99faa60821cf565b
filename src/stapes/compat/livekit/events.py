"""Frames of audio to LiveKit's events."""

import logging
import time
from collections.abc import Iterator

import numpy as np
from livekit import rtc
from livekit.agents.vad import VADEvent, VADEventType

from stapes.compat.livekit.options import Options
from stapes.compat.turns import WINDOW_SAMPLES, WINDOW_SECONDS, Hearing, Turns
from stapes.model_file.layers import SAMPLE_RATE

logger = logging.getLogger("stapes")

WINDOWS_PER_RELEASE = 32
LONGEST_WAIT_SECONDS = 2.0
"""A start is announced no later than this after the minimum of speech."""


class EventMaker:
    """Follows the audio from one flush to the next."""

    def __init__(self, hearing: Hearing, sample_rate: int, options: Options) -> None:
        self._options = options
        self._rate = sample_rate
        self._turns = Turns(hearing, sample_rate, options.rules)
        self._unscored = bytearray()
        self._kept = bytearray()
        self._overflowed = False
        self._windows = 0
        self._speech = self._silence = 0.0
        """The length of this turn, and of this pause between turns."""

    def configure(self, options: Options) -> None:
        """Takes effect from the next window."""
        self._options = options
        self._turns.configure(options.rules)

    def push(self, frame: rtc.AudioFrame) -> None:
        """Take a frame. Several channels are mixed to one."""
        channels = frame.num_channels
        samples = frame.data[: frame.samples_per_channel * channels]
        if channels > 1:
            samples = np.reshape(samples, (-1, channels)).mean(axis=1).astype(np.int16).data
        self._unscored += samples

    def events(self) -> Iterator[VADEvent]:
        """The events of each whole window that has been pushed."""
        turns = self._turns
        while len(self._unscored) >= (size := self._next_window_bytes()):
            began = time.perf_counter()
            window = bytes(self._unscored[:size])
            del self._unscored[:size]
            probability = turns.score(window)
            self._windows += 1
            self._kept += window
            if turns.speaking:
                self._speech += WINDOW_SECONDS
                self._cap()
            else:
                self._silence += WINDOW_SECONDS
                if not self._windows % WINDOWS_PER_RELEASE:
                    self._keep_last(self._options.min_speech_duration + LONGEST_WAIT_SECONDS)

            # As in LiveKit, this event shows the state before the window's own score is judged.
            event = self._event(VADEventType.INFERENCE_DONE, window)
            event.probability = probability
            event.raw_accumulated_speech = turns.speech_run * WINDOW_SECONDS
            event.raw_accumulated_silence = turns.silence_run * WINDOW_SECONDS
            event.inference_duration = time.perf_counter() - began
            yield event
            if turns.judge(probability):
                yield self._start() if turns.speaking else self._end()

    def _next_window_bytes(self) -> int:
        """Where 32 ms is no whole number of samples, the sizes vary so that the clock holds."""
        scaled = WINDOW_SAMPLES * self._rate
        return 2 * ((self._windows * scaled % SAMPLE_RATE + scaled) // SAMPLE_RATE)

    def _start(self) -> VADEvent:
        self._speech, self._silence = self._turns.windows * WINDOW_SECONDS, 0.0
        self._keep_last(self._speech)
        self._cap()
        return self._event(VADEventType.START_OF_SPEECH, bytes(self._kept))

    def _end(self) -> VADEvent:
        self._silence = self._turns.silence_run * WINDOW_SECONDS
        self._speech = max(0.0, self._speech - self._silence)
        end = self._event(VADEventType.END_OF_SPEECH, bytes(self._kept))
        self._speech, self._overflowed = 0.0, False
        self._keep_last(0)
        return end

    def _keep_last(self, seconds: float) -> None:
        del self._kept[: self._bytes_beyond(seconds)]

    def _cap(self) -> None:
        if excess := self._bytes_beyond(self._options.max_buffered_speech):
            del self._kept[-excess:]
            if not self._overflowed:
                self._overflowed = True
                logger.warning("a turn has passed max_buffered_speech: its later audio is not kept")

    def _bytes_beyond(self, seconds: float) -> int:
        """How much is kept beyond that long and the prefix."""
        wanted = 2 * (seconds + self._options.prefix_padding_duration) * self._rate
        return 0 if len(self._kept) <= wanted else len(self._kept) - 2 * round(wanted / 2)

    def _event(self, kind: VADEventType, audio: bytes) -> VADEvent:
        return VADEvent(
            type=kind,
            samples_index=self._windows * WINDOW_SAMPLES,
            timestamp=self._windows * WINDOW_SECONDS,
            speech_duration=self._speech,
            silence_duration=self._silence,
            frames=[rtc.AudioFrame(audio, self._rate, 1, len(audio) // 2)],
            speaking=self._turns.speaking,
        )
