import pytest

pytest.importorskip("livekit.agents")
