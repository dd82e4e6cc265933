"""A scripted model on loopback. It speaks the APIs of OpenAI (Responses and Chat), Gemini and Anthropic."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
ANSWER = "All done."


@dataclass
class Call:
    """A tool call that the model makes. Text as `arguments` is the input of a free-form tool."""

    name: str
    arguments: Json | str = field(default_factory=dict)
    namespace: str | None = None


# A call, or a function from what the model has seen so far to a call.
Step = Call | Callable[["Conversation"], Call]


@dataclass
class Conversation:
    """What a host sent to the model."""

    # The body of each request of the main loop. A host's side requests, as for a title, are left out.
    requests: list[Json] = field(default_factory=list)
    # For each call, all the text that the next request added: the result, and anything a hook put beside it.
    results: list[str] = field(default_factory=list)
    # What the host printed.
    output: str = ""

    @property
    def prompt(self) -> str:
        """All the text of the first request, with the tools' names and descriptions."""
        return "\n".join(texts(self.requests[0]))


def texts(value: Any) -> Iterator[str]:
    """The strings in a message, without its ids and type tags."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in ("type", "role", "id", "cache_control") and not key.endswith(("_id", "_passthrough")):
                yield from texts(item)


def since_last_call(request: Json) -> str:
    """The text that follows the model's last turn."""
    messages = request.get("input") or request.get("messages") or request["contents"]
    own = [
        place
        for place, message in enumerate(messages)
        if message.get("role") in ("assistant", "model") or message.get("type", "").endswith("_call")
    ]
    # A subagent starts with no turn of its own.
    added = messages[max(own, default=-1) + 1 :]
    # Gemini repeats the tool's name beside its response.
    parts = [part for message in added for part in message.get("parts", [message])]
    return "\n".join(texts([part.get("functionResponse", {}).get("response", part) for part in parts]))


def responses(call: Call | None, call_id: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = {"call_id": call_id, "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        elif call.name == "tool_search":
            item |= {"type": "tool_search_call", "execution": "client", "arguments": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def chat(call: Call | None, call_id: str) -> list[Json]:
    delta: Json = {"content": ANSWER}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    return [{"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}]}]


def gemini(call: Call | None, _: str) -> list[Json]:
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": ANSWER}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def anthropic(call: Call | None, call_id: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


APIS = {"/responses": responses, "/chat/completions": chat, ":streamGenerateContent": gemini, "/messages": anthropic}


class Model(ThreadingHTTPServer):
    """Makes each call of its script in turn, and then gives `ANSWER`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls_made = 0
        self.start([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def start(self, script: list[Step]) -> Conversation:
        self.script, self.conversation = script, Conversation()
        return self.conversation

    def next_call(self, request: Json) -> Call | None:
        # Codex may list its tools among the messages.
        if not request.get("tools") and "input" not in request:
            return None
        seen = self.conversation
        if 0 < len(seen.requests) <= len(self.script):
            seen.results.append(since_last_call(request))
        seen.requests.append(request)
        if len(seen.requests) > len(self.script):
            return None
        self.calls_made += 1
        step = self.script[len(seen.results)]
        return step(seen) if callable(step) else step


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for ending, api in APIS.items() if self.path.split("?")[0].endswith(ending)), None)
        if api is None:
            return self.send_error(404)
        events = api(self.server.next_call(request), f"call_{self.server.calls_made}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
