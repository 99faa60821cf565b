"""LiveKit's options for a detector, checked."""

import math
from dataclasses import dataclass
from numbers import Real

from stapes.compat.turns import Rules
from stapes.errors import StapesError


@dataclass(frozen=True)
class Options:
    """Durations are in seconds."""

    min_speech_duration: float
    min_silence_duration: float
    prefix_padding_duration: float
    max_buffered_speech: float
    activation_threshold: float
    deactivation_threshold: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            highest, wanted = (1, "from 0 to 1") if "threshold" in name else (math.inf, "0 or more")
            if not (isinstance(value, Real) and 0 <= float(value) <= highest):
                raise StapesError(f"{name} must be {wanted}, not {value!r}")
        if not self.deactivation_threshold:
            raise StapesError("deactivation_threshold must be above 0, or speech would never end")

    @property
    def rules(self) -> Rules:
        return Rules(
            self.activation_threshold,
            self.deactivation_threshold,
            self.min_speech_duration,
            self.min_silence_duration,
        )
