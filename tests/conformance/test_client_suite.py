"""The official conformance suite's client scenarios, with the `toolsight` command as the client."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MANUAL = (HERE / "../../docs/login.md").read_text()
UNSUPPORTED = set(re.findall(r"`([\w/-]+)`", "".join(re.findall(r"^\| .*", MANUAL.split("## Conformance")[1], re.M))))


def run(*selection):
    """The scenarios that pass with no warning, and the others."""
    command = ["conformance", "client", "--command", f"{sys.executable} {HERE}/user.py", "--timeout", "240000"]
    env = os.environ | {"NODE_OPTIONS": f"--require {HERE}/loopback.cjs"}
    suite = subprocess.run([*command, *selection], capture_output=True, encoding="utf-8", env=env, timeout=600)
    print(suite.stderr[-20_000:], suite.stdout)
    summary = suite.stdout.split("=== SUITE SUMMARY ===")[1].split("Total:")[0]
    assert suite.returncode == 0, summary
    return [set(re.findall(rf"{mark} ([\w/-]+)", summary)) for mark in "✓✗"]


@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 18), ("2026-07-28", 32)])
def test_every_scenario_passes_but_those_that_the_manual_names(revision, required):
    passed, failed = run("--requirements", revision)
    assert (len(passed), failed) == (required, UNSUPPORTED)


def test_the_logins_of_2025_03_26_work_too():
    passed, failed = run("--suite", "backcompat")
    assert (len(passed), failed) == (2, set())
