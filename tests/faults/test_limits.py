"""Each limit on size, at its real value: a refusal that names it, under caps on memory and processor time."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import MIB, status, stored_id, text, toolsight, wait_until

LIMIT = 256 * MIB
NAMED = "limit of 256 MiB"
# A buffer that has just passed the limit has reserved twice as much.
CAPS = {"memory": 2 * LIMIT + 128 * MIB, "seconds": 30}
BLOCK = b"x" * MIB


def test_an_answer_over_the_limit(wrap):
    proxy = wrap(**CAPS)
    answer = proxy.call("sized", size=LIMIT + 1)
    assert status(answer) == "bad_output" and NAMED in text(answer)
    assert proxy.peak_memory() < LIMIT + 100 * MIB
    assert status(proxy.call("text")) == "ok"


def test_a_request_of_three_times_the_limit(wrap):
    proxy = wrap(**CAPS)
    proxy.write(b'{"jsonrpc":"2.0","id":"big","method":"tools/call","params":{"name":"text","arguments":{"unit":"')
    for _ in range(3 * LIMIT // MIB):
        proxy.write(BLOCK)
    proxy.write(b'"}}}\n')
    assert NAMED in proxy.answer_to("big")["error"]["message"]
    assert status(proxy.call("text")) == "ok"


@pytest.mark.parametrize(
    "command",
    [
        "observe /dev/zero",
        "observe --config /dev/zero",
        "import /dev/zero",
        "run -- cat /dev/zero",
    ],
)
def test_an_endless_input(command):
    done = toolsight(*command.split(), **CAPS)
    assert done.returncode in (2, 3) and NAMED.encode() in done.stdout + done.stderr


def test_a_line_of_records_over_the_limit_is_refused_and_the_next_is_read():
    with open("calls.jsonl", "wb") as file:
        file.seek(LIMIT + 1)
        file.write(b'\n{"kind": "command", "argv": ["true"], "response": {"exit_code": 0}}')
    done = toolsight("observe", "--jsonl", "calls.jsonl", **CAPS)
    refusal, observation = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, NAMED in refusal["error"]["message"], observation["ok"]) == (2, True, True)


def test_a_hosts_config_over_the_limit():
    with open("mcp.json", "wb") as file:
        file.truncate(LIMIT + 1)
    done = toolsight("install", "--file", "mcp.json", memory=128 * MIB, seconds=5)
    assert done.returncode == 2 and NAMED.encode() in done.stderr


def test_a_long_line_of_stderr_is_passed_on_in_pieces(wrap):
    proxy = wrap()
    proxy.call("log", line="x" * (2 * 65_536 + 5), times=1)
    wait_until(lambda: Path("stderr").read_text().count("\n") == 3)
    assert [len(line) for line in Path("stderr").read_text().splitlines()] == [65_536, 65_536, 5]


def test_lines_for_a_stderr_that_is_not_read_are_dropped_and_counted(wrap):
    proxy, count = wrap(stderr=subprocess.PIPE), 15_000
    assert status(proxy.call("log", line="x" * 999, times=count)) == "ok"
    proxy.wait_until_idle()
    proxy.process.stdin.close()
    lines = proxy.process.stderr.read().decode().splitlines()
    dropped = sum(int(line.split()[1]) for line in lines if "were dropped" in line)
    kept = lines.count("x" * 999)
    # One backlog waits, and at most one more was being written.
    assert kept + dropped == count and 4 * MIB <= kept * 1_000 <= 8 * MIB + 2_000


class Endless(BaseHTTPRequestHandler):
    """Greets as an MCP server, and answers anything else without end, in the type that the path names."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if request["method"] == "tools/call":
            return self.do_GET()
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "tools": []}
        self.begin("application/json")
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result}).encode())

    def do_GET(self):
        if "event-stream" in self.headers.get("accept", "") and self.command == "GET":
            return self.send_error(405)
        self.begin(self.path[1:])
        try:
            self.wfile.write(b"data: ")
            while True:
                self.wfile.write(BLOCK)
        except OSError:
            pass

    def begin(self, content_type):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def endless():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_an_endless_answer_of_a_remote_server(endless, content_type):
    done = toolsight("call", "get", "--timeout", "3600", "--url", f"{endless}/{content_type}", **CAPS)
    assert b'status="bad_output"' in done.stdout and NAMED.encode() in done.stdout


def test_an_endless_body_of_a_declared_tool(endless):
    Path("toolsight.toml").write_text(f'[tools.get]\ndescription = "Gets."\nhttp.url = "{endless}/text/plain"')
    done = toolsight("call", "get", "--timeout", "3600", **CAPS)
    assert b'status="bad_output"' in done.stdout and NAMED.encode() in done.stdout, done


@pytest.mark.parametrize(
    "query, words",
    [
        ({"jq": 'repeat(100000 * "x")'}, "too much output"),
        ({"jq": '2000000000 * "x"'}, "out of memory"),
        ({"jq": "def f: 1 + f; f"}, "recursed too deeply"),
        ({"jq": "." * 8_193}, "8192 bytes"),
        ({"grep": "x" * 8_193}, "8192 bytes"),
        ({"grep": r"\w{1000}"}, "size limit"),
        ({"grep": "(" * 300 + ")" * 300}, "nested parentheses"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_read_back_past_a_limit(wrap, query, words):
    proxy = wrap()
    answer = proxy.call("unruly_read_result", id=stored_id(proxy.call("text")), **query)
    assert answer["result"]["isError"] and words in text(answer)


def test_a_filter_is_stopped_after_10_s_however_long_the_calls_timeout(wrap):
    proxy = wrap("--timeout", "3600")
    answer = proxy.call("unruly_read_result", id=stored_id(proxy.call("text")), jq="last(repeat(1))")
    assert status(answer) == "timeout" and "stopped after 10 s" in text(answer)
