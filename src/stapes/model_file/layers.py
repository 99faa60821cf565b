"""What an integer model is: a frontend setting and a table of layers.

Tensor 0 holds the features, and tensor ``i + 1`` is the output of layer ``i``. Every tensor is
int8. A layer reads the tensor before it, and computes for each output channel::

    total = bias + sum(weight * (input - input zero point))       # skip inputs included
    high  = (total * multiplier + 128) >> 8                       # ties round up
    code  = clamp(round(high / 2**shift) + zero_point, -128, 127) # ties round away from zero

This is TFLite's double rounding for the real factor ``multiplier / 2**(8 + shift)``. An eight-bit
multiplier keeps the product within 32 bits. A ReLU is a zero point of -128. The last layer has
a channel for the live logit of speech, then for the settled one and the second look if the model
has those.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError

SAMPLE_RATE = 16_000
FEATURE_SCALE = 1 / 32
"""Real value of one feature code. The zero point is 0."""
LOGIT_SCALE = 1 / 16
"""Real value of one output code. The zero point is 0."""
STREAMING_CUES = 18
"""Features that follow the mel bands in the streaming and frugal frontends."""
FORMAT_VERSION = 3
"""The newest format of model files."""
EVIDENCE_ONE = 1000
"""Files and the engine hold evidence in units of one over this."""
MAX_EVIDENCE = 60

FrontendName = Literal["streaming", "window", "frugal"]
FRONTENDS: tuple[FrontendName, ...] = get_args(FrontendName)
"""In the order of their numbers in a model file."""
Family = Literal["streaming", "window"]
LayerKind = Literal["pointwise", "depthwise", "mean"]


def check_kind(kind: str) -> None:
    """Raises `StapesError` unless `kind` is a `LayerKind`."""
    if kind not in get_args(LayerKind):
        raise StapesError(f"'{kind}' is no kind of layer ({', '.join(get_args(LayerKind))})")


@dataclass(frozen=True)
class Frontend:
    """How samples become features. ``name`` is the identity: what a name computes never changes.

    >>> Frontend("frugal", 18, 512, 512).features
    36
    """

    name: FrontendName = "streaming"
    bands: int = 32
    step_samples: int = 256
    context_samples: int = 512

    def __post_init__(self) -> None:
        if self.name not in FRONTENDS:
            raise StapesError(f"'{self.name}' is no frontend ({', '.join(FRONTENDS)})")

    @property
    def family(self) -> Family:
        """Whether a step gives one new frame ("streaming") or a whole window of them."""
        return "window" if self.name == "window" else "streaming"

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
    look only back in a causal model, are centred in any other, and pad with real zeros.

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

    def __post_init__(self) -> None:
        check_kind(self.kind)


def real_factor(multiplier: NDArray[np.uint8], shift: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Output codes for each unit of a layer's total."""
    return np.ldexp(multiplier.astype(np.float64), -8 - shift.astype(np.int32))


@dataclass(frozen=True, eq=False, init=False)
class IntegerModel:
    """The contents of a model file."""

    frontend: Frontend
    layers: tuple[Layer, ...]
    parameters: int
    """Of the float network that it came from."""
    settled_steps: int
    """How many steps late the second output is. At 0 there is one output, which serves as both."""
    causal: bool
    """Whether the network remembers earlier steps. By default it does where a step is one frame."""
    format_version: int
    """It is written in this format, or in the first later one that can hold it."""
    second_look_steps: int
    """How many steps late the third output is: more than ``settled_steps``, or 0 for none."""
    second_look_weight: int
    """How many times the second look's evidence counts."""
    min_evidence: float
    """The segmenter's default with this model. A file holds it to the nearest thousandth."""

    def __init__(
        self,
        frontend: Frontend,
        layers: tuple[Layer, ...],
        parameters: int,
        settled_steps: int = 0,
        causal: bool | None = None,
        format_version: int = 2,
        *,
        second_look_steps: int = 0,
        second_look_weight: int = 1,
        min_evidence: float = 0.0,
    ) -> None:
        vars(self).update(
            frontend=frontend,
            layers=layers,
            parameters=parameters,
            settled_steps=settled_steps,
            causal=frontend.frames == 1 if causal is None else causal,
            format_version=format_version,
            second_look_steps=second_look_steps,
            second_look_weight=second_look_weight,
            min_evidence=min_evidence,
        )

    @property
    def outputs(self) -> int:
        """Channels of the last layer: the live logit, then any settled one and second look."""
        return 1 + bool(self.settled_steps) + bool(self.second_look_steps)
