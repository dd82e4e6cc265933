import pytest


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps the history and any config out of the real home folder."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.chdir(tmp_path)
