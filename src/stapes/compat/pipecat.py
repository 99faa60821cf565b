"""A voice activity analyzer for Pipecat, in place of its ``SileroVADAnalyzer``."""

import math

from stapes.audio.resampling import checked_rate
from stapes.compat.turns import IGNORE_BELOW_DB, WINDOW_SECONDS, Hearing, Rules, Turns
from stapes.errors import StapesError, missing_extra
from stapes.model import ModelChoice

try:
    from pipecat.audio.utils import calculate_audio_volume
    from pipecat.audio.vad.vad_analyzer import VADAnalyzer, VADParams, VADState
except ImportError as error:
    raise missing_extra("pipecat", error) from error

__all__ = ["StapesVADAnalyzer"]

HOLD = 0.5
"""A turn goes on at this share of the confidence that it needs to start."""
VOLUME_SECONDS = 0.402
"""Loudness is measured on 0.4 s, which at rates such as 11,025 Hz is rounded up."""
WINDOWS_PER_VOLUME = 4
"""Audio that was loud enough is not measured again for so long, as that costs more than scoring."""
MOST_WINDOWS_INLINE = 8
"""A longer buffer goes to Pipecat's thread, so that it cannot hold up the event loop."""


class StapesVADAnalyzer(VADAnalyzer):
    """Takes Pipecat's own arguments, and three of ``Stream``'s. It follows one stream of audio.

    >>> VADProcessor(vad_analyzer=StapesVADAnalyzer(params=VADParams(stop_secs=0.5)))
    """

    def __init__(
        self,
        *,
        sample_rate: int | None = None,
        params: VADParams | None = None,
        model: ModelChoice = None,
        ignore_below_db: float | None = IGNORE_BELOW_DB,
        min_evidence: float | None = None,
    ) -> None:
        self._hearing = Hearing(model, ignore_below_db, min_evidence)
        self.model = self._hearing.model
        rate = None if sample_rate is None else checked_rate(sample_rate)
        super().__init__(sample_rate=rate, params=params)
        self._turns: Turns | None = None
        self._unscored = bytearray()
        self._recent = bytearray()
        self._loud_for = 0
        self._told = False
        """Whether Pipecat takes the user to be speaking."""

    def set_sample_rate(self, sample_rate: int) -> None:
        """Called as a pipeline starts. A rate that the constructor was given wins."""
        super().set_sample_rate(checked_rate(sample_rate))
        self._turns = Turns(self._hearing, self.sample_rate, self._rules(), self._is_loud_enough)
        self._unscored, self._told = bytearray(), False
        self._recent = bytearray(2 * math.ceil(VOLUME_SECONDS * self.sample_rate))

    def set_params(self, params: VADParams) -> None:
        """Takes effect from the next window. An open turn goes on."""
        super().set_params(params)
        self._loud_for = 0
        if self._turns:
            self._turns.configure(self._rules())

    def _rules(self) -> Rules:
        params = self.params
        start, stop = (
            round(seconds / WINDOW_SECONDS) * WINDOW_SECONDS
            for seconds in (params.start_secs, params.stop_secs)
        )
        return Rules(params.confidence, HOLD * params.confidence, start, stop)

    def num_frames_required(self) -> int:
        """The samples in 32 ms."""
        return round(self.sample_rate * WINDOW_SECONDS)

    def voice_confidence(self, buffer: bytes) -> float:
        """The live probability of the next 32 ms of mono int16."""
        return self._started().score(buffer)

    async def analyze_audio(self, buffer: bytes) -> VADState:
        """As Pipecat's, but with no hop to a thread, which would cost more than the scoring."""
        if len(buffer) > MOST_WINDOWS_INLINE * 2 * self.sample_rate * WINDOW_SECONDS:
            return await super().analyze_audio(buffer)
        return self._run_analyzer(buffer)

    def _run_analyzer(self, buffer: bytes) -> VADState:
        turns, size, changed = self._started(), self._vad_frames_num_bytes, False
        unscored, recent = self._unscored, self._recent
        unscored += buffer
        while len(unscored) >= size:
            window = bytes(unscored[:size])
            recent += window
            del unscored[:size], recent[:size]
            self._loud_for -= 1
            changed |= turns.judge(self.voice_confidence(window))
        # Pipecat acts only on SPEAKING and QUIET, so a change is told as one of those. Of a turn
        # that one buffer holds whole, the end is told by the next call.
        if self._told != turns.speaking or (changed and not self._told):
            self._told = not self._told
            return VADState.SPEAKING if self._told else VADState.QUIET
        if turns.speaking:
            return VADState.STOPPING if turns.silence_run else VADState.SPEAKING
        return VADState.STARTING if turns.speech_run else VADState.QUIET

    def _started(self) -> Turns:
        if self._turns is None:
            raise StapesError("call set_sample_rate() before passing audio, as a pipeline does")
        return self._turns

    def _is_loud_enough(self) -> bool:
        if self._loud_for <= 0:
            volume = calculate_audio_volume(bytes(self._recent), self.sample_rate)
            self._loud_for = WINDOWS_PER_VOLUME * (volume >= self.params.min_volume)
        return self._loud_for > 0
