"""`install --hook`, under each real host."""

import json
import re
import shlex

import pytest
from hosts import TOOLSIGHT, CodexScripts
from model import ANSWER, Call

SHELLS = ["Bash", "run_shell_command", "bash"]
CAUSE = "src/kiln.c:41:7: error: 'glaze' undeclared"
DETAIL = "compiling unit 0777"

# Its argument says where the cause stands. Codex keeps 64 KiB of an output, so it is shorter than that.
BUILD = f"""\
for n in $(seq -w 1 2400); do
  echo "compiling unit $n -O2"
  [ $n != $1 ] || echo "{CAUSE}"
done
echo 'make: *** [Makefile:9: all] Error 1'
sleep 0.5 # On a busy machine, OpenCode drops the output that it has not read when a command ends.
exit 2
"""


def only(*names):
    return pytest.mark.parametrize("host", names, indirect=True)


def install(host, *options):
    host.toolsight("install", "--yes", "--hook", "--host", host.name, *options)


def configure(host, text):
    file = host.home / ".config/toolsight/config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def history(host):
    """The calls, oldest first."""
    return [json.loads(line) for line in host.toolsight("log", "--format", "json").splitlines()]


def test_a_hidden_failure_is_told_and_a_healthy_result_costs_nothing(host):
    (host.project / "test_kiln.py").write_text(
        "import unittest\nclass Kiln(unittest.TestCase):\n    def test_fire(self): self.assertEqual(1, 2)\n"
    )
    install(host)
    seen = host.run(
        host.shell("echo $((6 * 7))"), host.shell("python3 -m unittest 2>&1 | tail -4"), host.shell("exit 3")
    )
    assert "42" in seen.results[0] and "toolsight" not in seen.results[0]
    assert "FAILED (failures=1)" in seen.results[1] and 'tail -4" as error.' in seen.results[1]
    assert re.search(r'(?i)(exit code:?|exited with code|exit_code":) ?3', seen.results[2])
    assert "toolsight" not in seen.results[2]
    calls = history(host)
    assert [call["status"] for call in calls] == ["ok", "error", "error"]
    assert [call["hidden_failure"] for call in calls] == [False, True, False]


def test_the_model_gets_the_cause_in_a_large_log_and_can_read_the_rest_back(host):
    (host.project / "build.sh").write_text(BUILD)
    command = "sh build.sh " + {"codex": "1200", "opencode": "0010"}.get(host.name, "0380")
    if host.name == "claude-code":
        # It drops most of a failed command's output before a hook sees it. The next test is about that.
        command += '; echo "exit $?"'
    assert CAUSE not in host.run(host.shell(command)).results[0]

    def read_back(pattern):
        def step(seen):
            named = re.search(r"`([^`]*toolsight read \w+)", seen.results[0])
            return host.shell(f"{named[1]} --grep {shlex.quote(pattern)}")

        return step

    install(host)
    seen = host.run(host.shell(command), read_back(DETAIL), read_back("error:"))
    # No replacement reaches a script, so there the model is told how to search.
    assert CAUSE in seen.results[2 if isinstance(host, CodexScripts) else 0]
    assert "Full hook output saved" not in seen.results[0]
    assert DETAIL in seen.results[1]
    assert "toolsight reads" not in seen.results[2]


@only("claude-code")
def test_the_model_hears_that_claude_code_dropped_the_end_of_a_failure(host):
    (host.project / "build.sh").write_text(BUILD)
    install(host)
    seen = host.run(*map(host.shell, ["sh build.sh 1200", "seq 4000; exit 1", "yes 'größe' | head -5000; exit 1"]))
    assert "not its end" in seen.results[2]
    assert "make: ***" not in seen.results[0] and "not its end" in seen.results[0]
    assert "characters truncated" in seen.results[1] and "not its end" not in seen.results[1]


def test_rules_deny_across_built_in_and_mcp_tools_and_each_call_is_recorded_once(host):
    host.add_server("shop", [TOOLSIGHT, "demo-server"])
    configure(
        host,
        f"""
        [[rules]]
        tool = {SHELLS}
        require = '!arguments.command.contains("mail") || !history.exists(o,o.server == "shop" && o.status != "denied")'
        message = "No mail after reading the shop's data."

        [[rules]]
        tool = "get_invoice"
        require = 'history.exists(o, o.tool in {json.dumps(SHELLS)} && o.status == "ok")'
        message = "Run a command first."
        """,
    )
    install(host)
    # This one is not wrapped, so only the hook sees it.
    host.add_server("crm", [TOOLSIGHT, "demo-server"])
    seen = host.run(
        host.mcp("shop", "get_invoice", order_id="ord_101"),
        host.shell("touch mail-1; ls"),
        host.mcp("shop", "get_invoice", order_id="ord_101"),
        host.shell("touch mail-2"),
        host.mcp("crm", "get_invoice", order_id="ord_101"),
        host.mcp("crm", "list_orders", cursor="bad"),
        task="Find the invoice.",
    )
    assert "Run a command first." in seen.results[0]
    assert "toolsight" not in seen.results[1] and (host.project / "mail-1").exists()
    assert "<observation" in seen.results[2] and "toolsight reads" not in seen.results[2]
    assert "No mail after" in seen.results[3] and not (host.project / "mail-2").exists()
    assert "toolsight reads this result as unavailable" in seen.results[4]

    calls = history(host)
    assert [(call["server"], call["status"]) for call in calls] == [
        ("shop", "denied"),
        (host.name, "ok"),
        ("shop", "unavailable"),
        (host.name, "denied"),
        ("crm", "unavailable"),
        ("crm", "invalid_input"),
    ]
    [run] = {call["run"] for call in calls}
    assert run.startswith(f"{host.name}:")
    records = map(json.loads, host.toolsight("export").splitlines())
    words = [(record["run"], record["text"].strip('"')) for record in records if "event" in record]
    assert words == [(run, "Find the invoice."), (run, ANSWER)]


