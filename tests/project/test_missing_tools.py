"""A missing tool skips a test, unless tools are required."""

import pytest
import tools


@pytest.fixture(params=[(False, pytest.skip.Exception), (True, pytest.fail.Exception)])
def outcome(request, monkeypatch):
    tools.need_compiler("cc")
    required, exception = request.param
    monkeypatch.setattr(tools, "REQUIRED", required)
    return exception


def ending(need, *arguments):
    """Catches both, since a skip that escaped would hide a wrong outcome."""
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as caught:
        need(*arguments)
    return caught.type


def test_a_missing_program(outcome):
    assert ending(tools.need_program, "cc", "no-such-program") is outcome


def test_a_compiler_that_lacks_a_library(outcome):
    assert ending(tools.need_compiler, "cc", "-lno-such-runtime") is outcome
