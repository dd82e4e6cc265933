"""The page over a new SQLite file, or over a new database of the server in TOOLSIGHT_TEST_POSTGRES."""

import os
import shutil
import subprocess
import uuid

import pytest
from histories import History
from playwright.sync_api import expect, sync_playwright

# Keeps Chromium from calling anything but the page.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture
def history(tmp_path):
    store = str(tmp_path / "history.db")
    if server := os.environ.get("TOOLSIGHT_TEST_POSTGRES"):
        name = f"page_{uuid.uuid4().hex}"
        subprocess.run(["psql", server, "-qc", f"CREATE DATABASE {name}"], check=True)
        store = server.replace("/postgres?", f"/{name}?")
    with History(tmp_path, store).served() as history:
        yield history


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, history):
    """The open page. A script error, a dialog, a breach of the content policy or an outside request fails the test."""
    faults = []
    # Days in this zone start at 18:30 of UTC, in the middle of one of the history's hours.
    options = {"timezone_id": "Asia/Kolkata", "locale": "en-US", "permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(history.address) or faults.append(request.url))
        page.goto(history.link)
        yield page
    assert faults == []
