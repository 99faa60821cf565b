"""A voice activity analyzer for Pipecat, in place of its ``SileroVADAnalyzer``."""

from stapes.audio.resampling import checked_rate
from stapes.compat.confidence import WINDOW_SECONDS, Confidence
from stapes.errors import StapesError, missing_extra
from stapes.model import ModelChoice, load_model

try:
    from pipecat.audio.vad.vad_analyzer import VADAnalyzer, VADParams, VADState
except ImportError as error:
    raise missing_extra("pipecat", error) from error

__all__ = ["StapesVADAnalyzer"]

LONGEST_HEAD_START = 5
"""In windows: all but the last of those that Pipecat waits for by default."""
MOST_WINDOWS_INLINE = 8
"""A longer buffer goes to Pipecat's thread, so that it cannot hold up the event loop."""


class StapesVADAnalyzer(VADAnalyzer):
    """Takes Pipecat's own arguments, and a ``model``. It follows one stream of audio.

    >>> VADProcessor(vad_analyzer=StapesVADAnalyzer(params=VADParams(stop_secs=0.5)))
    """

    def __init__(
        self,
        *,
        sample_rate: int | None = None,
        params: VADParams | None = None,
        model: ModelChoice = None,
    ) -> None:
        self.model = load_model(model)
        rate = None if sample_rate is None else checked_rate(sample_rate)
        super().__init__(sample_rate=rate, params=params)
        self._confidence: Confidence | None = None

    def set_sample_rate(self, sample_rate: int) -> None:
        """Called as a pipeline starts. A rate that the constructor was given wins."""
        super().set_sample_rate(checked_rate(sample_rate))
        self._confidence = Confidence("pipecat", self.model, self.sample_rate)

    def num_frames_required(self) -> int:
        """The samples in 32 ms."""
        return round(self.sample_rate * WINDOW_SECONDS)

    def voice_confidence(self, buffer: bytes) -> float:
        """The mapped score of the next 32 ms of mono int16."""
        if self._confidence is None:
            raise StapesError("call set_sample_rate() before passing audio, as a pipeline does")
        # The window that starts a turn must pass on its own, whatever start_secs is.
        waiting = round(self.params.start_secs / WINDOW_SECONDS) - 1
        return self._confidence.push(buffer, min(waiting, LONGEST_HEAD_START))

    async def analyze_audio(self, buffer: bytes) -> VADState:
        """As Pipecat's, but with no hop to a thread, which would cost more than the scoring."""
        if len(buffer) > MOST_WINDOWS_INLINE * 2 * self.num_frames_required():
            return await super().analyze_audio(buffer)
        return self._run_analyzer(buffer)
