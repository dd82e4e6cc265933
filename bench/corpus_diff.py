#!/usr/bin/env python3
"""Shows each observation that differs between two builds, over a corpus of recorded calls, grouped by rule.

    corpus_diff.py OLD NEW calls/*.jsonl
    corpus_diff.py OLD NEW calls/*.jsonl --every 10 --examples 5 --verdicts

OLD and NEW are toolsight programs. The files hold the records that `toolsight observe --jsonl` reads, each with
an optional `id`. It exits with 1 if any observation differs.
"""

from __future__ import annotations

import argparse
import difflib
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Observation = dict[str, Any]
DIFFERENT_IN_EACH_RUN = {"id", "timestamp", "elapsed_ms"}
VERDICT = {"status", "rule", "basis", "effect", "retryable", "warnings"}


@dataclass(frozen=True)
class Difference:
    name: str
    old: Observation
    new: Observation

    def group(self) -> str:
        """The change of rule and status, or else the fields that changed under the same verdict."""
        old, new = (f"{side.get('rule')} ({side.get('status')})" for side in (self.old, self.new))
        fields = sorted(key for key in self.old.keys() | self.new.keys() if self.old.get(key) != self.new.get(key))
        return f"{old}: {', '.join(fields)}" if old == new else f"{old} -> {new}"


def observe(program: str, records: list[bytes], options: list[str]) -> list[Observation]:
    """Runs in an empty folder and home, so that no config applies."""
    command = [os.path.abspath(program), "observe", "--jsonl", "--store", "none", *options]
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(command, input=b"\n".join(records), stdout=subprocess.PIPE, cwd=home, env={"HOME": home})
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if len(answers) != len(records):
        sys.exit(f"{program} answered {len(answers)} of {len(records)} records, and exited with {done.returncode}")
    return answers


def compared(observation: Observation, only_verdicts: bool) -> Observation:
    keys = observation.keys() & VERDICT if only_verdicts else observation.keys() - DIFFERENT_IN_EACH_RUN
    return {key: observation[key] for key in keys}


def show(difference: Difference, old_text: str, new_text: str, most_lines: int) -> None:
    print(f"  {difference.name}")
    for key in sorted(VERDICT - {"status", "rule"}):
        if difference.old.get(key) != difference.new.get(key):
            print(f"    {key}: {difference.old.get(key)} -> {difference.new.get(key)}"[:300])
    lines = list(difflib.unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm="", n=2))[3:]
    for line in lines[:most_lines]:
        print(f"    {line[:200]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only each Nth record")
    parser.add_argument("--examples", type=int, default=2, metavar="N", help="differences to show in each group")
    parser.add_argument("--lines", type=int, default=10, metavar="N", help="lines to show of each difference")
    parser.add_argument("--verdicts", action="store_true", help="compare only the verdicts, and cut nothing")
    asked = parser.parse_args()

    lines = ((file, *line) for file in asked.files for line in enumerate(file.read_bytes().splitlines(), 1))
    places = [(f"{file.name}:{number}", line) for file, number, line in lines if line.strip()][:: asked.every]
    records = [line for _, line in places]
    options = ["--budget", "none"] if asked.verdicts else []
    with ThreadPoolExecutor() as pool:
        olds, news = pool.map(lambda program: observe(program, records, options), [asked.old, asked.new])

    groups: dict[str, list[tuple[Difference, str, str]]] = defaultdict(list)
    for (place, record), old, new in zip(places, olds, news, strict=True):
        before, after = compared(old, asked.verdicts), compared(new, asked.verdicts)
        if before != after:
            difference = Difference(f"{place} {json.loads(record).get('id', '')}", before, after)
            groups[difference.group()].append((difference, old.get("text", ""), new.get("text", "")))
    for title, members in sorted(groups.items(), key=lambda group: -len(group[1])):
        print(f"{len(members):6}  {title}")
        for member in members[: asked.examples]:
            show(*member, asked.lines)
    print(f"{sum(map(len, groups.values()))} of {len(records)} observations differ")
    return int(bool(groups))


if __name__ == "__main__":
    sys.exit(main())
