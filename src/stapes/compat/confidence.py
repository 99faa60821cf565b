"""The score that a voice agent reads every 32 ms, mapped so that its default thresholds suit us."""

import json
import math
from collections import deque
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from stapes.compat.lead_in import live_scorer
from stapes.model import DEFAULT_MODEL, Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer
from stapes.segments import PROBABILITY_ONE

Host = Literal["pipecat", "livekit"]

WINDOW_SAMPLES = 512
"""At 16 kHz. Both hosts count their durations in Silero's windows."""
WINDOW_SECONDS = WINDOW_SAMPLES / SAMPLE_RATE
LOWEST_LOG_ODDS = -math.log(2 * PROBABILITY_ONE + 1)
DOUBTFUL_LOG_ODDS = (-4.0, 1.5)
"""Between these, the model is sure neither of speech nor of its absence."""
DOUBT_RATE = 0.03
"""The weight of each window in the running mean of doubt, which so spans about a second."""
DOUBT_LAG = 8
"""The windows before doubt counts, so that a word is not held back by its own faint start."""
HINT_LOG_ODDS, HEAD_START_LOG_ODDS = -1.0, 3.0
"""In a head start, a level above the first is raised by the second."""
MAPPINGS_FILE = Path(__file__).with_name("confidence.json")
"""Written by benchmarks/voice_agents/choose_mappings.py."""


class ScoreMapping(NamedTuple):
    """A level follows the model's log-odds from window to window, and gives the confidence."""

    fall: float
    """How fast the level drops from a height that two windows in a row have reached."""
    caution: float
    """How much of the recent doubt is taken off the level."""
    shift: float
    """Added to the level, before it is turned back into a probability."""


@cache
def stored_mapping(host: Host, model_name: str) -> ScoreMapping:
    """A model with no mapping of its own takes the default model's."""
    models = json.loads(MAPPINGS_FILE.read_text(encoding="utf-8"))
    return ScoreMapping(**models.get(model_name, models[DEFAULT_MODEL])[host])


class WindowScorer:
    """The model's highest live log-odds in each window of mono int16."""

    def __init__(self, model: Model, sample_rate: int) -> None:
        self._model, self._rate = model, sample_rate
        self._scorer: Scorer | None = None

    def push(self, window: bytes) -> float:
        """A window in which no step ends repeats the last value."""
        if self._scorer is None:
            first = np.frombuffer(window, np.int16, len(window) // 2)
            self._scorer = live_scorer(self._model, self._rate, first)
        codes = memoryview(self._scorer.push_codes(window)).cast("H")
        code = max(codes, default=self._scorer.probability * PROBABILITY_ONE)
        return math.log((code + 0.5) / (PROBABILITY_ONE - code + 0.5))


class Confidence:
    """From windows of one stream of audio to scores between 0 and 1.

    >>> confidence = Confidence("pipecat", load_model(), 8000)
    >>> confidence.push(bytes(512))
    """

    def __init__(self, host: Host, model: Model, sample_rate: int) -> None:
        self._windows = WindowScorer(model, sample_rate)
        self._mapping = stored_mapping(host, model.name)
        self._previous = self._held = LOWEST_LOG_ODDS
        self._doubts = deque([0.0], DOUBT_LAG + 1)
        self._hints = 0

    def push(self, window: bytes, head_start: int = 0) -> float:
        """The confidence that ``window`` holds speech.

        The first ``head_start`` windows of a sound get the benefit of the doubt. A host that
        waits for more than that then counts from the first hint of speech.
        """
        fall, caution, shift = self._mapping
        low, high = DOUBTFUL_LOG_ODDS
        log_odds = self._windows.push(window)
        self._held = max(self._held - fall, min(log_odds, self._previous))
        self._previous = log_odds
        level = max(log_odds, self._held)
        mapped = level - caution * self._doubts[0]
        self._hints = self._hints + 1 if mapped > HINT_LOG_ODDS else 0
        mapped += shift + HEAD_START_LOG_ODDS * (0 < self._hints <= head_start)
        doubt = log_odds - low if low < log_odds and level < high else 0.0
        self._doubts.append(self._doubts[-1] + DOUBT_RATE * (doubt - self._doubts[-1]))
        return 1 / (1 + math.exp(-mapped))
