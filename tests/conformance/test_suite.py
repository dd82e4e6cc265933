"""The official conformance suite, against the reference server behind `wrap` and behind `serve`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SERVER = "examples/servers/everything-server/mcp_everything_server/server.py"


def passed(text):
    return set(re.findall(r"✓\S* ([\w-]+)", text))


@pytest.mark.parametrize("front", ["wrap", "serve"])
@pytest.mark.parametrize(("revision", "required"), [("2025-11-25", 30), ("2026-07-28", 37)])
def test_every_required_scenario_passes(start, front, revision, required):
    server = start(sys.executable, f"{os.environ['SDK_SOURCE']}/{SERVER}", "--port", "0")
    if front == "wrap":
        proxy = start("toolsight", "wrap", "--listen", "0", "--url", f"{server}/mcp")
    else:
        # The suite calls tools by their own names. A second server stands beside them.
        Path("toolsight.toml").write_text(
            f"[servers.reference]\nurl = '{server}/mcp'\nprefix = ''\n"
            "[servers.shop]\ncommand = ['toolsight', 'demo-server']"
        )
        proxy = start("toolsight", "serve", "--listen", "0")
    command = ["conformance", "server", "--url", f"{proxy}/mcp", "--requirements", revision]
    suite = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    summary, unscored = suite.stdout.split("=== SUMMARY ===")[1].split("Not scored for")
    assert (suite.returncode, len(passed(summary) - passed(unscored))) == (0, required), summary
    # The reference server itself fails the scenarios of the tasks extension.
    assert all(name.startswith("tasks-") for name in re.findall(r"✗\S* ([\w-]+)", unscored)), unscored
