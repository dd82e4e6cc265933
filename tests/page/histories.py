"""Fills a history as its users do, and serves the page over it."""

import itertools
import json
import os
import subprocess
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

IDS = (f"id{number}" for number in itertools.count())


def mcp(tool, arguments, text, is_error=False):
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    return {"kind": "mcp", "tool": {"name": tool}, "arguments": arguments, "response": {"result": result}}


def command(line, code, stdout="", stderr=""):
    response = {"exit_code": code, "stdout": stdout, "stderr": stderr}
    return {"kind": "command", "argv": ["bash", "-c", line], "response": response}


def ago(**time):
    return stamp(datetime.now(timezone.utc) - timedelta(**time))


def stamp(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def event(kind, text, run, timestamp):
    header = {"format": 1, "type": "event", "id": next(IDS)}
    return header | {"event": kind, "run": run, "timestamp": timestamp, "text": text}


def lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class History:
    def __init__(self, folder, store):
        self.folder, self.store = folder, store
        self.place = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}, "text": True}

    def start(self, name, *arguments, store=None, **streams):
        words = ["toolsight", name, "--store", store or self.store, *arguments]
        return subprocess.Popen(words, **{"stdout": subprocess.PIPE, **streams}, **self.place)

    def run(self, name, *arguments, given=(), store=None):
        """Runs a command on some JSON lines, and returns what it prints."""
        with self.start(name, *arguments, store=store, stdin=subprocess.PIPE) as process:
            return process.communicate("\n".join(map(json.dumps, given)))[0]

    def observe(self, calls, *options, store=None):
        """The JSON forms of some recorded calls."""
        return lines(self.run("observe", "--jsonl", *options, given=calls, store=store))

    def record(self, tool, arguments, text, *options):
        return self.observe([mcp(tool, arguments, text)], *options)[0]

    def add(self, *items):
        """Imports events, and pairs of a recorded call and the keys of its record to set, such as its time."""
        calls, scratch = [item for item in items if isinstance(item, tuple)], f"{next(IDS)}.db"
        self.observe([call for call, _ in calls], store=scratch)
        records = iter(lines(self.run("export", store=scratch)) if calls else [])
        given = [next(records) | item[1] if isinstance(item, tuple) else item for item in items]
        assert "Imported" in self.run("import", "-", given=given)

    @contextmanager
    def served(self):
        with self.start("ui", "--listen", "127.0.0.1:0") as server:
            try:
                self.link = server.stdout.readline().split()[1]
                self.address = self.link.split("#")[0]
                yield self
            finally:
                server.terminate()

    def get(self, path, **headers):
        connection = HTTPConnection(urlsplit(self.link).netloc)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    def ask(self, route, **values):
        response = self.get(f"/api/{route}?{urlencode(values)}", Authorization="Bearer " + self.link.split("=")[1])
        assert response.status == 200, response.read()
        return json.load(response)

    def open_call(self, page, observation):
        page.goto(f"{self.address}#/call?id={observation['id']}")
        expect(page.locator(".meta code")).to_have_text(observation["id"])
