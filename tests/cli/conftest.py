import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def talk(conversation):
    """Seven seconds with two utterances."""
    return conversation[:112_000]
