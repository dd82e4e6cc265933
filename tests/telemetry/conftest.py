import base64
import json
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    """Keeps the real history, config and collector out of reach."""
    for name in list(os.environ):
        if name.startswith(("OTEL_", "TOOLSIGHT_", "TRACE", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def ids_to_base64(message):
    """OTLP's JSON is protobuf's, except that ids are in hex."""
    for key in message.keys() & {"traceId", "spanId", "parentSpanId"}:
        message[key] = base64.b64encode(bytes.fromhex(message[key])).decode()
    return message


def decode(content_type, body):
    if content_type == "application/json":
        return json_format.ParseDict(json.loads(body, object_hook=ids_to_base64), ExportTraceServiceRequest())
    assert content_type == "application/x-protobuf"
    request = ExportTraceServiceRequest.FromString(body)
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size
    return request


def attributes(message):
    values = {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in message.attributes}
    assert len(values) == len(message.attributes)
    return values


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.refusals.pop(0) if self.server.refusals else 200
        if status == 200:
            self.server.requests.append((self.path, self.headers, decode(self.headers["Content-Type"], body)))
        self.server.may_answer.wait()
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.refusals = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def spans(self, count):
        """Waits for this many spans, and checks that there are no more."""
        deadline = time.monotonic() + 30
        while True:
            scopes = [it for *_, request in self.requests for it in request.resource_spans[0].scope_spans]
            spans = [span for scope in scopes for span in scope.spans]
            if len(spans) >= count or time.monotonic() > deadline:
                assert len(spans) == count
                return spans
            time.sleep(0.02)


@pytest.fixture
def collector(private_environment, monkeypatch):
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
        yield server
        server.may_answer.set()
        server.shutdown()


def toolsight(*words, **variables):
    environment = os.environ | variables
    return subprocess.run(["toolsight", *words], env=environment, input="", capture_output=True, text=True, timeout=60)


class Session:
    """A client of `toolsight wrap` or `serve` that writes its own bytes."""

    def __init__(self, *words, **variables):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(["toolsight", *words], env=os.environ | variables, text=True, **pipes)
        client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.request("initialize", json.dumps(client))
        self.send('"method":"notifications/initialized"')

    def send(self, members):
        print(f'{{"jsonrpc":"2.0",{members}}}', file=self.process.stdin, flush=True)

    def request(self, method, params):
        self.send(f'"id":"r1","method":"{method}","params":{params}')
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, name, arguments=None, **meta):
        params = {"name": name, "arguments": arguments or {}} | ({"_meta": meta} if meta else {})
        return self.request("tools/call", json.dumps(params))["content"][0]["text"]

    def finish(self):
        """Returns stderr."""
        _, stderr = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return stderr
