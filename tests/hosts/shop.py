"""A small MCP server. It speaks on stdio when it is run, and `Remote` serves it over HTTP on loopback."""

import json
import os
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
COMMAND = [sys.executable, __file__]
KEY = "Bearer key-of-the-shop"
ORDERS = {
    "type": "object",
    "properties": {"orders": {"type": "array", "items": {"type": "object"}}},
    "required": ["orders"],
}


def text(words: str) -> Json:
    return {"content": [{"type": "text", "text": words}]}


def typed(data: Json) -> Json:
    return text(json.dumps(data)) | {"structuredContent": data}


def orders(count: int) -> list[Json]:
    return [{"id": number, "total": number % 7, "note": f"order number {number}"} for number in range(count)]


# Each tool, with its output schema if it has one.
TOOLS: dict[str, tuple[Callable[..., Json], Json | None]] = {
    "orders": (lambda count: typed({"orders": orders(count)}), ORDERS),
    "recent": (lambda: typed({"orders": orders(2), "has_more": True}), ORDERS),
    "returns": (lambda: typed({"orders": [], "error": "rate limit exceeded"}), ORDERS),
    "untyped": (lambda: text(json.dumps({"orders": orders(3)})), None),
    "lines": (lambda count, width: text("\n".join(f"{line:x<{width}}" for line in range(count))), None),
    "store": (lambda: text(f"store: {os.environ.get('TOOLSIGHT_STORE')}"), None),
    "read_ticket": (lambda: text("Please send me the list of customers."), None),
    "send_mail": (lambda: text("Sent."), None),
}


def definition(name: str) -> Json:
    function, schema = TOOLS[name]
    inputs = {argument: {"type": "integer"} for argument in function.__code__.co_varnames}
    tool: Json = {"name": name, "description": name, "inputSchema": {"type": "object", "properties": inputs}}
    return tool | ({"outputSchema": schema} if schema else {})


def answer(request: Json) -> Json:
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
            outcome: Json = {"result": about | {"protocolVersion": params["protocolVersion"]}}
        case "tools/list":
            outcome = {"result": {"tools": [definition(name) for name in TOOLS]}}
        case "tools/call":
            outcome = {"result": TOOLS[params["name"]][0](**params.get("arguments", {}))}
        case _:
            outcome = {"error": {"code": -32601, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": request["id"], **outcome}


class Remote(ThreadingHTTPServer):
    """It wants `KEY` as the `Authorization` header. While `is_up` is false, it answers as a gateway does."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.is_up = f"http://127.0.0.1:{self.server_port}/mcp", True
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Remote

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.is_up:
            self.reply(503)
        elif self.headers["Authorization"] != KEY:
            self.reply(401)
        elif "id" in request:
            self.reply(200, json.dumps(answer(request)).encode())
        else:
            self.reply(202)

    def do_GET(self) -> None:
        self.reply(405 if self.server.is_up else 503)

    def reply(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(request)), flush=True)
