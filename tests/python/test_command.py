import json
import signal
import subprocess
import sys

import pytest
import toolsight


@pytest.fixture(params=["script", "module"])
def command(request, script):
    return [script] if request.param == "script" else [sys.executable, "-m", "toolsight"]


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def test_demo(command):
    assert 'status="partial"' in output(*command, "demo")


def test_exit_codes(command):
    assert subprocess.run([*command, "observe"], input=b"[]", capture_output=True).returncode == 1
    assert subprocess.run([*command, "nonsense"], capture_output=True).returncode == 2


def test_jq_ignores_modules_in_the_working_folder(script, home):
    kept = toolsight.Toolbox([lambda: [20, 22]], store="calls.db").call("<lambda>")
    (home / "json.py").write_text("raise SystemExit(9)")
    assert "\n42\n" in output(script, "read", kept.id, "--jq", "add", "--store", "calls.db")


def test_install_names_the_script(command, script, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (home / "mcp.json").write_text('{"mcpServers": {"notes": {"command": "notes-server"}}}')
    output(*command, "install", "--file", "mcp.json")
    assert json.loads((home / "mcp.json").read_text())["mcpServers"]["notes"]["command"] == script


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_wrap_answers_and_ends(command, ending):
    words = [*command, "wrap", "--", *command, "demo-server"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as proxy:

        def ask(method, params):
            proxy.stdin.write(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode())
            proxy.stdin.write(b"\n")
            proxy.stdin.flush()
            return json.loads(proxy.stdout.readline())["result"]

        client = {"name": "test", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        assert 'status="partial"' in ask("tools/call", {"name": "list_orders"})["content"][0]["text"]
        if ending:
            proxy.send_signal(ending)
        else:
            proxy.stdin.close()
        proxy.wait(60)
        assert b"Traceback" not in proxy.stderr.read()


def test_ctrl_c_ends_a_wait_in_the_library():
    program = """if True:
        import signal, threading, toolsight
        signal.signal(signal.SIGINT, signal.default_int_handler)
        toolbox = toolsight.Toolbox(config={"tools": {"nap": {"command": ["sleep", "600"], "timeout": 600}}})
        try:
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            toolbox.call("nap")
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120).stdout == b"interrupted\n"
