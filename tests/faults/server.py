"""An MCP server whose tools misbehave. It also lists the tools in `tools.json`, which answer "done"."""

import json
import os
import sys
import threading
import time
from pathlib import Path

SPEAKING = threading.Lock()


def write(*pieces):
    with SPEAKING:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()


def answer(request_id, result):
    write(json.dumps({"jsonrpc": "2.0", "id": request_id, "result": result}).encode(), b"\n")


def text(request_id, unit="done", times=1, path=None):
    data = Path(path).read_text() if path else unit * times
    answer(request_id, {"content": [{"type": "text", "text": data}]})


def sized(request_id, size):
    """An answer of exactly `size` bytes, most of them white space."""
    head = b'{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"done"}]}' % request_id
    blocks, rest = divmod(size - len(head) - 1, 1 << 20)
    write(head, *[b" " * (1 << 20)] * blocks, b" " * rest, b"}\n")


def flood(request_id, stream, line):
    def without_end():
        block = line.encode() * (65536 // len(line) + 1)
        while True:
            write(block) if stream == "stdout" else sys.stderr.buffer.write(block)

    text(request_id)
    threading.Thread(target=without_end, daemon=True).start()


def log(request_id, line, times):
    sys.stderr.write(f"{line}\n" * times)
    sys.stderr.flush()
    text(request_id)


def stop_reading(request_id):
    text(request_id)
    while not Path("resume").exists():
        time.sleep(0.05)


def die(request_id):
    os._exit(1)


TOOLS = {tool.__name__: tool for tool in [text, sized, flood, log, stop_reading, die]}


def listed():
    more = json.loads(Path("tools.json").read_text()) if Path("tools.json").exists() else []
    return [{"name": name, "annotations": {"readOnlyHint": True}} for name in TOOLS] + more


for line in sys.stdin.buffer:
    # Some requests are too large or too deep for Python to read.
    if b'"unread"' in line[:200]:
        text(json.loads(line.split(b'"id":')[1].split(b",")[0]))
        continue
    request = json.loads(line)
    request_id, params = request.get("id"), request.get("params", {})
    match request.get("method") if request_id is not None else None:
        case None:
            if request.get("method") == "notifications/traced":
                Path(params["name"]).touch()
        case "initialize":
            answer(request_id, {"capabilities": {"tools": {}}, "serverInfo": {"name": "unruly"}})
        case "tools/list":
            answer(request_id, {"tools": listed()})
        case "tools/call" if params["name"] in TOOLS:
            TOOLS[params["name"]](request_id, **params["arguments"])
        case "tools/call":
            text(request_id, path="result" if Path("result").exists() else None)
        case "resources/read":
            answer(request_id, {"contents": [{"uri": "a:b", "text": "x" * params["size"]}]})
        case _:
            answer(request_id, {})
