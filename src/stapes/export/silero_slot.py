"""The silero-onnx export: a graph with the inputs and outputs of Silero's v5 and v6 files.

A host starts from a state of (2, 1, 128) zeros, and hands each returned state back without looking
at it. Ours is longer, so the graph takes the host's zeros for a fresh state of its own shape.
The first value of a state is 1 once it has started.
"""

from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper

from stapes.export.description import describe
from stapes.export.graph.onnx_operations import OPSET, OnnxOperations, Value, port
from stapes.export.graph.tensors import State
from stapes.export.graph.twin import Twin
from stapes.model import Model
from stapes.model_file import decode
from stapes.model_file.layers import SAMPLE_RATE, IntegerModel

FRAME_SAMPLES = 512
CONTEXT_SAMPLES = 64
"""Of the audio before a frame, which a host sends again. Both figures are halved at 8 kHz."""
_HOST_STATE = (2, 1, 128)


def export_files(model: Model) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    network, ops = decode(model.data), OnnxOperations()
    scorer = _Windows(network) if network.frontend.family == "window" else _Steps(network)
    probability, next_state = _answer(ops, scorer)
    rate = helper.make_tensor_value_info("sr", TensorProto.INT64, [])
    data = ops.serialise(
        [port("input", 1, "samples"), port("state", "planes", "rows", "columns"), rate],
        [(port("output", 1, 1), probability), (port("stateN", *scorer.state_shape), next_state)],
    )
    file = f"{model.name}.silero.onnx"
    details = {
        "step_samples": FRAME_SAMPLES,
        "context_samples": CONTEXT_SAMPLES,
        "file": file,
        "opset": OPSET,
        "inputs": [
            _described("input", (1, CONTEXT_SAMPLES + FRAME_SAMPLES), range=[-1, 1]),
            _described("state", _HOST_STATE, initial=0, fed_from="stateN"),
            _described("sr", (), dtype="int64"),
        ],
        "outputs": [
            _described("output", (1, 1), range=[0, 1]),
            _described("stateN", scorer.state_shape),
        ],
        "weight_type": "float32",
        "weight_bytes": scorer.twin.weight_bytes("float32"),
        "file_bytes": len(data),
    }
    return {file: data, f"{file}.json": describe(model, "silero-onnx", details)}


def _described(name: str, shape: tuple[int, ...], **more: object) -> dict[str, object]:
    return {"name": name, "dtype": "float32", "shape": shape, **more}


class _Steps:
    """Runs all the steps of a frame at once, and gives the newest one's probability."""

    def __init__(self, network: IntegerModel) -> None:
        self.twin = Twin(network, FRAME_SAMPLES // network.frontend.step_samples)
        self.state_shape = (1, *self.twin.state_shape)

    def run(self, ops: OnnxOperations, frame: Value, state: Value, running: bool) -> list[Value]:
        return list(self.twin.run_shaped(ops, frame, state, running))


class _Windows:
    """Gathers frames, scores a window when a step ends, and repeats that until the next does."""

    def __init__(self, network: IntegerModel) -> None:
        self._step, self._context = network.frontend.step_samples, network.frontend.context_samples
        whole_windows = replace(network.frontend, step_samples=self._context)
        self.twin = Twin(replace(network, frontend=whole_windows))
        self._sizes = {"started": 1, "audio": self._context, "pending": 1, "probability": 1}
        self.state_shape = (1, 1, sum(self._sizes.values()))

    def run(self, ops: OnnxOperations, frame: Value, state: Value, running: bool) -> list[Value]:
        parts = State(ops, ops.reshape(state, self.state_shape[-1]), self._sizes, running)
        audio, length = ops.join([parts.read("audio"), frame]), self._context + FRAME_SAMPLES
        gathered = parts.read("pending") + FRAME_SAMPLES
        pending = ops.node("Mod", gathered, ops.constant(self._step), fmod=1)

        def score() -> list[Value]:
            spare = ops.node("Reshape", pending, ops.integers(1))
            end = ops.integers(length) - ops.node("Cast", spare, to=TensorProto.INT64)
            start, axis = end - ops.integers(self._context), ops.integers(1)
            window = ops.reshape(ops.node("Slice", audio, start, end, axis), self._context)
            return [self.twin.run(ops, window, None)[0]]

        stepped = ops.node("Less", pending, gathered)
        [probability] = ops.branch(stepped, score, lambda: [parts.read("probability")])
        parts.write("audio", ops.cut(audio, FRAME_SAMPLES, length))
        parts.write("pending", pending)
        parts.write("probability", probability)
        return [probability, ops.reshape(ops.join(parts.following()), *self.state_shape[1:])]


def _answer(ops: OnnxOperations, scorer: _Steps | _Windows) -> list[Value]:
    """The outputs. The usual call, at 16 kHz and not the first, has a shorter graph of its own."""
    audio, state, rate = (Value(ops, name) for name in ("input", "state", "sr"))

    def wide() -> list[Value]:
        _, frame = ops.split(audio, [CONTEXT_SAMPLES, FRAME_SAMPLES])
        ops.explain_failure("at 16000 Hz, input must have 576 samples")
        return [frame]

    def narrow() -> list[Value]:
        is_narrow = ops.node("Equal", rate, ops.constant(SAMPLE_RATE // 2, np.int64))
        return [_doubled(ops, _only_if(ops, is_narrow, "sr must be 8000 or 16000", audio))]

    def running() -> list[Value]:
        whole = ops.node("Reshape", state, ops.integers(*scorer.state_shape))
        ops.explain_failure("state must be zeros, or the whole of stateN")
        return [whole]

    def fresh() -> list[Value]:
        return [ops.constant(np.zeros(scorer.state_shape))]

    def usual() -> list[Value]:
        return scorer.run(ops, wide()[0], running()[0], running=True)

    def any_other() -> list[Value]:
        [frame], [whole] = ops.branch(is_wide, wide, narrow), ops.branch(started, running, fresh)
        return scorer.run(ops, frame, whole, running=False)

    is_wide = ops.node("Equal", rate, ops.constant(SAMPLE_RATE, np.int64))
    first_value = ops.node("GatherND", state, ops.integers(0, 0, 0))
    started = ops.node("Cast", first_value, to=TensorProto.BOOL)
    return ops.branch(ops.node("And", is_wide, started), usual, any_other)


def _only_if(ops: OnnxOperations, condition: Value, message: str, x: Value) -> Value:
    """``x``, or else the run fails with ``message``: it looks past the end of a list."""
    index = ops.node("Cast", ops.node("Not", condition), to=TensorProto.INT64)
    zero = ops.node("Gather", ops.constant([0]), index)
    ops.explain_failure(message)
    return x + zero


def _doubled(ops: OnnxOperations, audio: Value) -> Value:
    """A frame at 8 kHz and its context, as a frame at 16 kHz that is 2 ms late."""
    reach = CONTEXT_SAMPLES // 4
    shaped = ops.node("Reshape", audio, ops.integers(1, 1, (CONTEXT_SAMPLES + FRAME_SAMPLES) // 2))
    ops.explain_failure("at 8000 Hz, input must have 288 samples")
    offsets = np.arange(-reach, reach + 1) - np.array([[0], [0.5]])
    taps = np.sinc(offsets) * np.i0(8 * np.sqrt((1 - (offsets / reach) ** 2).clip(0))) / np.i0(8)
    phases = ops.convolve(shaped, ops.constant(taps[:, None]), ops.constant([0, 0]), 1, 1, (0, 0))
    return ops.reshape(ops.transpose(phases), FRAME_SAMPLES)
