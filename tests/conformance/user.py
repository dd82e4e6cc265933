"""The conformance suite's client: user.py URL.

It speaks no MCP or OAuth. It runs `toolsight` as a person would, and is that person's browser.
"""

import json
import os
import pty
import subprocess
import sys
import tempfile
import urllib.request

URL = sys.argv[1]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
MOST_LOGINS = 3
ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}, "lookup_user": {"id": "ada"}, "valid_tool": {"region": "eu"}}


def log_in():
    client_id = CONTEXT.get("client_id")
    if SCENARIO == "auth/basic-cimd":
        client_id = "https://conformance-test.local/client-metadata.json"
    command = ["toolsight", "login", URL, "--no-browser", *(["--client-id", client_id] if client_id else [])]
    env = os.environ | {"TOOLSIGHT_CLIENT_SECRET": CONTEXT.get("client_secret", "")}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, env=env) as login:
        if page := login.stdout.readline().removeprefix("Open "):
            urllib.request.urlopen(page).close()
    if login.returncode:
        sys.exit(login.returncode)


def call(tool, arguments):
    """Calls a tool at a terminal, where each field of a form is left empty and the form is then sent."""
    words = [f"{key}:={json.dumps(value)}" for key, value in arguments.items()]
    terminal, theirs = pty.openpty()
    command = ["toolsight", "call", tool, *words, "--url", URL]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, stderr=theirs, text=True) as calling:
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(terminal, 4096):
                shown += more
                if shown.endswith((b"[y/N] ", b"): ", b"]: ")):
                    os.write(terminal, b"y\n" if shown.endswith(b"[y/N] ") else b"\n")
        except OSError:
            pass  # The command has ended.
        observation = calling.stdout.read()
    print(shown.decode(), observation)
    return observation


def listed_tools():
    """None of the suite's tools is marked read-only, so the audit only lists them."""
    audit = subprocess.run(["toolsight", "audit", "--format", "json", "--url", URL], stdout=subprocess.PIPE)
    return [tool["tool"] for tool in json.loads(audit.stdout)["tools"]]


def main():
    if SCENARIO.startswith("auth/"):
        for _ in range(MOST_LOGINS):
            if f"`toolsight login {URL}`" not in call("test-tool", {}):
                return
            log_in()
    elif "toolCalls" in CONTEXT:
        for wanted in CONTEXT["toolCalls"]:
            call(wanted["name"], wanted["arguments"])
    else:
        for tool in listed_tools():
            call(tool, ARGUMENTS.get(tool, {}))


with tempfile.TemporaryDirectory() as home:
    os.environ.update(HOME=home, XDG_DATA_HOME=home, XDG_CONFIG_HOME=home, TOOLSIGHT_STORE="none")
    main()
