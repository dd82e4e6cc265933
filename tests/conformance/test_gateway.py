"""Servers of both official SDKs behind one `serve`, with rules that span them and a client's user who approves."""

import asyncio
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

HERE = Path(__file__).parent

RULES = """
[[rules]]
tool = "mail_send"
require = 'arguments.to.endsWith("@example.com") || !history.exists(o, o.server == "desk")'
message = "No outside mail after reading a ticket."

[[rules]]
name = "limit"
tool = "billing_refund"
require = '''history.filter(o, o.tool == tool && o.effect != "none" && o.time > now - duration("1h"))
  .map(o, o.arguments.amount).sum() + arguments.amount <= 100'''
message = "Refunds over 100 in an hour need approval."
ask = true
"""

CALLS = [
    ("mail_send", {"to": "a@example.org"}, "sent to a@example.org"),
    ("desk_read_ticket", {}, "order history"),
    ("mail_send", {"to": "b@example.org"}, "No outside mail after reading a ticket."),
    ("mail_send", {"to": "us@example.com"}, "sent to us@example.com"),
    ("billing_refund", {"amount": 80}, "refunded 80"),
    ("billing_refund", {"amount": 80.5}, "A person approved this one call"),
    ("billing_refund", {"amount": 80.5}, "A person was asked, and refused"),
    ("mail_greet", {}, "hello visitor"),
    ("down_anything", {}, 'status="unavailable"'),
]


@pytest.fixture
def config(start, monkeypatch):
    monkeypatch.setenv("NODE_PATH", f"{os.environ['NODE_PARTS']}/node_modules")
    Path("toolsight.toml").write_text(f"""
        servers.desk.command = ['{sys.executable}', '{HERE}/server.py', 'stdio']
        servers.mail.command = ['node', '{HERE}/server.cjs', 'stdio']
        servers.billing.url = '{start(sys.executable, str(HERE / "server.py"), "http")}/mcp'
        servers.down.command = ['false']
        {RULES}""")
    return ["--config", "toolsight.toml"]


async def use(mode, target):
    seen = {"questions": [], "texts": []}

    async def elicit(context, params):
        if "approve" not in params.requested_schema["properties"]:
            return ElicitResult(action="accept", content={"name": "visitor"})
        seen["questions"].append(params.message)
        is_first = len(seen["questions"]) == 1
        return ElicitResult(action="accept", content={"approve": True}) if is_first else ElicitResult(action="decline")

    command, *args = target
    server = StdioServerParameters(command=command, args=args, env=dict(os.environ)) if args else command
    async with Client(server, mode=mode, elicitation_callback=elicit) as client:
        for name, given, _ in CALLS:
            seen["texts"].append((await client.call_tool(name, given)).content[0].text)
        seen["revision"] = client.protocol_version
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        seen["prompt"] = (await client.get_prompt("desk_reply", {"name": "Ada"})).messages[0].content.text
        seen["resources"] = [
            (await client.read_resource(it)).contents[0].text for it in ["ticket://7", "mail://outbox"]
        ]
    return seen


def python_client(mode, target):
    return asyncio.run(asyncio.wait_for(use(mode, target), 180))


def typescript_client(mode, target):
    return json.loads(
        subprocess.check_output(["node", HERE / "approving.cjs", mode, json.dumps(CALLS), *target], timeout=180)
    )


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.parametrize("client", [python_client, typescript_client])
def test_the_mail_rule_denies_and_a_person_approves_one_refund(start, config, client, mode, revision, transport):
    serve = ["toolsight", "serve", *config]
    seen = client(mode, serve if transport == "stdio" else [f"{start(*serve, '--listen', '0')}/mcp"])
    assert seen["revision"] == revision
    for text, (_, _, expected) in zip(seen["texts"], CALLS, strict=True):
        assert expected in text
    assert len(seen["questions"]) == 2
    assert 'need approval.\nServer: billing\nTool: billing_refund\nArguments: {"amount":80.5}' in seen["questions"][0]
    assert {"desk_read_ticket", "mail_send", "billing_refund"} < set(seen["tools"])
    assert [name for name in seen["tools"] if name.endswith("read_result")] == ["toolsight_read_result"]
    assert (seen["prompt"], seen["resources"]) == ("Answer Ada.", ["ticket 7", "no mail"])
    assert subprocess.check_output(["toolsight", "export"], text=True).count("A person approved") > 0


@pytest.mark.parametrize(("typed", "expected"), [("y", "refunded 500"), ("", "refused")])
def test_call_asks_at_the_terminal(config, typed, expected):
    keyboard, terminal = pty.openpty()
    command = ["toolsight", "call", "billing_refund", "amount=500", *config]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True) as call:
        os.close(terminal)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, f"{typed}\n".encode())
        assert b'{"amount":500}' in shown and expected in call.stdout.read()
    os.close(keyboard)
