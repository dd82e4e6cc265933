"""Starts servers on loopback, each on a port of its own, and stops them after the test."""

import os
import re
import subprocess
import time

import pytest

ADDRESS = re.compile(r"(?:listening|running) on (https?://127\.0\.0\.1:\d+)")


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOOLSIGHT_STORE", str(tmp_path / "history.db"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def start(tmp_path):
    """Runs a command, and returns the origin that it says it serves."""
    processes = []

    def start(*command):
        log = tmp_path / f"process-{len(processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        processes.append((process, log))
        deadline = time.monotonic() + 90
        while not (found := ADDRESS.search(log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        return found[1]

    yield start
    for process, log in reversed(processes):
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
        print(log.read_text()[-3000:])
