#!/usr/bin/env python3
"""Times `toolsight scan` beside `jq -c .` on the same transcripts.

    scan.py TOOLSIGHT FOLDER…

The folders hold transcripts as .json or .jsonl files. It exits with 1 if a target is missed. The targets are meant
for about 1 GB, on a machine with at least two cores that has nothing else to do.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import which

MOST_TIME_RATIO = 0.5
LEAST_CORES = 1.5
MOST_MB = 200
FILES_AT_ONCE = 200


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_mb: float = 0

    def add_run(self, command: list[str | Path], home: str) -> int:
        """Runs a command, adds its cost, and returns its wait status."""
        started = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"HOME": home}, cwd=home)
        _, status, usage = os.wait4(child.pid, 0)
        self.seconds += time.monotonic() - started
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        self.peak_mb = max(self.peak_mb, usage.ru_maxrss * 1024 / 1e6)
        return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolsight", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    options = parser.parse_args()
    jq = which("jq") or sys.exit("install jq")
    folders = [folder.resolve() for folder in options.folders]
    files = sorted(file for folder in folders for file in folder.rglob("*") if file.suffix in (".json", ".jsonl"))
    # Reading each file once gives both programs the same warm cache.
    size = sum(len(file.read_bytes()) for file in files)
    ours, theirs = Cost(), Cost()
    with tempfile.TemporaryDirectory() as home:
        if ours.add_run([options.toolsight.resolve(), "scan", *folders], home):
            sys.exit("the scan failed")
        for start in range(0, len(files), FILES_AT_ONCE):
            if theirs.add_run([jq, "-c", ".", *files[start : start + FILES_AT_ONCE]], home):
                print("jq stopped at a broken record, so its time is too low", file=sys.stderr)
    ratio, cores = ours.seconds / theirs.seconds, ours.cpu_seconds / ours.seconds
    print(f"{size / 1e6:,.0f} MB in {len(files):,} files")
    for name, cost in (("scan", ours), ("jq -c .", theirs)):
        print(f"{name:8}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.peak_mb:6.0f} MB")
    print(
        f"time against jq's: {ratio:.2f} (at most {MOST_TIME_RATIO}); cores used: {cores:.2f} (at least {LEAST_CORES})"
    )
    return int(ratio > MOST_TIME_RATIO or cores < LEAST_CORES or ours.peak_mb >= MOST_MB)


if __name__ == "__main__":
    sys.exit(main())
