"""Chunks of audio at any rate to one probability per step."""

import numpy as np
from numpy.typing import NDArray

from stapes import _engine
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import (
    FLOAT_LIMIT,
    MAX_CHANNELS,
    Chunk,
    ChunkReader,
    Encoding,
    check_floats,
    checked_channels,
)
from stapes.errors import StapesError
from stapes.model import ModelChoice, load_model
from stapes.settings import PROBABILITY_ONE, check_sleep, whole_db


def to_values(codes: bytes) -> NDArray[np.float32]:
    """The engine's probabilities as floats, exactly."""
    return np.frombuffer(codes, np.uint16) * np.float32(1 / PROBABILITY_ONE)


class Scorer:
    """The model's output with no segmenter: for each step, the highest of the channels.

    >>> scorer = Scorer("tiny", sample_rate=48_000)
    >>> live = np.concatenate([*map(scorer.push, chunks), scorer.flush()])
    >>> settled = np.concatenate([*map(scorer.push_settled, chunks), scorer.flush_settled()])

    Either pair of methods gives one value for each step, in order. A settled value comes
    ``model.settled_steps`` later than the live one. The arguments are those of ``Stream``.
    """

    def __init__(
        self,
        model: ModelChoice = None,
        *,
        sample_rate: int | None = None,
        channels: int | None = None,
        channel: int | None = None,
        encoding: Encoding = "pcm16",
        ignore_below_db: float | None = None,
        sleep: bool = False,
    ) -> None:
        self.model = load_model(model)
        self.sample_rate = checked_rate(sample_rate)
        if channels is not None:
            channels = checked_channels(channels, channel)
        elif channel not in range(MAX_CHANNELS):
            checked_channels(1, channel)
        self.reader = ChunkReader(channels, encoding)
        self._channel = channel
        self._db, self._sleep = 0, False
        self._start(channels or 1, channel if channels else None)
        if ignore_below_db is not None or sleep is not False:
            self.configure(ignore_below_db, sleep)
        self._direct = channels is not None
        """Whether the binding may see chunks first. It takes ordinary ones, and declines others."""

    def _start(self, channels: int, channel: int | None) -> None:
        self.channels = checked_channels(channels, channel)
        self.engine = _engine.Scorer(
            self.model.handle,
            self.sample_rate,
            channels,
            -1 if channel is None else channel,
            self.reader.code,
            self.reader.told,
            FLOAT_LIMIT,
        )
        if self._db or self._sleep:
            self.configure(self._db or None, self._sleep)

    def configure(self, ignore_below_db: float | None, sleep: bool) -> None:
        """Change both settings, from the next step on."""
        db = whole_db(ignore_below_db)
        check_sleep(sleep)
        if (db or sleep) and self.model.family == "window":
            raise StapesError(
                f"{'ignore_below_db' if db else 'sleep'} needs a streaming model, "
                f"and {self.model.name} scores windows"
            )
        self.engine.ignore_below(db)
        self.engine.sleep(sleep)
        self._db, self._sleep = db, sleep

    def push(self, chunk: Chunk) -> NDArray[np.float32]:
        """The live probabilities of the steps that ``chunk`` completes."""
        return to_values(self.push_codes(chunk))

    def flush(self) -> NDArray[np.float32]:
        """The live probabilities that the resampler held back. All audio is then forgotten."""
        return self._flush(looks=False)

    def push_settled(self, chunk: Chunk) -> NDArray[np.float32]:
        """The settled probabilities that ``chunk`` brings."""
        return to_values(self.look_codes(chunk))[::2].copy()

    def flush_settled(self) -> NDArray[np.float32]:
        """The rest, where steps that have not settled take their live value. It forgets too."""
        return self._flush(looks=True)[::2].copy()

    def _flush(self, looks: bool) -> NDArray[np.float32]:
        codes, _ = self.engine.finish(0, looks)
        self.reset()
        return to_values(codes)

    @property
    def probability(self) -> float:
        """The newest live probability; 0.0 before the first."""
        return self.engine.probability()

    def push_codes(self, chunk: Chunk) -> bytes:
        """As ``push``, in the engine's units."""
        codes = self.engine.push(chunk) if self._direct else None
        return self._convert_and_push(chunk, looks=False) if codes is None else codes

    def look_codes(self, chunk: Chunk) -> bytes:
        """As ``push_settled`` in the engine's units, each followed by an earlier second look."""
        codes = self.engine.push_looks(chunk) if self._direct else None
        return self._convert_and_push(chunk, looks=True) if codes is None else codes

    def _convert_and_push(self, chunk: Chunk, looks: bool) -> bytes:
        reader = self.reader
        samples, leftover = reader.shaped(chunk)
        if reader.channels is None:
            if not (len(samples) or leftover):
                return b""
            check_floats(samples)
            if samples.shape[1] > 1 or self._channel:
                self._start(samples.shape[1], self._channel)
            reader.channels, self._direct = self.channels, True
        codes = self.engine.push_looks(samples) if looks else self.engine.push(samples)
        if codes is None:
            check_floats(samples)
        assert codes is not None, "the binding declined checked samples"
        reader.leftover, self._direct = leftover, not leftover
        return codes

    def pause(self, lost_samples: int = 1) -> tuple[bytes, int]:
        """Stop the audio for a gap of ``lost_samples`` at 16 kHz, or before ``end``.

        Returns the last ``look_codes``, and the count of 16 kHz samples after the last whole step.
        """
        ending = self.engine.finish(lost_samples, True)
        self.reader.leftover = b""
        return ending

    def end(self, look: bool) -> bytes:
        """After ``pause``, forget the audio. The clock runs on.

        With ``look``, returns the last ``model.lag_steps`` second looks, which hear silence next.
        """
        codes = self.engine.last_looks() if look else b""
        self.engine.finish(0, True)
        return codes

    def reset(self) -> None:
        """Forget all audio."""
        self.engine.reset()
        self.reader.leftover = b""
