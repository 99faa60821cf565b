"""Run an export in its own runtime, knowing nothing but its JSON file.

>>> probabilities = drive(Path("out/tiny.onnx.json"), [samples])[0]

It runs the export's code, so give it only exports that you made. The TFLite export needs
a C compiler, ``cc``, and the ``tflite-micro`` package.
"""

import ctypes
import json
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.export.description import FORMAT_VERSION

Description = dict[str, Any]
Feeds = dict[str, NDArray[np.float32]]


def drive(description_path: Path, recordings: Sequence[NDArray[np.int16]]) -> list[NDArray[Any]]:
    """Return the live probability of each whole step of each 16 kHz recording."""
    description = json.loads(description_path.read_text(encoding="utf-8"))
    if description["format_version"] > FORMAT_VERSION:
        raise StapesError(f"{description_path} was written by a newer release")
    step = description["step_samples"]
    steps = [samples[: len(samples) // step * step].reshape(-1, step) for samples in recordings]
    drivers = {"onnx": _onnx, "silero-onnx": _slot, "torchscript": _torchscript, "tflite": _tflite}
    if (target := description["format"]) not in drivers:
        raise StapesError(f"{description_path}: there is no driver for '{target}' exports")
    return drivers[target](description_path.parent, description, steps)


def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def _onnx(folder: Path, description: Description, steps: list[NDArray[Any]]) -> list[NDArray[Any]]:
    session = _session(folder / description["file"])
    names = [port["name"] for port in description["outputs"]]
    return _as_batch(lambda feeds: session.run(names, feeds), description, steps)


def _slot(folder: Path, description: Description, steps: list[NDArray[Any]]) -> list[NDArray[Any]]:
    session = _session(folder / description["file"])
    audio, state, rate = description["inputs"]
    results = []
    for recording in steps:
        feeds = {port["name"]: np.zeros(port["shape"], port["dtype"]) for port in (audio, state)}
        feeds[rate["name"]] = np.array(description["sample_rate"], rate["dtype"])
        results.append(np.empty(len(recording), np.float32))
        for index, frame in enumerate(recording.astype(audio["dtype"]) / 32768):
            context = feeds[audio["name"]][:, -description["context_samples"] :]
            feeds[audio["name"]] = np.hstack([context, frame[None]])
            probability, feeds[state["name"]] = session.run(None, feeds)
            results[-1][index] = probability.item()
    return results


def _torchscript(
    folder: Path, description: Description, steps: list[NDArray[Any]]
) -> list[NDArray[Any]]:
    import torch

    module = torch.jit.load(folder / description["file"])  # type: ignore[no-untyped-call]

    def run(feeds: Feeds) -> list[NDArray[Any]]:
        result = module(*map(torch.from_numpy, feeds.values()))
        return [part.numpy() for part in (result if isinstance(result, tuple) else [result])]

    return _as_batch(run, description, steps)


def _as_batch(
    run: Callable[[Feeds], list[NDArray[Any]]], description: Description, steps: list[NDArray[Any]]
) -> list[NDArray[Any]]:
    """Run the recordings side by side. Each leaves the batch when it ends."""
    audio, *states = description["inputs"]
    names = [port["name"] for port in description["outputs"]]
    lengths = np.array([len(recording) for recording in steps])
    results = [np.empty(length, np.float32) for length in lengths]
    carried = {
        port["name"]: np.full((len(steps), port["shape"][1]), port["initial"], port["dtype"])
        for port in states
    }
    for index in range(lengths.max()):
        rows = np.flatnonzero(lengths > index)
        samples = np.stack([steps[row][index] for row in rows]).astype(audio["dtype"]) / 32768
        feeds = {audio["name"]: samples} | {name: state[rows] for name, state in carried.items()}
        outputs = dict(zip(names, run(feeds), strict=True))
        for port in states:
            carried[port["name"]][rows] = outputs[port["fed_from"]]
        for row, probability in zip(rows, outputs["probability"][:, 0], strict=True):
            results[row][index] = probability
    return results


def _tflite(
    folder: Path, description: Description, steps: list[NDArray[Any]]
) -> list[NDArray[Any]]:
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    interpreter = Interpreter.from_file(
        str(folder / description["file"]), arena_size=description["arena_bytes"]
    )
    source, *states = description["inputs"]
    outputs = [port["name"] for port in description["outputs"]]
    logit = description["outputs"][0]
    frontend = _Frontend(folder, description)
    results = []
    for recording in steps:
        carried = [np.full(port["shape"], port["initial"], port["dtype"]) for port in states]
        probabilities = []
        for features in frontend.features(recording):
            for index, values in enumerate([features.reshape(source["shape"]), *carried]):
                interpreter.set_input(values, index)
            interpreter.invoke()
            carried = [interpreter.get_output(outputs.index(p["fed_from"])).copy() for p in states]
            value = (interpreter.get_output(0).item() - logit["zero_point"]) * logit["scale"]
            silent = description["zero_features_are_silence"] and not features.any()
            probabilities.append(0 if silent else 1 / (1 + np.exp(-value)))
        results.append(np.array(probabilities))
    return results


class _Frontend:
    """The C frontend that lies beside a TFLite file, compiled for this computer."""

    def __init__(self, folder: Path, description: Description) -> None:
        with TemporaryDirectory() as temporary:
            binary = str(Path(temporary, "frontend.so"))
            command = ["cc", "-O1", "-shared", "-fPIC", "-o", binary, *description["sources"]]
            subprocess.run(command, cwd=folder, check=True)
            library = ctypes.CDLL(binary)
        self._start = library[f"{description['prefix']}_start_frontend"]
        self._push = library[f"{description['prefix']}_frontend_push"]
        self._memory = (ctypes.c_uint64 * (description["frontend_bytes"] // 8 + 1))()
        self._feature_bytes = description["feature_bytes"]

    def features(self, recording: NDArray[np.int16]) -> NDArray[np.int8]:
        frontend, features = ctypes.c_void_p(), ctypes.c_void_p()
        if self._start(ctypes.byref(frontend), self._memory):
            raise StapesError("the exported frontend did not start")
        result = np.empty((len(recording), self._feature_bytes), np.int8)
        for row, step in zip(result, np.ascontiguousarray(recording), strict=True):
            self._push(frontend, step.ctypes, ctypes.c_size_t(len(step)), ctypes.byref(features))
            row[:] = np.frombuffer(ctypes.string_at(features, len(row)), np.int8)
        return result
