#!/usr/bin/env python3
"""Time one hook event, with the history on and rules to check, against the start of Python.

    hook.py target/release/toolsight [--calls N] [--rounds N]

Each event is a new process, as under a host. It is timed early in a conversation, and again after N calls. Python is
a new environment with no packages, since those can slow its start several times over.
The run fails if a mean is over half of that of Python.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

MOST_RATIO = 0.5
RULES = """
[[rules]]
tool = "Bash"
require = \x27!arguments.command.contains("rm -rf")\x27

[[rules]]
tool = "Bash"
require = \x27!arguments.command.contains("git push") || !history.exists(o, o.tool == "WebFetch")\x27
max_calls = 1000000
"""
SOURCE = "".join(f"def fire_{n}(kiln):\n    return kiln.heat({n}, glaze=None)\n" for n in range(100))
PASSED = "".join(f"ok  \texample.com/kiln/part{n}\t0.0{n}s\n" for n in range(30))
FAILED = PASSED + "--- FAIL: TestGlaze (0.00s)\n    glaze_test.go:41: got 3, want 4\nFAIL\n"
TESTS = {"command": "go test ./... 2>&1 | tail -40"}
# The tool, its arguments and its result.
CALLS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "passing tests": ("Bash", TESTS, {"stdout": PASSED, "stderr": ""}),
    "a hidden failure": ("Bash", TESTS, {"stdout": FAILED, "stderr": ""}),
    "a file of 5 KB": ("Read", {"file_path": "/kiln.py"}, {"type": "text", "file": {"content": SOURCE}}),
}


class Conversation:
    def __init__(self, binary: str, home: Path) -> None:
        self.binary, self.home, self.ids = binary, home, itertools.count()
        config = home / ".config/toolsight/config.toml"
        config.parent.mkdir(parents=True)
        config.write_text(RULES)
        venv.create(home / "venv", symlinks=True)
        self.python = str(home / "venv/bin/python")

    def run(self, command: list[str], stdin: str = "") -> tuple[float, str]:
        """The milliseconds that a process takes, and what it prints."""
        start = time.perf_counter()
        done = subprocess.run(
            command, input=stdin, env={"HOME": str(self.home)}, cwd=self.home, capture_output=True, text=True
        )
        elapsed = (time.perf_counter() - start) * 1e3
        assert done.returncode == 0 and not done.stderr, done.stderr
        return elapsed, done.stdout

    def call(self, name: str) -> tuple[float, float]:
        """Sends the events before and after a call, and returns the time of each."""
        tool, arguments, result = CALLS[name]
        event = {"session_id": "bench", "tool_use_id": f"t{next(self.ids)}", "tool_name": tool, "tool_input": arguments}
        hook = [self.binary, "hook"]
        before, denial = self.run(hook, json.dumps(event | {"hook_event_name": "PreToolUse"}))
        after, note = self.run(hook, json.dumps(event | {"hook_event_name": "PostToolUse", "tool_response": result}))
        assert not denial and bool(note) == (name == "a hidden failure"), (denial, note)
        return before, after

    def lengthen(self, calls: int) -> None:
        """Adds copies of the calls so far, and has the rules read them once."""
        records = [json.loads(line) for line in self.run([self.binary, "export"])[1].splitlines()]
        copies = (record | {"id": f"copy{n}"} for n, record in zip(range(calls), itertools.cycle(records)))
        subprocess.run(
            [self.binary, "import"],
            input="\n".join(map(json.dumps, copies)),
            env={"HOME": str(self.home)},
            cwd=self.home,
            capture_output=True,
            text=True,
            check=True,
        )
        print(f"The first check after importing {calls:,} calls: {self.call(next(iter(CALLS)))[0]:.1f} ms")

    def measure(self, title: str, rounds: int) -> bool:
        times: dict[str, list[float]] = {}
        for _, name in itertools.product(range(rounds), CALLS):
            before, after = self.call(name)
            times.setdefault(f"before {CALLS[name][0]}", []).append(before)
            times.setdefault(f"after {name}", []).append(after)
            times.setdefault("python3 -c pass", []).append(self.run([self.python, "-c", "pass"])[0])
        python = statistics.mean(times["python3 -c pass"])
        print(f"\n{title:<28}median ms   mean ms   mean / Python")
        for name, all_ms in sorted(times.items()):
            mean = statistics.mean(all_ms)
            print(f"{name:<28}{statistics.median(all_ms):>9.2f}{mean:>10.2f}{mean / python:>16.2f}")
        del times["python3 -c pass"]
        return all(statistics.mean(all_ms) <= MOST_RATIO * python for all_ms in times.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        conversation = Conversation(args.binary, Path(home))
        conversation.call("passing tests")
        early = conversation.measure("Early", args.rounds)
        conversation.lengthen(args.calls)
        late = conversation.measure(f"After {args.calls:,} calls", args.rounds)
    return 0 if early and late else 1


if __name__ == "__main__":
    sys.exit(main())
