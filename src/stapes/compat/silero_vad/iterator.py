"""Silero's interface for live audio."""

from collections import deque
from typing import Any

from numpy.typing import NDArray

from stapes import _engine
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import check_floats
from stapes.compat.silero_vad.model import CHUNK_SAMPLES, SileroModel, one_channel
from stapes.compat.silero_vad.timestamps import bare_settings, milliseconds
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import to_code


class VADIterator:
    """Call it on each chunk. It returns ``{"start": ...}``, ``{"end": ...}`` or None.

    The thresholds, ``min_silence_samples`` and ``speech_pad_samples`` may be changed between calls.
    """

    def __init__(
        self,
        model: Any,
        threshold: float = 0.5,
        sampling_rate: int = 16000,
        min_silence_duration_ms: int = 100,
        speech_pad_ms: int = 30,
        neg_threshold: float | None = None,
    ) -> None:
        self.model = model
        self.sampling_rate = rate = checked_rate(sampling_rate)
        silence = milliseconds("min_silence_duration_ms", min_silence_duration_ms)
        settings = bare_settings(threshold, neg_threshold, silence)
        self.threshold, self.neg_threshold = threshold, settings.end_threshold
        self.min_silence_samples = silence * rate
        self.speech_pad_samples = milliseconds("speech_pad_ms", speech_pad_ms) * rate
        self._segmenter = _engine.Segmenter(CHUNK_SAMPLES, settings.packed(CHUNK_SAMPLES))
        self._in_force: tuple[Any, ...] = ()
        self.reset_states()

    def reset_states(self) -> None:
        """Start again at sample 0."""
        self.model.reset_states()
        self._segmenter.reset(0)
        self._events: deque[tuple[int, int]] = deque()
        self._steps = 0
        self.triggered = False
        self.current_sample = 0
        self.last_speech_end = 0.0

    def _step_end(self) -> int:
        return -(-(self._steps + 1) * CHUNK_SAMPLES * self.sampling_rate // SAMPLE_RATE)

    def _probability(self, samples: NDArray[Any]) -> float:
        if type(self.model) is SileroModel:  # making a tensor would cost more than the model does
            return self.model.push_rows(samples[None], self.sampling_rate)[0]
        return float(self.model(samples, self.sampling_rate).item())

    def __call__(
        self, x: Any, return_seconds: bool = False, time_resolution: int = 1
    ) -> dict[str, Any] | None:
        rate = self.sampling_rate
        wanted = (self.threshold, self.neg_threshold, self.min_silence_samples / rate)
        if wanted != self._in_force:
            self._segmenter.configure(bare_settings(*wanted).packed(CHUNK_SAMPLES))
            self._in_force = wanted

        samples = one_channel(x)
        if len(samples) > self._step_end() - self.current_sample:
            check_floats(samples)  # so that a bad end moves nothing on
        # A chunk of another length is taken 32 ms at a time, and its events wait their turn.
        while len(samples):
            step_end = self._step_end()
            wanted_samples = step_end - self.current_sample
            part, samples = samples[:wanted_samples], samples[wanted_samples:]
            probability = self._probability(part)
            self.current_sample += len(part)
            if self.current_sample == step_end:
                self._steps += 1
                self._events += self._segmenter.push(to_code(probability))
        if not self._events:
            return None

        is_end, sample = self._events.popleft()
        position = sample * rate / SAMPLE_RATE
        self.triggered = not is_end
        if is_end:
            position = self.last_speech_end = position + self.speech_pad_samples
        else:
            position = max(position - self.speech_pad_samples, self.last_speech_end)
        time = round(position / rate, time_resolution) if return_seconds else round(position)
        return {"end" if is_end else "start": time}
