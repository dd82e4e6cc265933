#!/usr/bin/env python3
"""Measures how much of a failed run's cause its view keeps, beside `tail`.

    failure_views.py target/release/toolsight LogDx --revision b9587625 --split dev
    failure_views.py target/release/toolsight recordings/

A case is a folder with the run's output in `raw.log`, and in `ground_truth.json` the `required_signals` of a
diagnosis. That is the layout of LogDx-CI (github.com/eyuansu62/LogDx, CC BY 4.0), whose authors marked them. A
critical signal counts as kept if its `value`, its `file` or one of its `aliases` is in the text.
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from corpus_diff import observe

TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


@dataclass(frozen=True)
class Case:
    name: str
    log: str
    # Each critical signal that the log has, as its spellings.
    signals: list[list[str]]

    @classmethod
    def parse(cls, name: str, log: bytes, truth: bytes) -> Case:
        text = log.decode(errors="replace")
        critical = [signal for signal in json.loads(truth)["required_signals"] if signal["importance"] == "critical"]
        given = [[signal.get("value"), signal.get("file"), *(signal.get("aliases") or [])] for signal in critical]
        signals = [[spelling.strip() for spelling in spellings if spelling] for spellings in given]
        plain = TERMINAL_CODE.sub("", text)
        return cls(name, text, [spellings for spellings in signals if any(it in plain for it in spellings)])

    def share_in(self, text: str) -> float:
        return statistics.mean(any(it in text for it in spellings) for spellings in self.signals)


def cases_in_folder(folder: Path) -> Iterator[Case]:
    for log in sorted(folder.rglob("raw.log")):
        yield Case.parse(log.parent.name, log.read_bytes(), log.with_name("ground_truth.json").read_bytes())


def cases_in_repository(repository: Path, revision: str, split: str) -> Iterator[Case]:
    def git(*arguments: str) -> bytes:
        return subprocess.check_output(["git", "-C", repository, *arguments])

    for path in map(PurePosixPath, git("ls-tree", "-r", "--name-only", revision).decode().splitlines()):
        if path.match(f"{split}/*/raw.log"):
            log, truth = (git("show", f"{revision}:{it}") for it in (path, path.with_name("ground_truth.json")))
            yield Case.parse(path.parent.name, log, truth)


def report(program: str, cases: list[Case]) -> None:
    calls = [{"kind": "command", "argv": ["ci"], "response": {"exit_code": 1, "stdout": case.log}} for case in cases]
    observations = observe(program, [json.dumps(call).encode() for call in calls], [])
    print("| Run | Bytes | View's bytes | toolsight | `tail` of that size | `tail -200` |\n|---|--:|--:|--:|--:|--:|")
    sizes, shares = [], []
    for case, observation in zip(cases, observations, strict=True):
        view, plain = observation["text"], TERMINAL_CODE.sub("", case.log)
        sizes.append(len(view.encode()))
        texts = [view, plain.encode()[-sizes[-1] :].decode(errors="ignore"), "\n".join(plain.splitlines()[-200:])]
        shares.append([case.share_in(text) for text in texts])
        cells = " | ".join(f"{share:.0%}" for share in shares[-1])
        print(f"| {case.name} | {len(case.log.encode()):,} | {sizes[-1]:,} | {cells} |")
    means = " | ".join(f"{statistics.mean(column):.0%}" for column in zip(*shares, strict=True))
    print(f"| Median size and mean share of {len(cases)} | | {statistics.median(sizes):,.0f} | {means} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("path", type=Path, help="a folder of cases, or with --revision a git repository")
    parser.add_argument("--revision")
    parser.add_argument("--split", default="dev", help="the repository's folders of cases to read (default: dev)")
    args = parser.parse_args()
    found = cases_in_repository(args.path, args.revision, args.split) if args.revision else cases_in_folder(args.path)
    if not (cases := [case for case in found if case.signals]):
        parser.error(f"{args.path} has no case with a critical signal")
    report(args.program, cases)


if __name__ == "__main__":
    main()
