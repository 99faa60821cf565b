"""What an integer model is: a frontend setting and a table of layers.

Tensor 0 holds the features, and tensor ``i + 1`` is the output of layer ``i``. Every tensor is
int8. A layer reads the tensor before it, and computes for each output channel::

    total = bias + sum(weight * (input - input zero point))       # skip inputs included
    high  = (total * multiplier + 128) >> 8                       # ties round up
    code  = clamp(round(high / 2**shift) + zero_point, -128, 127) # ties round away from zero

This is TFLite's double rounding for the real factor ``multiplier / 2**(8 + shift)``. An eight-bit
multiplier keeps the product within 32 bits. A ReLU is a zero point of -128. The last layer has
one channel: the logit of speech.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
FEATURE_SCALE = 1 / 32
"""Real value of one feature code. The zero point is 0."""
LOGIT_SCALE = 1 / 16
"""Real value of one output code. The zero point is 0."""
STREAMING_CUES = 18
"""Features that follow the mel bands in the streaming frontend."""

Family = Literal["streaming", "window"]
FAMILIES: tuple[Family, ...] = get_args(Family)
"""In the order of the engine's ``stapes_family``."""
LayerKind = Literal["pointwise", "depthwise", "mean"]


@dataclass(frozen=True)
class Frontend:
    """How samples become features. The defaults are the streaming family's."""

    family: Family = "streaming"
    bands: int = 32
    step_samples: int = 256
    context_samples: int = 512

    @property
    def features(self) -> int:
        """Values in one frame."""
        return self.bands + (STREAMING_CUES if self.family == "streaming" else 0)

    @property
    def frames(self) -> int:
        """Frames that one step hands to the network."""
        return 1 if self.family == "streaming" else self.context_samples // 160 + 1


@dataclass(frozen=True, eq=False)
class Layer:
    """One row of the table.

    ``weights`` is (outputs, inputs) for a pointwise layer, (channels, taps) with the oldest tap
    first for a depthwise one, and (channels, 0) for a mean, which sums its frames. Depthwise layers
    are causal in a streaming model and centred in a window model, and pad with real zeros.

    A pointwise layer may also read the earlier tensor ``skip``. ``skip_weights`` is then
    (outputs, channels of that tensor), or (outputs,) to add each channel to its own output.
    ``bits`` applies to all weights but the latter kind, which always have eight.
    """

    kind: LayerKind
    weights: NDArray[np.int8]
    bias: NDArray[np.int32]
    multiplier: NDArray[np.uint8]
    shift: NDArray[np.uint8]
    zero_point: int = 0
    dilation: int = 1
    skip: int | None = None
    skip_weights: NDArray[np.int8] | None = None
    bits: Literal[4, 8] = 8


def real_factor(multiplier: NDArray[np.uint8], shift: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Output codes for each unit of a layer's total."""
    return np.ldexp(multiplier.astype(np.float64), -8 - shift.astype(np.int32))


@dataclass(frozen=True, eq=False)
class IntegerModel:
    """The contents of a model file. ``parameters`` counts the float network that it came from."""

    frontend: Frontend
    layers: tuple[Layer, ...]
    parameters: int
