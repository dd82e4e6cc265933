"""An MCP server that keeps the calls it gets, byte for byte, in calls.jsonl."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    answer = {"result": {"content": [{"type": "text", "text": "done"}], "tools": []}}
    if request["method"] == "tools/call":
        with open("calls.jsonl", "a") as calls:
            calls.write(line)
        answer = {
            "flagged": {"result": {"content": [{"type": "text", "text": "it broke"}], "isError": True}},
            "broken": {"error": {"code": -32603, "message": "it broke"}},
            "asks": {"result": {"resultType": "input_required", "requestState": "a"}},
            "silent": None,
        }.get(request["params"]["name"], answer)
    if "id" in request and answer:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
