import http.server
import json
import os
import sysconfig
import threading
from pathlib import Path

import pytest

os.environ |= {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "NO_PROXY": "127.0.0.1",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home and working folder."""
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("TOOLSIGHT_STORE", "TOOLSIGHT_RUN", "TOOLSIGHT_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def script():
    return str(Path(sysconfig.get_path("scripts"), "toolsight"))


class Site(http.server.ThreadingHTTPServer):
    """Gives `replies` in order, each a status, headers and a body, and notes the bodies that it gets."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.received = [], []

    def say(self, text=None, calls=()):
        """Adds a model's reply, in OpenAI's chat format."""
        calls = [
            {"id": f"c{index}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for index, (name, arguments) in enumerate(calls)
        ]
        message = {"role": "assistant", "content": text, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        self.replies.append((200, {"Content-Type": "application/json"}, json.dumps({"choices": [choice]})))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.received.append(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        status, headers, body = self.server.replies.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
