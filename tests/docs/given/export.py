import pytest

for module in ("torch", "onnx", "onnxruntime"):
    pytest.importorskip(module)

from stapes.export.targets import export_model  # noqa: E402

for target in ("onnx", "torchscript"):
    export_model("tiny", target, "out")
