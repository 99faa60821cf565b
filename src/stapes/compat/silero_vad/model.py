"""Model objects that hold their state inside, as Silero's do."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stapes.audio.resampling import checked_rate
from stapes.audio.samples import as_samples, check_floats
from stapes.compat.lead_in import checked_margin, live_scorer
from stapes.compat.silero_vad.tensors import to_array, to_result
from stapes.errors import StapesError
from stapes.model import ModelChoice, load_model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

CHUNK_SAMPLES = 512
"""Silero gives one probability for this many samples at 16 kHz, which is 32 ms."""
CHUNK_SECONDS = 0.032
IGNORE_BELOW_DB = 40
"""Wide enough for any talker in the room, and still deaf to an echo canceller's residue."""

_MAX_BATCH = 4096
_CHUNKS_AT_ONCE = 512


def _rows(audio: Any) -> NDArray[Any]:
    """(batch, samples). A column of samples would become that many streams, so it is refused."""
    rows = as_samples(to_array(audio))
    if rows.ndim == 1:
        return rows[None]
    if len(rows) > _MAX_BATCH or (len(rows) > 2 and rows.shape[1] in (1, 2)):
        raise StapesError(
            f"audio must be (samples,) or (batch, samples) with a batch of at most {_MAX_BATCH}, "
            f"not {rows.shape}"
        )
    return rows


def one_channel(audio: Any) -> NDArray[Any]:
    """(samples,), from that or from the same with leading axes of length one."""
    array = to_array(audio)
    if not array.ndim or array.size != array.shape[-1]:
        raise StapesError(f"audio must be one channel, of shape (samples,), not {array.shape}")
    return as_samples(array if array.ndim == 1 else array.reshape(-1))


def _chunk_ends(count: int, rate: int) -> NDArray[np.int64]:
    """Where each 32 ms of ``count`` samples ends, at 16 kHz. The last may be partly filled."""
    chunks = -(-count * SAMPLE_RATE // (rate * CHUNK_SAMPLES))
    return np.arange(1, chunks + 1, dtype=np.int64) * CHUNK_SAMPLES


class SileroModel:
    """Call it on each chunk in turn. ``model`` is any of ours, by name or path.

    ``ignore_below_db`` applies to the live probabilities, and not to ``get_speech_timestamps``.
    """

    def __init__(
        self, model: ModelChoice = None, ignore_below_db: float | None = IGNORE_BELOW_DB
    ) -> None:
        self.model = load_model(model)
        self._margin = checked_margin(self.model, ignore_below_db, IGNORE_BELOW_DB)
        self.sample_rates = [8000, 16000]
        self._scorers: list[Scorer] = []

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.model, self._margin)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        memo.update({id(self): twin, id(self.model): self.model})
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def __call__(self, x: Any, sr: int) -> Any:
        """(batch, 1) live probabilities. A new rate or batch size starts afresh."""
        return to_result(np.array(self.push_rows(_rows(x), sr), np.float32, ndmin=2).T)

    def push_rows(self, rows: NDArray[Any], rate: int) -> list[float]:
        """The newest live probability of each row of a (batch, samples) array."""
        scorers = self._scorers
        if len(rows) > 1:
            check_floats(rows)  # so that a bad row moves none of the others on
        if not scorers or len(rows) != len(scorers) or scorers[0].sample_rate != rate:
            scorers = [live_scorer(self.model, rate, row, self._margin) for row in rows]
        newest = []
        for index, scorer in enumerate(scorers):
            scorer.push_codes(rows[index])
            newest.append(scorer.probability)
        self._scorers = scorers
        return newest

    def reset_states(self, batch_size: int = 1) -> None:
        """Forget all audio. The batch size is taken from the next call."""
        self._scorers = []

    def audio_forward(self, x: Any, sr: int) -> Any:
        """(batch, chunks) live probabilities of whole recordings, from a fresh state."""
        self.reset_states()
        return to_result(np.stack([self.live_probabilities(row, sr) for row in _rows(x)]))

    def live_probabilities(self, samples: NDArray[Any], rate: int) -> NDArray[np.float32]:
        """What a call on each 32 ms in turn would give. It uses no state."""
        scorer = live_scorer(self.model, rate, samples, self._margin)
        steps = np.append(np.float32(0), scorer.push(samples))
        ends = _chunk_ends(len(samples), scorer.sample_rate)
        return steps.take(ends // self.model.step_samples, mode="clip")

    def settled_probabilities(
        self, samples: NDArray[Any], rate: int, progress: Callable[[float], object] | None = None
    ) -> NDArray[np.float32]:
        """The settled probability at the end of each 32 ms. Threads may share it."""
        scorer = Scorer(self.model, sample_rate=rate, channels=1)
        ends = _chunk_ends(len(samples), scorer.sample_rate)
        stops = np.minimum(ends * scorer.sample_rate // SAMPLE_RATE, len(samples))
        parts, start = [np.zeros(1, np.float32)], 0
        for first in range(0, len(stops), _CHUNKS_AT_ONCE):
            some = stops[first : first + _CHUNKS_AT_ONCE]
            parts.append(scorer.push_settled(samples[start : some[-1]]))
            start = some[-1]
            if progress:
                for stop in some.tolist():
                    progress(stop / len(samples) * 100)
        steps = np.concatenate([*parts, scorer.flush_settled()])
        return steps.take(-(-ends // self.model.step_samples), mode="clip")

    def eval(self) -> Self:
        """There is no training mode, so this changes nothing."""
        return self

    def to(self, *_: object, **__: object) -> Self:
        """The engine runs on the processor, and takes tensors from any device."""
        return self


class SileroVADSequence:
    """What ``load_silero_vad(sequence=True)`` gives: whole recordings only, and NumPy results."""

    def __init__(self, model: ModelChoice = None, sampling_rate: int = 16000) -> None:
        self._model = SileroModel(model, ignore_below_db=None)
        self.settled_probabilities = self._model.settled_probabilities
        self.sampling_rate = checked_rate(sampling_rate)

    def audio_forward(
        self, audio: Any, sampling_rate: int | None = None, max_frames: int | None = None
    ) -> NDArray[np.float32]:
        """(chunks,) live probabilities. The rate defaults to the one given at loading."""
        rate = sampling_rate or self.sampling_rate
        return self._model.live_probabilities(one_channel(audio), rate)


def load_silero_vad(
    onnx: bool = False,
    opset_version: int = 16,
    sequence: bool = False,
    sampling_rate: int = 16000,
    max_frames: int = 512,
    *,
    ignore_below_db: float | None = IGNORE_BELOW_DB,
) -> Any:
    """Our default model. ``onnx``, ``opset_version`` and ``max_frames`` only set up Silero's
    runtime, and change no result there or here."""
    if sequence:
        return SileroVADSequence(sampling_rate=sampling_rate)
    return SileroModel(ignore_below_db=ignore_below_db)
