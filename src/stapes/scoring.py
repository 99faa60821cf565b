"""Chunks of audio at any rate to one probability per step."""

import numpy as np
from numpy.typing import NDArray

from stapes import _engine
from stapes.audio.resampling import Resampler, checked_rate
from stapes.audio.samples import FLOAT_LIMIT, Chunk, ChunkReader, checked_channels, to_float32
from stapes.model import ModelChoice, load_model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.segments import PROBABILITY_ONE


def to_values(codes: bytes) -> NDArray[np.float32]:
    """The engine's probabilities as floats, exactly."""
    return np.frombuffer(codes, np.uint16) * np.float32(1 / PROBABILITY_ONE)


class Scorer:
    """The model's output with no segmenter: for each step, the highest of the channels.

    >>> scorer = Scorer("tiny", sample_rate=48_000)
    >>> values = np.concatenate([*map(scorer.push, chunks), scorer.flush()])
    """

    def __init__(
        self,
        model: ModelChoice = None,
        *,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        channel: int | None = None,
    ) -> None:
        self.model = load_model(model)
        self.sample_rate = checked_rate(sample_rate)
        self.channels = checked_channels(channels, channel)
        self._reader = ChunkReader(self.channels)
        self._chosen = slice(None) if channel is None else slice(channel, channel + 1)
        scored = self.channels if channel is None else 1
        resampled = self.sample_rate != SAMPLE_RATE
        self._resampler = Resampler(self.sample_rate, SAMPLE_RATE, scored) if resampled else None
        # Resampled audio was checked beforehand, and may overshoot what it was.
        self._engine = _engine.Scorer(self.model.handle, scored, 127 if resampled else FLOAT_LIMIT)
        self._direct = not resampled and scored == self.channels

    def push(self, chunk: Chunk) -> NDArray[np.float32]:
        """The probabilities of the steps that ``chunk`` completes."""
        return to_values(self.push_codes(chunk))

    def flush(self) -> NDArray[np.float32]:
        """The probabilities that the resampler held back. All audio is then forgotten."""
        return to_values(self.finish()[0])

    def push_codes(self, chunk: Chunk) -> bytes:
        """As ``push``, in the engine's units."""
        # The binding checks and converts ordinary chunks itself, and declines all others.
        if self._direct and not self._reader.leftover:
            codes = self._engine.push(chunk)
            if codes is not None:
                return codes
        samples = self._reader.read(chunk)[:, self._chosen]
        if self._resampler:
            samples = self._resampler.push(to_float32(samples))
        return self._score(samples)

    def finish(self, lost_samples: int | None = None) -> tuple[bytes, int]:
        """End the audio, or with ``lost_samples`` (at 16 kHz) bridge a gap in it.

        Returns the last codes, and the count of 16 kHz samples after the last whole step.
        """
        codes = self._score(self._resampler.flush()) if self._resampler else b""
        tail = self._engine.pending()
        self._reader.leftover = b""
        if lost_samples is None:
            self._engine.reset()
        else:
            self._engine.drop(lost_samples)
        return codes, tail

    def _score(self, samples: NDArray[np.generic]) -> bytes:
        codes = self._engine.push(samples)
        assert codes is not None, "the binding declined checked samples"
        return codes
