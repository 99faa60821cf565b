"""The engine's settings, in seconds and probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.layers import EVIDENCE_ONE, MAX_EVIDENCE, SAMPLE_RATE

PROBABILITY_ONE = 1 << 16
"""The engine's probabilities are uint16, in units of one over this."""
LONGEST_SETTING_SECONDS = 36_000


class PackedSettings(NamedTuple):
    """The fields of the engine's ``stapes_settings``, in its units."""

    start_threshold: int
    end_threshold: int
    min_speech_samples: int
    min_silence_samples: int
    pad_start_samples: int
    pad_end_samples: int
    max_segment_samples: int
    min_evidence: int
    ignore_below_db: int
    sleep: int


_DEFAULTS = PackedSettings(*_engine.default_settings())
_AUTO = _DEFAULTS.min_evidence
PAD_START_SECONDS = _DEFAULTS.pad_start_samples / SAMPLE_RATE
PAD_END_SECONDS = _DEFAULTS.pad_end_samples / SAMPLE_RATE


def to_samples(seconds: float, sample_rate: int = SAMPLE_RATE) -> int:
    """The nearest sample."""
    return round(seconds * sample_rate)


def check_range(name: str, value: Any, highest: float = LONGEST_SETTING_SECONDS) -> None:
    """Refuse a setting that is not a number from 0 to ``highest``."""
    if not (isinstance(value, Real) and 0 <= float(value) <= highest):
        raise StapesError(f"{name} must be a number from 0 to {highest}, not {value!r}")


def whole_db(ignore_below_db: Any) -> int:
    """That setting as the engine takes it, where 0 is off."""
    if ignore_below_db is None:
        return 0
    most = _engine.MAX_IGNORE_BELOW_DB
    if not (isinstance(ignore_below_db, Real) and 1 <= float(ignore_below_db) <= most):
        raise StapesError(
            f"ignore_below_db must be a number from 1 to {most}, or None to ignore nothing, "
            f"not {ignore_below_db!r}"
        )
    return int(float(ignore_below_db) + 0.5)


def check_sleep(sleep: Any) -> None:
    """Refuse anything but a truth value."""
    if sleep not in (False, True):
        raise StapesError(f"sleep must be True or False, not {sleep!r}")


def _threshold_code(probability: float) -> int:
    return min(int(probability * PROBABILITY_ONE + 0.5), PROBABILITY_ONE - 1)


@dataclass(frozen=True, kw_only=True)
class SegmenterSettings:
    """How audio's probabilities become segments. The defaults are the C engine's."""

    start_threshold: float = _DEFAULTS.start_threshold / PROBABILITY_ONE
    """Speech starts at a probability of at least this."""
    end_threshold: float | None = None
    """It pauses below this. None is 0.15 below the start threshold, but at least half of it."""
    min_speech_seconds: float = _DEFAULTS.min_speech_samples / SAMPLE_RATE
    """A segment with less speech in all is dropped."""
    min_silence_seconds: float = _DEFAULTS.min_silence_samples / SAMPLE_RATE
    """Shorter pauses end no segment."""
    pad_seconds: float | None = None
    """Sets whichever of the next two is None."""
    pad_start_seconds: float | None = None
    """Added before a segment, where there is room. By default ``PAD_START_SECONDS``."""
    pad_end_seconds: float | None = None
    """Added after it. By default ``PAD_END_SECONDS``."""
    max_segment_seconds: float | None = None
    """Longer segments are split at the least speech-like point. None is no limit."""
    min_evidence: float | None = None
    """A segment is dropped if its logit's height above the start threshold's, summed over its
    seconds, is less than this. None is the model's own default."""
    ignore_below_db: float | None = None
    """Talk this far below the main talker's is no speech. It acts on the probabilities."""
    sleep: bool = False
    """Skip the network while the sound stays at the room's floor. That too acts on them."""

    def __post_init__(self) -> None:
        check_range("start_threshold", self.start_threshold, 1)
        check_range("min_speech_seconds", self.min_speech_seconds)
        check_range("min_silence_seconds", self.min_silence_seconds)
        whole_db(self.ignore_below_db)
        check_sleep(self.sleep)
        highest = {"end_threshold": self.start_threshold, "min_evidence": MAX_EVIDENCE}
        for name, value in vars(self).items():
            if value is not None and name != "sleep":
                check_range(name, value, highest.get(name, LONGEST_SETTING_SECONDS))

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some settings changed. A new ``pad_seconds`` replaces both pads."""
        if not settings:
            return self
        if unknown := settings.keys() - vars(self).keys():
            raise UnknownSettingError(
                f"there is no setting {min(unknown)!r}; the settings are {', '.join(vars(self))}"
            )
        if settings.get("pad_seconds") is not None:
            settings = {"pad_start_seconds": None, "pad_end_seconds": None, **settings}
        return replace(self, **settings)

    def packed(self, step_samples: int) -> PackedSettings:
        """For the engine, with steps of this length."""
        start = _threshold_code(self.start_threshold)
        end = max(start - _DEFAULTS.start_threshold + _DEFAULTS.end_threshold, (start + 1) // 2)
        if self.end_threshold is not None:
            end = min(_threshold_code(self.end_threshold), _AUTO - 1)
        speech = to_samples(self.min_speech_seconds)
        before = self._pad(self.pad_start_seconds, PAD_START_SECONDS)
        longest = 0
        if self.max_segment_seconds is not None:
            longest = to_samples(self.max_segment_seconds)
            least = speech + before + 2 * step_samples
            if longest < least:
                raise StapesError(
                    f"max_segment_seconds must be at least {least / SAMPLE_RATE:g} with this "
                    f"model, padding and minimum speech, not {self.max_segment_seconds:g}"
                )
        return PackedSettings(
            start,
            end,
            speech,
            to_samples(self.min_silence_seconds),
            before,
            self._pad(self.pad_end_seconds, PAD_END_SECONDS),
            longest,
            _AUTO if self.min_evidence is None else int(self.min_evidence * EVIDENCE_ONE + 0.5),
            whole_db(self.ignore_below_db),
            int(self.sleep),
        )

    def _pad(self, own: float | None, default: float) -> int:
        shared = default if self.pad_seconds is None else self.pad_seconds
        return to_samples(shared if own is None else own)


class UnknownSettingError(StapesError, TypeError):
    """It is a ``TypeError`` too, as any unknown keyword argument is."""


DEFAULT_SETTINGS = SegmenterSettings()
