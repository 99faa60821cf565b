"""When a voice agent's user starts and stops speaking, for every host.

A turn starts when the engine's segmenter has evidence enough. It ends by the host's own rule, on
the live probability, so that the end does not wait for the settled one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stapes.compat.lead_in import checked_margin, lead_in
from stapes.model import ModelChoice, load_model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.settings import LONGEST_SETTING_SECONDS, SegmenterSettings
from stapes.stream import Stream

WINDOW_SAMPLES = 512
"""At 16 kHz. The hosts count their durations in Silero's windows."""
WINDOW_SECONDS = WINDOW_SAMPLES / SAMPLE_RATE
IGNORE_BELOW_DB = 25
"""Less would miss a user who turns away, and more would let a television through."""
EVIDENCE_SHARE = 0.6
"""Of the model's own ``min_evidence``. An agent must stop talking soon after its user starts."""


class Rules(NamedTuple):
    """The host's parameters."""

    start_threshold: float
    end_threshold: float
    min_speech_seconds: float
    min_silence_seconds: float


class Hearing:
    """An adapter's own settings, checked."""

    def __init__(
        self, model: ModelChoice, ignore_below_db: float | None, min_evidence: float | None
    ) -> None:
        self.model = load_model(model)
        self.ignore_below_db = checked_margin(self.model, ignore_below_db, IGNORE_BELOW_DB)
        if min_evidence is None:
            min_evidence = EVIDENCE_SHARE * self.model.min_evidence
        self.min_evidence = SegmenterSettings(min_evidence=min_evidence).min_evidence


class Turns:
    """Follows one stream of mono int16. Call ``score`` and then ``judge`` for each window.

    A window is no speech unless ``audible`` agrees, which is asked only where it matters.
    """

    def __init__(
        self, hearing: Hearing, rate: int, rules: Rules, audible: Callable[[], bool] = lambda: True
    ) -> None:
        self._stream = Stream(
            hearing.model,
            rate,
            channels=1,
            pad_seconds=0,
            ignore_below_db=hearing.ignore_below_db,
            min_evidence=hearing.min_evidence,
        )
        self._audible = audible
        self._bytes = 0
        self._announced: float | None = None
        """The time of a start that the segmenter has just reported."""
        self.speaking = False
        self.speech_run = self.silence_run = 0
        """How many windows in a row the probability has been on one side of the threshold."""
        self.windows = 0
        """Of this turn from where its speech began, or since the last turn was ended."""
        self.configure(rules)

    def configure(self, rules: Rules) -> None:
        """Takes effect from the next window."""
        start, end = (min(max(each, 0), 1) for each in rules[:2])
        self._stream.configure(
            start_threshold=start,
            end_threshold=min(start, end),
            min_speech_seconds=min(max(rules.min_speech_seconds, 0), LONGEST_SETTING_SECONDS),
        )
        self._rules = rules

    def score(self, window: bytes) -> float:
        """The live probability at the end of the next window."""
        stream = self._stream
        if not self._bytes:
            stream.push(lead_in(np.frombuffer(window[:2], np.int16), stream.sample_rate))
        self._bytes += len(window)
        for kind, time in stream.push(window):
            if kind == "start":
                self._announced = time
        return stream.probability

    def judge(self, probability: float) -> bool:
        """Whether that window starts or ends a turn."""
        start_threshold, end_threshold, min_speech, min_silence = self._rules
        announced, self._announced = self._announced, None
        passes = probability >= start_threshold or (self.speaking and probability > end_threshold)
        voiced = passes and self._audible()
        self.speech_run = self.speech_run + 1 if voiced else 0
        self.silence_run = 0 if voiced else self.silence_run + 1
        self.windows += 1

        if self.speaking:
            if voiced or self.silence_run * WINDOW_SECONDS < min_silence:
                return False
            self.speaking, self.windows = False, 0
            return True
        if announced is not None:
            # The speech may be over by now. Its turn then ends with the next window.
            now = self._bytes / 2 / self._stream.sample_rate
            age = min(math.ceil((now - announced) / WINDOW_SECONDS), self.windows)
            if self.silence_run < age or self._audible():
                self.speaking, self.windows = True, age
                self.silence_run = min(self.silence_run, age - 1)
        elif voiced and self._stream.speaking and self.speech_run * WINDOW_SECONDS >= min_speech:
            # The segment outlasted the host's turn, so its evidence still counts.
            self.speaking, self.windows = True, self.speech_run
        return self.speaking
