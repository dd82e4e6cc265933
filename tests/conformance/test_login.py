"""`login` and `logout`, and proxies that use the login, against the official Python SDK's authorization server."""

import json
import os
import pty
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from http.client import HTTPConnection
from pathlib import Path

import pytest

BROWSER = f"{sys.executable} -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])'"
PIPE = subprocess.PIPE


def toolsight(*arguments):
    return subprocess.run(["toolsight", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)


class Shop:
    def __init__(self, origin):
        self.origin, self.url, self.proxies = origin, f"{origin}/mcp", []

    def state(self, **changes):
        return json.load(urllib.request.urlopen(f"{self.origin}/state", json.dumps(changes).encode()))

    def log_in(self):
        done = toolsight("login", self.url)
        assert (done.returncode, done.stdout.splitlines()[-1]) == (0, f"Logged in to {self.url}."), done
        return done.stdout + done.stderr

    def expire_access_token(self):
        self.state(valid=self.state()["valid"][1:])

    def order(self, *options):
        done = toolsight("call", "order", "item=tea", "--url", self.url, *options)
        return done.stdout + done.stderr

    def proxy(self, *arguments):
        self.proxies.append(Proxy(["toolsight", *(arguments or ["wrap", "--url", self.url])]))
        return self.proxies[-1]


class Proxy:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True)
        self.requests = 0
        client = {"name": "test", "version": "1"}
        self.send("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.greeting = self.next()["result"]
        print('{"jsonrpc":"2.0","method":"notifications/initialized"}', file=self.process.stdin, flush=True)

    def send(self, method, **params):
        self.requests += 1
        request = {"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def next(self):
        return json.loads(self.process.stdout.readline())

    def order(self, tool="order"):
        self.send("tools/call", name=tool, arguments={"item": f"tea {self.requests}"})

    def observation(self):
        while "result" not in (message := self.next()):
            pass
        return message["result"]["content"][0]["text"]


@pytest.fixture
def shop(request, start, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("BROWSER", BROWSER)
    shop = Shop(start(sys.executable, Path(__file__).parent / "login_server.py", getattr(request, "param", "http")))
    yield shop
    for proxy in shop.proxies:
        proxy.process.kill()


@pytest.mark.parametrize("shop", ["http", "sse"], indirect=True)
def test_a_login_serves_calls_until_the_logout(shop, tmp_path):
    refused = shop.order()
    assert 'status="unauthorized"' in refused and f"`toolsight login {shop.url}`" in refused
    shop.log_in()
    assert "ordered tea" in shop.order()
    logins = tmp_path / "data/toolsight/logins"
    assert [path.stat().st_mode & 0o777 for path in [logins, *logins.iterdir()]] == [0o700, 0o600, 0o600]
    assert "Renew the credential" in shop.order("--header", "Authorization: Bearer the-owners-own")

    out = toolsight("logout", f"{shop.url}/")
    assert (out.returncode, out.stderr, shop.state()["valid"], list(logins.glob("*.json"))) == (0, "", [], [])
    assert "toolsight login" in shop.order() and toolsight("logout", shop.url).returncode == 1


def test_proxies_refresh_at_once_and_no_token_is_shown_or_kept(shop, tmp_path):
    seen = shop.log_in()
    proxies, rounds = [shop.proxy() for _ in range(6)], 5
    for _ in range(rounds):
        shop.expire_access_token()
        for proxy in proxies * 2:
            proxy.order()
        observations = [proxy.observation() for proxy in proxies * 2]
        assert all('status="ok"' in it and "with [redacted]" in it for it in observations), observations
        seen += "".join(observations)
    state = shop.state()
    assert (len(state["spent"]), state["reuses"], state["calls"]) == (rounds, 0, rounds * 12)

    seen += "".join("".join(proxy.process.communicate()) for proxy in proxies)
    exported = toolsight("export").stdout
    assert exported.count("ordered tea") >= rounds * 12
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.parent.name != "logins"]
    seen += exported + "".join(path.read_text("latin-1") for path in files)
    assert [token for token in state["issued"] if token in seen] == []


def test_a_token_is_refreshed_before_it_expires(shop):
    shop.state(life=2)
    shop.log_in()
    shop.state(life=3600)
    time.sleep(2)
    assert "ordered tea" in shop.order() and len(shop.state()["spent"]) == 1


def test_a_cancelled_call_does_not_lose_the_rotated_token(shop):
    shop.log_in()
    proxy = shop.proxy()
    proxy.order()
    proxy.observation()
    shop.state(refresh_seconds=1)
    shop.expire_access_token()
    proxy.order()
    while not shop.state()["spent"]:
        time.sleep(0.02)
    cancellation = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": proxy.requests}}
    print(json.dumps(cancellation), file=proxy.process.stdin, flush=True)
    assert "ordered tea" in shop.order() and shop.state()["reuses"] == 0


def test_an_outage_keeps_the_login_and_a_refusal_ends_it(shop):
    shop.log_in()
    shop.expire_access_token()
    shop.state(is_down=True)
    during = shop.order()
    assert 'status="unavailable"' in during and "cannot renew the login" in during, during
    shop.state(is_down=False)
    assert "ordered tea" in shop.order()
    shop.state(valid=[])
    after = shop.order()
    assert 'status="unauthorized"' in after and f"`toolsight login {shop.url}`" in after


def test_a_running_proxy_takes_up_a_login_and_a_logout(shop):
    proxy, command = shop.proxy(), f"`toolsight login {shop.url}`"
    assert command in proxy.greeting["instructions"]
    proxy.order()
    assert command in proxy.observation()
    shop.log_in()
    assert proxy.next()["method"] == "notifications/tools/list_changed"
    proxy.order()
    assert "ordered tea" in proxy.observation()
    toolsight("logout", shop.url)
    proxy.order()
    assert command in proxy.observation()


def test_a_server_of_the_config_uses_the_login(shop, tmp_path):
    (tmp_path / "shop.toml").write_text(f'[servers.shop]\nurl = "{shop.url}"')
    proxy = shop.proxy("serve", "--config", "shop.toml")
    proxy.order("shop_order")
    assert f"`toolsight login {shop.url}`" in proxy.observation()
    shop.log_in()
    for _ in range(2):
        proxy.order("shop_order")
        assert "with [redacted]" in proxy.observation()
        shop.expire_access_token()


def test_install_wraps_a_remote_server_only_after_the_login(shop, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"shop": {"type": "http", "url": shop.url}}}))
    command = [shutil.which("toolsight"), "install", "--remote", "--file", config]
    env = {name: os.environ[name] for name in ["HOME", "XDG_DATA_HOME"]}
    before = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "toolsight login" in before.stdout + before.stderr and "wrap" not in config.read_text()
    shop.log_in()
    subprocess.run(command, env=env, check=True)
    proxy = shop.proxy(*json.loads(config.read_text())["mcpServers"]["shop"]["args"])
    proxy.order()
    assert "ordered tea" in proxy.observation()


