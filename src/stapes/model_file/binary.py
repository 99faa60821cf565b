"""Model files: an `IntegerModel` to bytes and back. README.md, beside this file, gives the layout.

Path("mine.stapes").write_bytes(encode(model))
"""

import struct
import zlib
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.model_file.layers import (
    EVIDENCE_ONE,
    FORMAT_VERSION,
    FRONTENDS,
    MAX_EVIDENCE,
    Frontend,
    IntegerModel,
    Layer,
    LayerKind,
)

MAGIC = b"STPS"
MAX_BYTES = 4 << 20
MAX_LAYERS = 128
MAX_CHANNELS = 1024
MAX_TAPS = 255
MAX_REACH = 4095
"""Steps or frames from a depthwise layer's oldest tap to its newest."""
MAX_SHIFT = 30
MAX_SETTLED_STEPS = 16
MAX_SECOND_LOOK_STEPS = 32

_HEADER = struct.Struct("<4sHHII4H")
_FACTS = struct.Struct("<HBB")
"""What format 2 adds to the header: features, causal and settled steps."""
_LOOKS = struct.Struct("<BBH")
"""What format 3 adds: the second look's steps and weight, and the default of `min_evidence`."""
_NO_LOOKS = 0, 1, 0
_ROW = struct.Struct("<HHBBBb")
_POINTWISE, _ADD_SKIP, _DENSE_SKIP, _DEPTHWISE, _MEAN = range(5)
_KINDS: tuple[LayerKind, ...] = ("pointwise", "pointwise", "pointwise", "depthwise", "mean")


def encode(model: IntegerModel) -> bytes:
    """The model's file. Raises `StapesError` for a model that the engine cannot run exactly."""
    _check(model)
    front = model.frontend
    version = max(model.format_version, _oldest_format(model))
    data = _FACTS.pack(front.features, model.causal, model.settled_steps) if version > 1 else b""
    data += _LOOKS.pack(*_looks(model)) if version > 2 else b""
    rows = b""
    for index, layer in enumerate(model.layers):
        bias = layer.bias - _zero_point_total(model.frontend, model.layers[:index], layer)
        kind, argument, weights, added = _MEAN, 0, b"", b""
        if layer.kind == "depthwise":
            kind, argument = _DEPTHWISE, layer.weights.shape[1]
            weights = _padded(layer.weights).T.tobytes()
        elif layer.kind == "pointwise":
            kind, weights = _POINTWISE, _grouped(layer.weights)
        if layer.skip is not None and layer.skip_weights is not None:
            argument = layer.skip
            if layer.skip_weights.ndim == 1:
                kind, added = _ADD_SKIP, _padded(layer.skip_weights).tobytes()
            else:
                kind, weights = _DENSE_SKIP, weights + _grouped(layer.skip_weights)
        data += _padded(bias, "<i4").tobytes()
        data += _packed(weights) if layer.bits == 4 else weights
        data += added + _padded(layer.multiplier, "u1").tobytes()
        # A product has 24 bits left by then, so every longer shift gives 0 too.
        data += _padded(np.minimum(layer.shift, MAX_SHIFT), "u1").tobytes()
        rows += _ROW.pack(len(bias), layer.dilation, kind, layer.bits, argument, layer.zero_point)

    size = _HEADER.size + len(data) + len(rows) + 4
    if size > MAX_BYTES:
        raise StapesError(f"the model needs {size} bytes, and the limit is {MAX_BYTES}")
    settings = FRONTENDS.index(front.name), front.bands, front.step_samples, front.context_samples
    header = MAGIC, version, len(model.layers), size, model.parameters
    body = _HEADER.pack(*header, *settings) + data + rows
    return body + struct.pack("<I", zlib.crc32(body))


