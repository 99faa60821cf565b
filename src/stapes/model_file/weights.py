"""Float weights: the ``NAME.safetensors`` file that lies beside a model file.

    model = load_weights(Path("tiny.safetensors"))
    for layer in model.folded():
        print(layer.kind, layer.weights.shape)

The table of layers mirrors ``layers.py``: tensor 0 holds the features, and tensor ``i + 1``
is the output of layer ``i``. Reading needs NumPy and safetensors, but not torch.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.model_file.layers import Frontend, LayerKind, check_kind

FORMAT_VERSION = 3
NORM_EPSILON = 1e-5
_EVIDENCE_KEYS = ("second_look_steps", "second_look_weight", "min_evidence")
"""What format 3 adds."""

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class LayerSpec:
    """One layer: a convolution, batch norm, the skip input added, then ReLU.

    Its entries in the state are ``layers.I.conv.*`` and ``layers.I.norm.*``, named and shaped as
    torch's ``Conv1d`` and ``BatchNorm1d``. A ``projected`` skip first passes through
    ``layers.I.skip_conv`` and ``layers.I.skip_norm``. Where the model has ``settled_steps``, the
    last layer holds the live logit, the settled one and any second look. In any other model, a last
    layer of two channels scores (other, speech), and their difference is the logit.
    """

    kind: LayerKind
    channels: int
    taps: int = 1
    dilation: int = 1
    causal: bool = False
    bias: bool = False
    norm: bool = False
    relu: bool = False
    skip: int | None = None
    projected: bool = False

    def __post_init__(self) -> None:
        check_kind(self.kind)


@dataclass(frozen=True, eq=False)
class FloatLayer:
    """A layer with batch norm folded in. Arrays are shaped as in ``layers.Layer``."""

    kind: LayerKind
    weights: Floats
    bias: Floats
    relu: bool = False
    dilation: int = 1
    causal: bool = False
    skip: int | None = None
    skip_weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class FloatModel:
    """A float network. Its input is real features: the engine's codes times ``FEATURE_SCALE``."""

    frontend: Frontend
    layers: tuple[LayerSpec, ...]
    state: Mapping[str, Floats]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    settled_steps: int = 0
    """How many steps late the second output is. At 0 there is one output, which serves as both."""
    second_look_steps: int = 0
    """How many steps late the third output is, or 0 for none."""
    second_look_weight: int = 1
    min_evidence: float = 0.0
    """These two are the segmenter's, and pass to the integer model."""

    @property
    def causal(self) -> bool:
        """Whether the network remembers earlier steps, and looks at no later frame."""
        centred = any(spec.kind == "depthwise" and not spec.causal for spec in self.layers)
        return self.frontend.frames == 1 and not centred

    @property
    def parameters(self) -> int:
        """Every trainable value, batch norm included."""
        return count_parameters(self.frontend, self.layers)

    def folded(self) -> tuple[FloatLayer, ...]:
        """The same function without batch norm, ending in logits. A mean layer averages."""
        return tuple(self._fold(index, spec) for index, spec in enumerate(self.layers))

    def _fold(self, index: int, spec: LayerSpec) -> FloatLayer:
        if spec.kind == "mean":
            empty = np.zeros((spec.channels, 0), np.float32)
            return FloatLayer("mean", empty, np.zeros(spec.channels, np.float32))
        weights, bias = self._affine(f"layers.{index}.", spec.norm)
        skip_weights = None
        if spec.projected:
            skip_weights, skip_bias = self._affine(f"layers.{index}.skip_", norm=True)
            bias = bias + skip_bias
        elif spec.skip is not None:
            skip_weights = np.ones(spec.channels, np.float32)
        if index == len(self.layers) - 1 and spec.channels == 2 and not self.settled_steps:
            weights, bias = weights[1:] - weights[:1], bias[1:] - bias[:1]
        return FloatLayer(
            spec.kind, weights, bias, spec.relu, spec.dilation, spec.causal, spec.skip, skip_weights
        )

    def _affine(self, prefix: str, norm: bool) -> tuple[Floats, Floats]:
        kernel = self.state[f"{prefix}conv.weight"]
        weights = kernel.reshape(len(kernel), -1)
        bias = self.state.get(f"{prefix}conv.bias", np.zeros(len(kernel), np.float32))
        if not norm:
            return weights, bias
        gamma, beta, mean, variance = (
            self.state[f"{prefix}norm.{name}"]
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / np.sqrt(variance + np.float32(NORM_EPSILON))
        return weights * gain[:, None], (bias - mean) * gain + beta


def state_shapes(frontend: Frontend, layers: Sequence[LayerSpec]) -> dict[str, tuple[int, ...]]:
    """The name and shape of every array that a table of layers needs."""
    widths = [frontend.features, *(spec.channels for spec in layers)]
    shapes: dict[str, tuple[int, ...]] = {}
    for index, spec in enumerate(layers):
        prefix, norms = f"layers.{index}.", ["norm"] * spec.norm + ["skip_norm"] * spec.projected
        if spec.kind != "mean":
            inputs = widths[index] if spec.kind == "pointwise" else 1
            shapes[f"{prefix}conv.weight"] = (spec.channels, inputs, spec.taps)
        if spec.bias:
            shapes[f"{prefix}conv.bias"] = (spec.channels,)
        if spec.projected and spec.skip is not None:
            shapes[f"{prefix}skip_conv.weight"] = (spec.channels, widths[spec.skip], 1)
        for norm in norms:
            for name in ("weight", "bias", "running_mean", "running_var"):
                shapes[f"{prefix}{norm}.{name}"] = (spec.channels,)
    return shapes


def count_parameters(frontend: Frontend, layers: Sequence[LayerSpec]) -> int:
    """Every trainable value of a table of layers, batch norm included."""
    shapes = state_shapes(frontend, layers)
    return sum(int(np.prod(shape)) for name, shape in shapes.items() if "running" not in name)


def encode_weights(model: FloatModel) -> bytes:
    """The contents of a weights file, in the oldest format that can hold the model."""
    description: dict[str, Any] = {
        "version": 1,
        "frontend": asdict(model.frontend),
        "layers": [asdict(spec) for spec in model.layers],
        "metadata": dict(model.metadata),
    }
    if model.second_look_steps or model.min_evidence:
        description.update(version=3, settled_steps=model.settled_steps)
        description |= {key: getattr(model, key) for key in _EVIDENCE_KEYS}
    elif model.settled_steps or model.frontend.name == "frugal":
        description.update(version=2, settled_steps=model.settled_steps)
    else:
        sizes = description["frontend"]
        description["frontend"] = {"family": sizes.pop("name"), **sizes}
    state = {name: np.ascontiguousarray(array) for name, array in model.state.items()}
    return safetensors.numpy.save(state, metadata={"stapes": json.dumps(description)})


def load_weights(path: Path) -> FloatModel:
    """Read a weights file. Anything else raises :class:`StapesError`."""
    if not path.is_file():
        raise StapesError(f"{path}: no such float weights file")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = json.loads((file.metadata() or {})["stapes"])
            state = {name: file.get_tensor(name) for name in list(file.keys())}
        if description["version"] > FORMAT_VERSION:
            raise StapesError(
                f"weights format {description['version']} is newer than this release"
                f" reads ({FORMAT_VERSION}); upgrade stapes"
            )
        if description["version"] == 1:
            description["frontend"]["name"] = description["frontend"].pop("family")
            description["settled_steps"] = 0
        frontend = Frontend(**description["frontend"])
        layers = tuple(LayerSpec(**spec) for spec in description["layers"])
        keys = ("metadata", "settled_steps", *_EVIDENCE_KEYS * (description["version"] > 2))
        model = FloatModel(frontend, layers, state, **{key: description[key] for key in keys})
        expected = state_shapes(frontend, layers)
    except (safetensors.SafetensorError, json.JSONDecodeError, LookupError, TypeError) as error:
        raise StapesError(f"{path}: not a Stapes float weights file ({error})") from error
    except StapesError as error:
        raise StapesError(f"{path}: {error}") from None
    if {name: array.shape for name, array in state.items()} != expected:
        raise StapesError(f"{path}: the arrays do not match the table of layers")
    return model
