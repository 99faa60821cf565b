import pytest

from stapes.audio import read_mono

for module in ("torch", "onnx", "onnxruntime"):
    pytest.importorskip(module)

from stapes.export.targets import export_model  # noqa: E402

for target in ("onnx", "torchscript"):
    export_model("tiny", target, "out")
audio = (read_mono("talk.mp3")[:32_000] / 32768).astype("float32")