def decode(data: bytes) -> IntegerModel:
    """The model in a file. Raises `StapesError`, saying what is wrong with the file."""
    if not MAGIC.startswith(data[:4]):
        raise StapesError("this is not a Stapes model file")
    if len(data) < _HEADER.size + 4:
        raise StapesError("the model file is cut short")
    _, version, count, size, parameters, identity, *settings = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise StapesError(f"the model file has format {version}, which needs a newer Stapes")
    if len(data) < size:
        raise StapesError("the model file is cut short")
    if len(data) > min(size, MAX_BYTES):
        raise StapesError("the model file is too large")
    if zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], "little"):
        raise StapesError("the model file is corrupt")
    if identity >= len(FRONTENDS) and version > 1:
        raise StapesError(f"the model file has frontend {identity}, which needs a newer Stapes")
    try:
        frontend = Frontend(FRONTENDS[identity], *settings)
        start, features, causal, settled_steps = _HEADER.size, frontend.features, None, 0
        if version > 1:
            features, flag, settled_steps = _FACTS.unpack_from(data, start)
            start, causal = start + _FACTS.size, bool(flag)
        second_look_steps, weight, evidence = _NO_LOOKS
        if version > 2:
            second_look_steps, weight, evidence = _LOOKS.unpack_from(data, start)
            start += _LOOKS.size
        if features != frontend.features:
            raise ValueError(
                f"it was made for {features} features, and its frontend gives {frontend.features}"
            )
        table = size - 4 - count * _ROW.size
        reader = _Reader(data[start:table])
        layers: tuple[Layer, ...] = ()
        for row in _ROW.iter_unpack(data[table:-4]):
            layers += (_read_layer(reader, row, frontend, layers),)
        model = IntegerModel(
            frontend,
            layers,
            parameters,
            settled_steps,
            causal,
            version,
            second_look_steps=second_look_steps,
            second_look_weight=weight,
            min_evidence=evidence / EVIDENCE_ONE,
        )
        if encode(model) != data:
            raise ValueError("it has bytes that no model accounts for")
    except (ValueError, IndexError, struct.error) as error:
        raise StapesError(f"the model file is malformed: {error}") from error
    return model


def _looks(model: IntegerModel) -> tuple[int, int, int]:
    evidence = round(model.min_evidence * EVIDENCE_ONE)
    return model.second_look_steps, model.second_look_weight, evidence


def _oldest_format(model: IntegerModel) -> int:
    if _looks(model) != _NO_LOOKS:
        return 3
    implied = model.frontend.name == ("streaming" if model.causal else "window")
    return 1 if implied and not model.settled_steps else 2


def _padded(values: NDArray[Any], dtype: str = "i1") -> NDArray[Any]:
    """Zeros added to the first axis, up to a multiple of four."""
    widths = [(0, -len(values) % 4)] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths).astype(dtype)


def _grouped(matrix: NDArray[np.int8]) -> bytes:
    """(outputs, inputs) in the order [group of inputs][output][four inputs]."""
    padded = _padded(_padded(matrix.T).T)
    return padded.reshape(len(padded), -1, 4).transpose(1, 0, 2).tobytes()


def _packed(weights: bytes) -> bytes:
    nibbles = np.frombuffer(weights, np.uint8) & 15
    return _padded(nibbles[0::2] | nibbles[1::2] << 4, "u1").tobytes()


def _tensor(frontend: Frontend, earlier: tuple[Layer, ...], index: int) -> tuple[int, int, int]:
    """A tensor's channels, zero point and frames."""
    if index == 0:
        return frontend.features, 0, frontend.frames
    pooled = any(layer.kind == "mean" for layer in earlier[:index])
    producer = earlier[index - 1]
    return len(producer.bias), producer.zero_point, 1 if pooled else frontend.frames


def _terms(
    frontend: Frontend, earlier: tuple[Layer, ...], layer: Layer
) -> list[tuple[NDArray[np.int64], int]]:
    """Each input's weights as (outputs, terms), with its zero point."""
    channels, zero_point, frames = _tensor(frontend, earlier, len(earlier))
    weights = np.ones((channels, frames)) if layer.kind == "mean" else layer.weights
    terms = [(weights.astype(np.int64), zero_point)]
    if layer.skip is not None and layer.skip_weights is not None:
        skipped = layer.skip_weights.astype(np.int64).reshape(len(layer.bias), -1)
        terms.append((skipped, _tensor(frontend, earlier, layer.skip)[1]))
    return terms


