import signal

import pytest
from harness import Proxy

# Only a hang takes this long.
HANG_SECONDS = 150


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps the history and any config out of the real home folder."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "TOOLSIGHT_STORE", "TOOLSIGHT_RUN"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def hang_guard():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.alarm(HANG_SECONDS)
    yield
    signal.alarm(0)


@pytest.fixture
def wrap():
    """Starts proxies, and kills those that a test leaves."""
    proxies = []

    def start(*options, **settings):
        proxies.append(Proxy(*options, **settings))
        return proxies[-1].greet()

    yield start
    for proxy in proxies:
        proxy.process.kill()
        proxy.process.wait()