def test_no_token_reaches_another_origin(shop):
    shop.state(life=2)
    shop.log_in()
    time.sleep(2)
    with socket.create_server(("127.0.0.1", 0)) as other:
        shop.state(moved_to=f"http://127.0.0.1:{other.getsockname()[1]}/mcp")
        assert "HTTP 307" in shop.order()
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    shop.state(moved_to=None)
    # The same server under another name is another origin.
    assert "toolsight login" in toolsight("call", "order", "--url", shop.url.replace("127.0.0.1", "localhost")).stdout
    assert "ordered tea" in shop.order()


def test_a_login_that_is_denied_leaves_the_one_before(shop):
    shop.log_in()
    shop.state(allows=False)
    denied = toolsight("login", shop.url)
    assert denied.returncode == 2 and "did not allow the login: access_denied" in denied.stderr
    assert "often ends in /mcp" in toolsight("login", shop.origin).stderr
    assert "ordered tea" in shop.order()


def test_the_address_can_be_pasted_and_a_stray_one_is_ignored(shop):
    terminal, theirs = pty.openpty()
    login = subprocess.Popen(["toolsight", "login", shop.url, "--no-browser"], stdin=theirs, stdout=PIPE, text=True)
    browser = HTTPConnection(shop.origin.removeprefix("http://"))
    browser.request("GET", login.stdout.readline().strip().removeprefix(f"Open {shop.origin}"))
    address = browser.getresponse().headers["Location"]
    stray = re.sub(r"(code|state)=", r"\1=other", address)
    with pytest.raises(urllib.error.HTTPError):
        urllib.request.urlopen(stray)
    os.write(terminal, f"{stray}\n{address}\n".encode())
    assert login.wait(60) == 0 and "ordered tea" in shop.order()
