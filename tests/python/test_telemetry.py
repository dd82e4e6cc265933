import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SCRIPT = """
import toolsight

@toolsight.tool
def count_pots() -> int:
    return 3

count_pots()
"""


def test_a_short_script_sends_its_spans_before_it_exits():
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
    assert b"execute_tool count_pots" in b"".join(bodies)
