import pytest

from stapes.audio.reading import read_mono_float
from stapes.export.targets import export_model

for module in ("onnx", "onnxruntime", "sherpa_onnx", "livekit.plugins.silero"):
    pytest.importorskip(module)

export_model("base", "silero-onnx", "out")
audio = read_mono_float("talk.mp3")[:32_000]
