"""Audits public MCP servers, and repeats each error's call without toolsight. Run bench/audit_servers.sh."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# For each server: its command, and the reading tools that it does not mark as such.
SERVERS = {
    "filesystem": ("mcp-server-filesystem .", ""),
    "everything": ("mcp-server-everything stdio", ""),
    "memory": ("mcp-server-memory", ""),
    "git": ("mcp-server-git", ""),
    "time": ("mcp-server-time", ""),
    "sqlite": ("mcp-server-sqlite --db-path shop.db", "read_query,list_tables,describe_table"),
    "duckdb": ("mcp-server-duckdb --db-path shop.duckdb", "query"),
    "text-editor": ("mcp-text-editor", "get_text_file_contents"),
    "excel": ("excel-mcp-server stdio", ""),
    "word": ("word_mcp_server", ""),
}
EXAMPLES = """
tools.git_show.examples = [{ repo_path = ".", revision = "HEAD" }]
tools.git_log.examples = [{ repo_path = "." }]
tools.read_text_file.examples = [{ path = "notes.txt" }]
tools.describe_table.examples = [{ table_name = "orders" }]
"""


def prepare(folder: Path) -> dict[str, str]:
    """Fills the servers' folder, and returns an environment with nothing private and no update checks."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "DO_NOT_TRACK": "1",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "MCP_TRANSPORT": "stdio",
        "MEMORY_FILE_PATH": str(folder / "memory.jsonl"),
    }
    (folder / "notes.txt").write_text("Fire the kiln on Monday.\n")
    (folder / "toolsight.toml").write_text(EXAMPLES)
    sqlite3.connect(folder / "shop.db").execute("create table orders (id integer)").connection.close()
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for step in (["init", "-q"], ["add", "notes.txt"], ["commit", "-qm", "Add notes"]):
        subprocess.run([*git, *step], cwd=folder, env=env, check=True)
    return env


def raw_answers(command: str, findings: list[Any], env: dict[str, str]) -> list[Any]:
    """What the server answers to each finding's call, over plain JSON-RPC."""
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command.split(), stdin=pipe, stdout=pipe, stderr=null, cwd=env["HOME"], env=env, text=True
    ) as server:

        def send(**message: Any) -> Any:
            assert server.stdin and server.stdout
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            replies = (json.loads(line) for line in server.stdout if line.startswith("{"))
            return next(it for it in replies if it.get("id") == message["id"]) if "id" in message else None

        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send(id=0, method="initialize", params=hello)
        send(method="notifications/initialized")
        calls = ({"name": it["tool"], "arguments": it["arguments"]} for it in findings)
        answers = [send(id=n, method="tools/call", params=call) for n, call in enumerate(calls, 1)]
        server.terminate()
    return answers


def main(toolsight: str, chosen: list[str]) -> None:
    for name in chosen or SERVERS:
        command, unmarked = SERVERS[name]
        with tempfile.TemporaryDirectory() as folder:
            env = prepare(Path(folder))

            def audit(*words: str, env: dict[str, str] = env, unmarked: str = unmarked) -> Any:
                named = ["--tool", unmarked] if unmarked else []
                argv = [toolsight, "audit", "--format", "json", *named, *words]
                return json.loads(subprocess.run(argv, cwd=env["HOME"], env=env, stdout=subprocess.PIPE).stdout)

            def errors(report: Any) -> list[Any]:
                return [it for it in report["findings"] if it["severity"] == "error"]

            report = audit("--write", "--", *command.split())
            found = errors(report)
            left = errors(audit("--", toolsight, "wrap", "--", *command.split())) if found else []
            called = sum(not it["skipped"] for it in report["tools"])
            calls = sum(it["calls"] for it in report["tools"])
            warnings = len(report["findings"]) - len(found)
            row = (name, f"{called} of {len(report['tools'])}", calls, len(found), warnings, len(left))
            print("|", " | ".join(map(str, row)), "|", flush=True)
            for finding, answer in zip(found, raw_answers(command, found, env) if found else [], strict=True):
                result = answer.get("result", answer)
                print(f"    {finding['rule']}: {finding['tool']} {json.dumps(finding['arguments'])}")
                print(f"      isError={result.get('isError')} {json.dumps(result.get('content', result))[:300]}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
