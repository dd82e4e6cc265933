"""The official clients and servers, with toolsight between them, over each pair of transports."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

HERE = Path(__file__).parent
SERVERS = {"python": [sys.executable, str(HERE / "server.py")], "typescript": ["node", str(HERE / "server.cjs")]}


@pytest.fixture(autouse=True)
def node_modules(monkeypatch):
    monkeypatch.setenv("NODE_PATH", f"{os.environ['NODE_PARTS']}/node_modules")


async def use_tools(mode, target):
    async def elicit(context, params):
        return ElicitResult(action="accept", content={"name": "visitor"})

    async def note(progress, total, message):
        seen["progress"].append(progress)

    command, *args = target
    server = StdioServerParameters(command=command, args=args, env=dict(os.environ)) if args else command
    async with Client(server, mode=mode, elicitation_callback=elicit) as client:
        seen = {"revision": client.protocol_version, "texts": [], "progress": []}
        await client.list_tools()
        calls = [("locate", {"city": "Köln"}), ("count", {"to": 3})]
        for name, given in [*calls, ("greet", {})] if seen["revision"] < "2026" else calls:
            seen["texts"].append((await client.call_tool(name, given, progress_callback=note)).content[0].text)
    return seen


def python_client(mode, target):
    return asyncio.run(asyncio.wait_for(use_tools(mode, target), 90))


def typescript_client(mode, target):
    return json.loads(subprocess.check_output(["node", HERE / "client.cjs", mode, *target], timeout=90))


@pytest.mark.parametrize("sdk", SERVERS)
@pytest.mark.parametrize("back", ["stdio", "http", "sse"])
def test_every_client_gets_observations_progress_and_questions(start, sdk, back):
    server = [*SERVERS[sdk], back]
    upstream = ["--", *server] if back == "stdio" else ["--url", f"{start(*server)}/mcp"]
    targets = [[f"{start('toolsight', 'wrap', '--listen', '0', *upstream)}/mcp"]]
    if back != "stdio":
        targets.append(["toolsight", "wrap", *upstream])
    for target in targets:
        # The Python client gives its probe only ten seconds, so it comes once the shared server is running.
        for client in [typescript_client, python_client]:
            for mode in ["legacy", "auto"]:
                seen, case = client(mode, target), (client.__name__, mode, target)
                is_modern = mode == "auto" and sdk == "python" and back != "sse"
                assert seen["revision"] == ("2026-07-28" if is_modern else "2025-11-25"), case
                expected = ["found Köln", "counted to 3", "hello visitor"][: 2 if is_modern else 3]
                for text, data in zip(seen["texts"], expected, strict=True):
                    assert 'status="ok"' in text.splitlines()[0] and data in text, case
                # The TypeScript client drops progress that it reads in one chunk with the answer.
                assert seen["progress"] == [1, 2, 3][: len(seen["progress"])], case
                assert client is typescript_client or len(seen["progress"]) == 3, case


def test_tls_is_verified(start, monkeypatch):
    def make(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *options], check=True)

    def call(origin):
        command = ["toolsight", "call", "count", "to=2", "--format", "json", "--url", f"{origin}/mcp"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=90).stdout)

    make("authority")
    make("stranger")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    make("server", "-CA", "authority.pem", "-CAkey", "authority.key", *leaf)
    origin = start(*SERVERS["python"], "http", "server.pem", "server.key")

    monkeypatch.setenv("SSL_CERT_FILE", "stranger.pem")
    untrusted = call(origin)
    assert (untrusted["status"], untrusted["effect"]) == ("unavailable", "none")
    assert "SSL_CERT_FILE" in untrusted["text"]

    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    assert "counted to 2" in call(origin)["text"]
    assert "not valid for name" in call(origin.replace("127.0.0.1", "localhost"))["text"]
