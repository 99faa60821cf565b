import shutil
from pathlib import Path

import pytest

for module in ("scipy", "onnxruntime", "silero_vad"):
    pytest.importorskip(module)

shutil.copytree(Path(__file__).parents[2] / "data", "tests/data")
