"""Runs the command under caps on memory and processor time, which hold however busy the machine is."""

import contextlib
import json
import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

MIB = 1 << 20
SERVER = [sys.executable, "-S", str(Path(__file__).parent / "server.py")]


def capped(memory=1024 * MIB, seconds=60):
    def lower():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return lower


def toolsight(*arguments, stdin=b"", launcher=(), **caps):
    command = [*launcher, "toolsight", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, preexec_fn=capped(**caps))


def configure(text):
    """Writes the folder's config and trusts it."""
    Path("toolsight.toml").write_text(text)
    assert toolsight("trust").returncode == 0


def wait_until(is_so):
    while not is_so():
        time.sleep(0.05)


def status(answer):
    return answer["result"]["_meta"]["toolsight/observation"]["status"]


def stored_id(answer):
    return answer["result"]["_meta"]["toolsight/observation"]["id"]


def text(answer):
    return answer["result"]["content"][0]["text"]


class Proxy:
    """`toolsight wrap` around server.py. Its output is read only when the test asks for a message."""

    def __init__(self, *options, stderr=None, launcher=(), **caps):
        with open("stderr", "ab") as log:
            self.process = subprocess.Popen(
                [*launcher, "toolsight", "wrap", *options, "--", *SERVER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr or log,
                preexec_fn=capped(**caps),
            )
        self.last_id = 0

    def greet(self):
        self.answer_to(self.send("initialize", {}))
        self.answer_to(self.send("tools/list", {}))
        return self

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def write_meanwhile(self, data):
        """Writes on another thread, since the proxy may not read until we do."""

        def write():
            with contextlib.suppress(BrokenPipeError):
                self.write(data)

        threading.Thread(target=write, daemon=True).start()

    def line(self, method, params):
        self.last_id += 1
        return json.dumps({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).encode() + b"\n"

    def call_line(self, tool, **arguments):
        return self.line("tools/call", {"name": tool, "arguments": arguments})

    def send(self, method, params):
        self.write(self.line(method, params))
        return self.last_id

    def next(self):
        line = self.process.stdout.readline()
        assert line, f"the proxy ended with {self.process.wait()}: {Path('stderr').read_text()[-500:]}"
        return json.loads(line)

    def answer_to(self, request_id):
        while True:
            message = self.next()
            if message.get("id") == request_id and "method" not in message:
                return message

    def call(self, tool, **arguments):
        self.write(self.call_line(tool, **arguments))
        return self.answer_to(self.last_id)

    def finish(self):
        self.process.stdin.close()
        while self.process.stdout.read(MIB):
            pass
        assert self.process.wait() == 0

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}")

    def peak_memory(self):
        return int(self.proc("status").read_text().split("VmHWM:")[1].split()[0]) << 10

    def processor_seconds(self):
        fields = self.proc("stat").read_text().rsplit(")")[-1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_until_idle(self):
        """A wait that ends early can only let a fault pass, never fail a sound proxy."""
        while True:
            before = self.processor_seconds()
            time.sleep(0.6)
            if self.processor_seconds() - before < 0.05:
                return
