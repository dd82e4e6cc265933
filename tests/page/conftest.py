import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

# Keeps Chromium from calling anything but the page.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


class History:
    """A store, and the page over it."""

    def __init__(self, folder):
        self.folder = folder
        self.store = ["--store", str(folder / "history.db")]

    def run(self, command, *arguments, given=""):
        words = ["toolsight", command, *self.store, *arguments]
        return subprocess.run(words, input=given, capture_output=True, text=True, cwd=self.folder).stdout

    def record(self, tool, arguments, text, *options):
        """Observes one result, and returns the JSON form."""
        response = {"result": {"content": [{"type": "text", "text": text}]}}
        call = {"kind": "mcp", "tool": {"name": tool}, "arguments": arguments, "response": response}
        return json.loads(self.run("observe", "--jsonl", *options, given=json.dumps(call)))

    @contextmanager
    def served(self):
        command = ["toolsight", "ui", *self.store, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            self.link = server.stdout.readline().split()[1]
            self.address = self.link.split("#")[0]
            try:
                yield self
            finally:
                server.terminate()


@pytest.fixture
def history(tmp_path):
    with History(tmp_path).served() as history:
        yield history


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, history):
    """The open page. A script error, a dialog, a breach of the content policy or an outside request fails the test."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(history.address) or faults.append(request.url))
        page.goto(history.link)
        yield page
    assert faults == []