def _zero_point_total(
    frontend: Frontend, earlier: tuple[Layer, ...], layer: Layer
) -> NDArray[np.int64]:
    """What a file folds into the bias, so that kernels can multiply raw codes."""
    totals = [weights.sum(axis=1) * zero for weights, zero in _terms(frontend, earlier, layer)]
    return np.asarray(np.sum(totals, axis=0), np.int64)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def take(self, count: int, dtype: str = "i1") -> NDArray[Any]:
        """The next `count` values, passing over their padding."""
        values = np.frombuffer(self._rest, dtype, count + -count % 4)
        self._rest = self._rest[values.nbytes :]
        return values[:count].copy()

    def weights(self, count: int, bits: int) -> NDArray[np.int8]:
        if bits == 8:
            return self.take(count)
        pairs = self.take(count // 2)
        return np.asarray(np.stack([pairs << 4, pairs], axis=1).ravel() >> 4, np.int8)


def _read_layer(
    reader: _Reader, row: tuple[int, ...], frontend: Frontend, earlier: tuple[Layer, ...]
) -> Layer:
    outputs, dilation, kind, stored_bits, argument, zero_point = row
    if kind >= len(_KINDS):
        raise ValueError(f"layer {len(earlier)} is of the unknown kind {kind}")
    bits: Literal[4, 8] = 4 if stored_bits == 4 else 8
    width = outputs + -outputs % 4
    bias = reader.take(outputs, "<i4")
    skip = argument if kind in (_ADD_SKIP, _DENSE_SKIP) else None
    skip_weights = None
    if kind in (_DEPTHWISE, _MEAN):
        weights = reader.weights(argument * width, bits).reshape(argument, width).T[:outputs]
    else:
        inputs = _tensor(frontend, earlier, len(earlier))[0]
        skipped = _tensor(frontend, earlier, argument)[0] if kind == _DENSE_SKIP else 0
        first = inputs + -inputs % 4
        flat = reader.weights((first + skipped + -skipped % 4) * width, bits)
        matrix = flat.reshape(-1, width, 4).transpose(1, 0, 2).reshape(width, -1)[:outputs]
        weights = matrix[:, :inputs]
        if kind == _DENSE_SKIP:
            skip_weights = matrix[:, first : first + skipped].copy()
        elif kind == _ADD_SKIP:
            skip_weights = reader.take(outputs)
    multiplier, shift = reader.take(outputs, "u1"), reader.take(outputs, "u1")
    layer = Layer(
        kind=_KINDS[kind],
        weights=weights.copy(),
        bias=bias,
        multiplier=multiplier,
        shift=shift,
        zero_point=zero_point,
        dilation=dilation,
        skip=skip,
        skip_weights=skip_weights,
        bits=bits,
    )
    bias += _zero_point_total(frontend, earlier, layer).astype(np.int32)
    return layer


def _check(model: IntegerModel) -> None:
    front, layers = model.frontend, model.layers
    if front.family == "streaming":
        step = 512 if front.name == "frugal" else 256
        runs = 4 <= front.bands <= 40 and (front.step_samples, front.context_samples) == (step, 512)
    else:
        runs = front.bands == 64 and 160 <= front.step_samples <= 16_000
        runs = runs and front.context_samples in range(640, 16_001, 160)
    if not runs:
        raise StapesError(f"the engine has no such frontend: {front}")
    if model.causal and front.frames > 1:
        raise StapesError("a causal network takes one frame at each step")
    most = MAX_SETTLED_STEPS if model.causal else 0
    if not 0 <= model.settled_steps <= most:
        raise StapesError(
            f"this model may settle 0 to {most} steps late, not {model.settled_steps}"
        )
    _check_looks(model)
    if not 1 <= len(layers) <= MAX_LAYERS:
        raise StapesError(f"a model has 1 to {MAX_LAYERS} layers, not {len(layers)}")
    for index, layer in enumerate(layers):
        if fault := _shape_fault(front, layers[:index], layer) or _range_fault(
            front, layers[:index], layer
        ):
            raise StapesError(f"layer {index} ({layer.kind}) {fault}")
    channels, _, frames = _tensor(front, layers, len(layers))
    if (channels, frames, layers[-1].zero_point) != (model.outputs, 1, 0):
        logits = ("one logit", "a live and a settled logit", "three logits")[model.outputs - 1]
        raise StapesError(f"the last layer must give {logits}, with a zero point of 0")


def _check_looks(model: IntegerModel) -> None:
    late = model.second_look_steps
    if late and not 0 < model.settled_steps < late <= MAX_SECOND_LOOK_STEPS:
        raise StapesError(
            f"a second look comes after a settled output, and at most {MAX_SECOND_LOOK_STEPS} "
            f"steps late, not {late}"
        )
    if not 1 <= model.second_look_weight <= 255:
        raise StapesError(f"second_look_weight is 1 to 255, not {model.second_look_weight}")
    if not 0 <= model.min_evidence <= MAX_EVIDENCE:
        raise StapesError(f"min_evidence is 0 to {MAX_EVIDENCE}, not {model.min_evidence}")


def _shape_fault(frontend: Frontend, earlier: tuple[Layer, ...], layer: Layer) -> str | None:
    inputs, _, frames = _tensor(frontend, earlier, len(earlier))
    outputs, taps = len(layer.bias), layer.weights.shape[-1]
    shape = {"pointwise": (outputs, inputs), "depthwise": (inputs, taps), "mean": (inputs, 0)}
    if not 1 <= outputs <= MAX_CHANNELS:
        return f"has {outputs} channels, and the limit is {MAX_CHANNELS}"
    if layer.weights.shape != shape[layer.kind]:
        return f"has weights of shape {layer.weights.shape}, not {shape[layer.kind]}"
    if {layer.bias.shape, layer.multiplier.shape, layer.shift.shape} != {(len(layer.weights),)}:
        return "needs one bias, multiplier and shift for each channel"
    if layer.kind == "mean" and frontend.family == "streaming":
        return "needs a window model"
    if not 1 <= layer.dilation <= MAX_REACH:
        return f"has a dilation outside 1 to {MAX_REACH}"
    if layer.kind == "depthwise" and not (
        1 <= taps <= MAX_TAPS and (taps - 1) * layer.dilation <= MAX_REACH
    ):
        return f"must have 1 to {MAX_TAPS} taps that reach at most {MAX_REACH} frames"
    if layer.skip is None and layer.skip_weights is None:
        return None
    if layer.kind != "pointwise" or layer.skip is None or layer.skip_weights is None:
        return "can have a skip only if it is pointwise and has weights for it"
    if not 0 <= layer.skip <= len(earlier):
        return f"skips from tensor {layer.skip}, which is not an earlier one"
    skipped, _, skipped_frames = _tensor(frontend, earlier, layer.skip)
    fits = [(outputs, skipped)] + [(outputs,)] * (skipped == outputs)
    if skipped_frames != frames or layer.skip_weights.shape not in fits:
        return f"has a skip that does not fit tensor {layer.skip}"
    return None


def _range_fault(frontend: Frontend, earlier: tuple[Layer, ...], layer: Layer) -> str | None:
    if not -128 <= layer.zero_point <= 127:
        return "has a zero point outside int8"
    lowest, highest = (-8, 7) if layer.bits == 4 else (-127, 127)
    for weights in (layer.weights, layer.skip_weights):
        if weights is not None and weights.size:
            low, high = (lowest, highest) if weights.ndim == 2 else (-127, 127)
            if weights.min() < low or weights.max() > high:
                return f"has weights outside {low} to {high}"
    least = most = layer.bias.astype(np.int64)
    for terms, zero_point in _terms(frontend, earlier, layer):
        ends = terms * (-128 - zero_point), terms * (127 - zero_point)
        least = least + np.minimum(*ends).sum(axis=1)
        most = most + np.maximum(*ends).sum(axis=1)
    if (np.maximum(-least, most) * layer.multiplier + 128).max() >= 2**31:
        return "can overflow 32 bits: its bias or weights are too large for its multiplier"
    return None