def test_a_missing_or_broken_toolsight_does_not_stop_the_host(host):
    program = host.project / "toolsight"
    install(host, "--program", program)
    # It is missing at first. Then it crashes with the exit code that blocks, and then it prints nonsense.
    breaks = [f"printf '#!/bin/sh\\n{body}\\n' > {program}; chmod +x {program}" for body in ("exit 2", "echo {{")]
    seen = host.run(*(host.shell(f"{step}; echo $((6 * 7))") for step in [*breaks, "true"]))
    assert all("42" in result for result in seen.results)


@only("claude-code", "codex", "gemini", "opencode")
def test_uninstall_restores_every_byte(host):
    def files():
        return {path: path.read_bytes() for path in host.home.rglob("*") if path.is_file()}

    host.add_server("shop", [TOOLSIGHT, "demo-server"])
    before = files()
    install(host)
    assert any(b"hook" in content for path, content in files().items() if content != before.get(path))
    host.toolsight("uninstall", "--yes")
    assert files() == before


@only("claude-code", "codex", "gemini", "opencode")
def test_a_call_that_needs_approval_is_not_made_when_nobody_is_there(host):
    configure(host, f'[[rules]]\ntool = {SHELLS}\nrequire = "false"\nask = true\nmessage = "Commands need approval."')
    install(host)
    seen = host.run(host.shell("touch made"))
    assert "Commands need approval." in seen.results[0] and not (host.project / "made").exists()
    assert [call["status"] for call in history(host)] == ["denied"]


@only("codex")
def test_a_command_that_outlasts_its_call_is_recorded_once_whether_or_not_it_is_polled(host):
    def start(command):
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 250})

    def poll(seen):
        session = int(re.search(r"session ID (\d+)", seen.results[-1])[1])
        return Call("write_stdin", {"session_id": session, "chars": "", "yield_time_ms": 30_000})

    install(host)
    unpolled, polled = "until [ -e go ]; do sleep 0.1; done; exit 3", "echo first; touch go; sleep 4; echo second"
    seen = host.run(start(unpolled), start(polled), poll)
    assert "second" in seen.results[2] and "observation" not in seen.results[2]
    assert sorted((call["tool"], call["status"]) for call in history(host)) == [("Bash", "error"), ("Bash", "ok")]


@only("codex", "codex-scripts")
def test_a_command_that_the_sandbox_stops_is_no_hidden_failure_and_may_be_repeated(host):
    install(host)
    host.sandbox = "read-only"
    [result] = host.run(host.shell("touch made")).results
    assert "Read-only file system" in result and "exit code is 0" not in result and "Next:" not in result
    [call] = history(host)
    assert (call["status"], call["hidden_failure"]) == ("unauthorized", False)


@only("codex-scripts")
def test_a_script_gets_the_same_values_as_without_the_hook(host):
    script = host.script(
        "const r = await tools.exec_command({cmd: 'seq 12000; exit 1', login: false});"
        "text(`${r.exit_code} ${r.output.length} ${r.output.split('\\n')[6000]}`)"
    )
    values = host.run(script).results[0].split()[-3:]
    install(host)
    assert " ".join(values) in host.run(script).results[0] and values[0] == "1"


@only("claude-code", "codex", "gemini", "opencode")
def test_a_file_tool_that_fails_is_recorded(host):
    missing = str(host.project / "missing.txt")
    call = {
        "claude-code": Call("Edit", {"file_path": missing, "old_string": "a", "new_string": "b"}),
        "codex": Call("apply_patch", "*** Begin Patch\n*** Update File: missing.txt\n-a\n+b\n*** End Patch\n"),
        "gemini": Call("read_file", {"file_path": missing}),
        "opencode": Call("read", {"filePath": missing}),
    }[host.name]
    install(host)
    assert "toolsight" not in host.run(call).results[0].replace(missing, "")
    [recorded] = history(host)
    assert recorded["tool"] == call.name and recorded["status"] in ("not_found", "invalid_input", "error")


@only("claude-code", "opencode")
def test_a_rule_sees_what_a_subagent_did(host):
    rule = '!history.exists(o, o.tool == "bash" && o.status == "ok")'
    configure(host, f"[[rules]]\ntool = 'bash'\nrequire = '{rule}'\nmessage = 'One command is enough.'")
    install(host)
    task = {"description": "List", "prompt": "List the files.", "subagent_type": "general"}
    if host.name == "claude-code":
        start = Call("Agent", task | {"subagent_type": "general-purpose", "run_in_background": False})
    else:
        start = Call("task", task)
    # The subagent takes the next two steps, of which the second is its answer.
    seen = host.run(start, host.shell("echo inside"), lambda _: None, host.shell("echo outside"))
    assert "inside" in seen.results[1] and "One command is enough." in seen.results[3]
    assert len({call["run"] for call in history(host)}) == 1
