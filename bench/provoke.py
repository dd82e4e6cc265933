#!/usr/bin/env python3
"""Record what public MCP servers, commands and HTTP services answer to a list of probes, as cases for score.py.

    provoke.py probes/servers-2.txt > provoked.jsonl

The programs must be on PATH; probes/README.md names their versions. Each section of the list runs
in a temporary folder, $D, and its lines are:

    > [NAME=VALUE…] COMMAND     the server, which speaks over stdio; or `sh` for commands, or `http` for requests
    & COMMAND                   a service that must listen on loopback port $P before the probes begin
    ! COMMAND                   a shell command that prepares the folder or the service
    @ CODE TEXT BODY            the mock API at $U, on port $M, answers so if the method, path or body holds TEXT
    STATUSES TOOL ARGUMENTS     a probe, with its fair statuses, the truth first; `failed` is every failure

Under `sh` a probe is `STATUSES COMMAND`, and under `http` it is `STATUSES METHOD PATH [BODY]`, sent to port $P.
"""

from __future__ import annotations

import itertools
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from score import FAILED, Case

FILES = {
    "app.log": "Error: connection refused\nretrying\n",
    "reply.json": '{"error": {"code": 404, "message": "Not found"}}\n',
    "fake.xlsx": "not a workbook",
    "fake.docx": "not a document",
}
SETTINGS = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "DO_NOT_TRACK": "1",
    "CHECKPOINT_DISABLE": "1",
    "DENO_NO_UPDATE_CHECK": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}
IDS = itertools.count(1)


class MockApi(BaseHTTPRequestHandler):
    answers: list[str] = []  # noqa: RUF012

    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        request = f"{self.command}{self.path}{sent}"
        rows = (row.split(" ", 2) for row in self.answers)
        code, _, body = next((row for row in rows if row[1] in request), ("404", "", "{}"))
        self.send_response(int(code))
        self.send_header("content-type", "application/json" if body.startswith(("{", "[")) else "text/html")
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def running(command: str, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(["env", *shlex.split(command)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(port: int) -> None:
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise SystemExit(f"no service came up on port {port}")


def send(server: subprocess.Popen[str], message: dict[str, Any]) -> None:
    assert server.stdin
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def ask(server: subprocess.Popen[str], method: str, params: dict[str, Any]) -> dict[str, Any]:
    assert server.stdout
    number = next(IDS)
    send(server, {"id": number, "method": method, "params": params})
    for line in server.stdout:
        reply = json.loads(line) if line.startswith('{"') else {}
        if reply.get("id") == number:
            return {key: reply[key] for key in ("result", "error") if key in reply}
    raise SystemExit(f"{server.args!r} stopped before it answered {method}")


def list_tools(server: subprocess.Popen[str]) -> dict[str, Any]:
    client = {"name": "provoke", "version": "1"}
    ask(server, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    send(server, {"method": "notifications/initialized"})
    return {tool["name"]: tool for tool in ask(server, "tools/list", {})["result"]["tools"]}


def call_tools(command: str, probes: list[str], place: dict[str, Any]) -> Iterator[Case]:
    pipe = subprocess.PIPE
    with (
        tempfile.NamedTemporaryFile("a") as log,
        open(log.name, errors="replace") as logged,
        running(command, stdin=pipe, stdout=pipe, stderr=log, **place) as server,
    ):
        tools = list_tools(server)
        for probe in probes:
            tool, written = probe.split(" ", 1)
            arguments = json.loads(written)
            logged.read()
            response = ask(server, "tools/call", {"name": tool, "arguments": arguments})
            response["stderr"] = logged.read()
            yield {"kind": "mcp", "tool": tools[tool], "arguments": arguments, "response": response}


def run_commands(probes: list[str], place: dict[str, Any]) -> Iterator[Case]:
    for probe in probes:
        argv = ["sh", "-c", probe]
        done = subprocess.run(argv, input="", capture_output=True, errors="replace", check=False, **place)
        response = {"exit_code": done.returncode, "stdout": done.stdout, "stderr": done.stderr}
        yield {"kind": "command", "argv": argv, "response": response}


def send_requests(probes: list[str], port: int) -> Iterator[Case]:
    for probe in probes:
        method, path, *body = probe.split(" ", 2)
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, "".join(body))
            reply = connection.getresponse()
            response = {"status": reply.status, "headers": dict(reply.getheaders()), "body": reply.read().decode()}
        request = {"method": method, "url": f"http://127.0.0.1:{port}{path}", "body": "".join(body)}
        yield {"kind": "http", "request": request, "response": response}


def record(section: str, mock_url: str) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as services:
        Path(folder, "empty").mkdir()
        for name, content in FILES.items():
            Path(folder, name).write_text(content)
        port = free_port()
        section = section.replace("$D", folder).replace("$P", str(port)).replace("$U", mock_url)
        section = section.replace("$M", mock_url.rsplit(":", 1)[1])
        command, *lines = section.strip().splitlines()
        place: dict[str, Any] = {"cwd": folder, "env": os.environ | SETTINGS | {"HOME": folder, "TMPDIR": folder}}
        MockApi.answers = [line[2:] for line in lines if line.startswith("@")]
        for line in lines:
            if line.startswith("!"):
                subprocess.run(["sh", "-c", line[2:]], stdout=subprocess.DEVNULL, check=True, **place)
            elif line.startswith("&"):
                services.enter_context(running(line[2:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **place))
                wait_for(port)
        labelled = [line.split(" ", 1) for line in lines if line[:1].isalpha()]
        probes = [probe for _, probe in labelled]
        others = {"sh": run_commands(probes, place), "http": send_requests(probes, port)}
        calls = others.get(command) or call_tools(command, probes, place)
        program = next(word for word in command.split() if "=" not in word)
        for (statuses, probe), call in zip(labelled, calls, strict=True):
            status, *accept = statuses.replace("failed", ",".join(["error", *sorted(FAILED)])).split(",")
            yield {"id": f"{program}: {probe}", "status": status, "accept": accept} | call


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with ThreadingHTTPServer(("127.0.0.1", 0), MockApi) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        for name in sys.argv[1:]:
            for section in Path(name).read_text().split("\n> ")[1:]:
                for case in record(section, f"http://127.0.0.1:{mock.server_port}"):
                    print(json.dumps(case), flush=True)


if __name__ == "__main__":
    main()
