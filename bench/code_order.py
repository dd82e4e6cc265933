#!/usr/bin/env python3
"""Write crates/toolsight-cli/code-order.ld, which puts the functions that a proxy runs next to each other.

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    code_order.py target/release/toolsight > crates/toolsight-cli/code-order.ld

It runs the proxy under Valgrind, and needs `nm`. The order changes speed and memory only, so a list that is
out of date does no harm beyond that.
"""

from __future__ import annotations

import itertools
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import proxy_bench
import scaling

SMALL_CALLS = 600
# The bytes of unused code that one line of the list may take along.
MOST_WASTE = 12_000
OTHER_RESULTS = ["{}", "[]", "Error: the service is not running", '{"items": [{"id": 1}], "has_more": true}', "Done."]


class Named(NamedTuple):
    name: str
    size: int
    is_used: bool


def called_functions(binary: str, folder: Path) -> set[str]:
    """The functions that are run for small calls, a few large ones, and the upkeep of the history."""
    profile = folder / "profile"
    valgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]
    proxy = [*valgrind, f"--callgrind-out-file={profile}", binary, "wrap", "--store", f"{folder}/history.db", "--"]
    scaling.write_result(result := folder / "result", "")
    with proxy_bench.connect([*proxy, *scaling.server(result)]) as client:
        for _ in range(SMALL_CALLS):
            client.call("small", n=1)
        for text in [*OTHER_RESULTS, *(scaling.text_of(kind, 1) for kind in ("JSON records", "log", "prose"))]:
            scaling.write_result(result, text)
            client.call("records", n=1)
        time.sleep(3)
        client.tx.close()
        client.proc.wait()
    return set(re.findall(r"^c?fn=(.*)", profile.read_text(), re.MULTILINE))


def functions(binary: str) -> list[list[tuple[str, int]]]:
    """The names and size of each function. Those with the same code are merged, and have several names."""
    by_address = defaultdict(list)
    for line in subprocess.check_output(["nm", "--defined-only", "--print-size", binary], text=True).splitlines():
        if found := re.fullmatch(r"(\w+) (\w+) [tTW] (.+)", line):
            by_address[found[1]].append((found[3], int(found[2], 16)))
    return list(by_address.values())


def prefixes(names: list[Named], length: int) -> Iterator[str]:
    """The fewest beginnings that cover the used ones among sorted names, and little else."""
    for prefix, members in itertools.groupby(names, lambda named: named.name[:length]):
        group = list(members)
        if any(named.is_used for named in group):
            waste = sum(named.size for named in group if not named.is_used)
            if waste <= MOST_WASTE or all(named.name == prefix for named in group):
                yield prefix
            else:
                yield from prefixes(group, length + 1)


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        used = called_functions(binary, Path(folder))
    names = []
    for aliases in functions(binary):
        is_used = any(name in used for name, _ in aliases)
        # A hash changes with the compiler and the dependencies.
        names += [Named(re.sub(r"17h[0-9a-f]{16}E.*|\.\d+$", "", name), size, is_used) for name, size in aliases]
    print("/* The functions that a proxy runs. Written by bench/code_order.py. */")
    print("SECTIONS { .text.proxy : {")
    for prefix in prefixes(sorted(names), 1):
        print(f"*(.text.{prefix}* .text.unlikely.{prefix}*)")
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
