import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SCRIPT = """
import toolsight
from opentelemetry import trace

@toolsight.tool
def count_pots() -> int:
    return 3

count_pots()
parent = trace.SpanContext(int.from_bytes(b"the-apps-traceid"), int.from_bytes(b"app-span"), False, trace.TraceFlags(1))
with trace.use_span(trace.NonRecordingSpan(parent)):
    count_pots()
"""


def test_a_short_script_sends_its_spans_before_it_exits_under_the_applications_span():
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
        env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        subprocess.run([sys.executable, "-c", SCRIPT], env=env, check=True)
        server.shutdown()
    spans = b"".join(bodies)
    assert [spans.count(part) for part in (b"execute_tool count_pots", b"the-apps-traceid", b"app-span")] == [2, 1, 1]
