import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def talk(conversation):
    """Seven seconds with two utterances."""
    return conversation[:112_000]


@pytest.fixture(scope="session")
def true(conversation_truth):
    """``true(segments)`` hands on segments of ``talk``, if they agree with its labels.

    So a command is never right only because Python is as wrong as it is. Between ``start`` and
    ``end``, the middle of each utterance must be speech, and that of each pause must not.
    """
    edges = np.ravel(conversation_truth)
    middles = (edges[:-1] + edges[1:]) / 2

    def check(segments, start=0, end=7, delay=0):
        inside = [(n, time + delay) for n, time in enumerate(middles) if start < time < end]
        heard = [any(first < time < last for first, last in segments) for _, time in inside]
        assert heard == [n % 2 == 0 for n, _ in inside] and len(inside) > 1
        return segments

    return check
