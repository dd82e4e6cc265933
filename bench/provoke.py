#!/usr/bin/env python3
"""Record what public MCP servers answer to the calls in probes.txt, as cases for score.py.

    provoke.py > provoked.jsonl

The servers must be on PATH; docs/figures/verdicts.md names their versions. They work on files in a
temporary folder, over stdio.
"""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FILES = {
    "app.log": "Error: connection refused\nretrying\n",
    "reply.json": '{"error": {"code": 404, "message": "Not found"}}\n',
    "fake.xlsx": "not a workbook",
    "fake.docx": "not a document",
}
SETTINGS = {
    "ALLOW_COMMANDS": "cat,grep,ls,sleep",
    "DB_URL": "sqlite:///a.db",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "DO_NOT_TRACK": "1",
}
IDS = itertools.count(1)


def send(server: subprocess.Popen[str], message: dict[str, Any]) -> None:
    assert server.stdin
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def ask(server: subprocess.Popen[str], method: str, params: dict[str, Any]) -> dict[str, Any]:
    assert server.stdout
    number = next(IDS)
    send(server, {"id": number, "method": method, "params": params})
    for line in server.stdout:
        reply = json.loads(line) if line.startswith("{") else {}
        if reply.get("id") == number:
            return {key: reply[key] for key in ("result", "error") if key in reply}
    raise SystemExit(f"{server.args!r} stopped before it answered {method}")


def record(server: subprocess.Popen[str], name: str, probes: list[str]) -> None:
    client = {"name": "provoke", "version": "1"}
    ask(server, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    send(server, {"method": "notifications/initialized"})
    tools = {tool["name"]: tool for tool in ask(server, "tools/list", {})["result"]["tools"]}
    for number, probe in enumerate(probes, 1):
        statuses, tool, arguments = probe.split(" ", 2)
        status, *accept = statuses.split(",")
        response = ask(server, "tools/call", {"name": tool, "arguments": json.loads(arguments)})
        labels = {"id": f"{name}-{number}", "status": status, "accept": accept}
        call = {"kind": "mcp", "tool": tools[tool], "arguments": json.loads(arguments), "response": response}
        print(json.dumps(labels | call))


def main() -> None:
    for section in Path(__file__).with_name("probes.txt").read_text().split("\n> ")[1:]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "empty").mkdir()
            for name, content in FILES.items():
                Path(folder, name).write_text(content)
            command, *probes = section.replace("$D", folder).strip().splitlines()
            argv, environment = command.split(), os.environ | SETTINGS | {"HOME": folder, "TMPDIR": folder}
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            with subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=quiet, text=True, cwd=folder, env=environment
            ) as server:
                record(server, argv[0], probes)
                server.terminate()


if __name__ == "__main__":
    main()
