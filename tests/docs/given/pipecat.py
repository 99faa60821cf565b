import pytest

pytest.importorskip("pipecat")
