"""The official conformance suite, against the reference server behind `wrap --listen … --url …`."""

import os
import re
import subprocess
import sys

import pytest

SERVER = "examples/servers/everything-server/mcp_everything_server/server.py"


def passed(text):
    return set(re.findall(r"✓\S* ([\w-]+)", text))


@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_every_required_scenario_passes(start, revision, required):
    server = start(sys.executable, f"{os.environ['SDK_SOURCE']}/{SERVER}", "--port", "0")
    proxy = start("toolsight", "wrap", "--listen", "0", "--url", f"{server}/mcp")
    command = ["conformance", "server", "--url", f"{proxy}/mcp", "--requirements", revision]
    suite = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    summary, unscored = suite.stdout.split("=== SUMMARY ===")[1].split("Not scored for")
    assert (suite.returncode, len(passed(summary) - passed(unscored))) == (0, required), summary
    # The reference server itself fails the scenarios of the tasks extension.
    assert all(name.startswith("tasks-") for name in re.findall(r"✗\S* ([\w-]+)", unscored)), unscored
