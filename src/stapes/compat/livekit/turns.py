"""Frames of audio to LiveKit's events, by the rules of its own detector."""

import logging
import time
from collections.abc import Iterator

import numpy as np
from livekit import rtc
from livekit.agents.vad import VADEvent, VADEventType

from stapes.compat.confidence import WINDOW_SAMPLES, WINDOW_SECONDS, Confidence
from stapes.compat.livekit.options import Options
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE

logger = logging.getLogger("stapes")


class TurnFinder:
    """Follows the audio from one flush to the next. ``options`` may be replaced at any time."""

    def __init__(self, model: Model, sample_rate: int, options: Options) -> None:
        self.options = options
        self._rate = sample_rate
        self._confidence = Confidence("livekit", model, sample_rate)
        self._unscored = bytearray()
        self._kept = bytearray()
        self._overflowed = False
        self._windows = 0
        self._speaking = False
        self._speech = self._silence = 0.0
        """The length of this turn, and of this pause between turns."""
        self._speech_run = self._silence_run = 0.0
        """How long the score has stayed on one side of the threshold."""

    def push(self, frame: rtc.AudioFrame) -> None:
        """Take a frame. Several channels are mixed to one."""
        channels = frame.num_channels
        samples = frame.data[: frame.samples_per_channel * channels]
        if channels > 1:
            samples = np.reshape(samples, (-1, channels)).mean(axis=1).astype(np.int16).data
        self._unscored += samples

    def events(self) -> Iterator[VADEvent]:
        """The events of each whole window that has been pushed."""
        while len(self._unscored) >= (size := self._next_window_bytes()):
            began = time.perf_counter()
            window = bytes(self._unscored[:size])
            del self._unscored[:size]
            probability = self._confidence.push(window)
            self._windows += 1
            self._keep(window)
            if self._speaking:
                self._speech += WINDOW_SECONDS
            else:
                self._silence += WINDOW_SECONDS

            # As in LiveKit, this event shows the state before the window's own score is judged.
            event = self._event(VADEventType.INFERENCE_DONE, window)
            event.probability = probability
            event.raw_accumulated_speech = self._speech_run
            event.raw_accumulated_silence = self._silence_run
            event.inference_duration = time.perf_counter() - began
            yield event

            voiced = probability >= self.options.activation_threshold or (
                self._speaking and probability > self.options.deactivation_threshold
            )
            if change := self._after_speech() if voiced else self._after_silence():
                yield change

    def _next_window_bytes(self) -> int:
        """Where 32 ms is no whole number of samples, the sizes vary so that the clock holds."""
        scaled = WINDOW_SAMPLES * self._rate
        return 2 * ((self._windows * scaled % SAMPLE_RATE + scaled) // SAMPLE_RATE)

    def _after_speech(self) -> VADEvent | None:
        self._speech_run += WINDOW_SECONDS
        self._silence_run = 0.0
        if self._speaking or self._speech_run < self.options.min_speech_duration:
            return None
        self._speaking, self._speech, self._silence = True, self._speech_run, 0.0
        return self._event(VADEventType.START_OF_SPEECH, bytes(self._kept))

    def _after_silence(self) -> VADEvent | None:
        self._silence_run += WINDOW_SECONDS
        self._speech_run = 0.0
        end = None
        if self._speaking:
            if self._silence_run < self.options.min_silence_duration:
                return None
            self._speaking, self._silence = False, self._silence_run
            self._speech = max(0.0, self._speech - self._silence_run)
            end = self._event(VADEventType.END_OF_SPEECH, bytes(self._kept))
            self._speech, self._overflowed = 0.0, False
        del self._kept[: self._bytes_beyond(self.options.prefix_padding_duration)]
        return end

    def _keep(self, window: bytes) -> None:
        self._kept += window
        longest = self.options.prefix_padding_duration + self.options.max_buffered_speech
        if excess := self._bytes_beyond(longest):
            del self._kept[-excess:]
            if self._speaking and not self._overflowed:
                self._overflowed = True
                logger.warning("a turn has passed max_buffered_speech: its later audio is not kept")

    def _bytes_beyond(self, seconds: float) -> int:
        samples = len(self._kept) // 2
        return 2 * (samples - int(min(samples, seconds * self._rate)))

    def _event(self, kind: VADEventType, audio: bytes) -> VADEvent:
        return VADEvent(
            type=kind,
            samples_index=self._windows * WINDOW_SAMPLES,
            timestamp=self._windows * WINDOW_SECONDS,
            speech_duration=self._speech,
            silence_duration=self._silence,
            frames=[rtc.AudioFrame(audio, self._rate, 1, len(audio) // 2)],
            speaking=self._speaking,
        )
