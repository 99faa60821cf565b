import pytest

pytest.importorskip("pipecat")
pytest.importorskip("livekit.agents")
