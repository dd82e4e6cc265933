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
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import proxy_bench
import scaling

SMALL_CALLS = 600
# The bytes of unused code that one line of the list may take along.
MOST_WASTE = 2_000
MOST_WASTE_IN_CALL = 1_000
OTHER_RESULTS = ["{}", "[]", "Error: the service is not running", '{"items": [{"id": 1}], "has_more": true}', "Done."]


class Named(NamedTuple):
    name: str
    size: int
    is_used: bool


def count_calls(binary: str, folder: Path) -> Counter[str]:
    """How often the relay's thread calls each function. Those that only other threads call count once.

    The proxy gets small calls and a few large ones, and has time for the upkeep of the history.
    """
    profile = folder / "profile"
    valgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]
    valgrind += ["--separate-threads=yes", f"--callgrind-out-file={profile}"]
    proxy = [*valgrind, binary, "wrap", "--store", f"{folder}/history.db", "--"]
    scaling.write_result(result := folder / "result", "")
    with proxy_bench.connect([*proxy, *scaling.server(result)]) as client:
        for _ in range(SMALL_CALLS):
            client.call("small", n=1)
        # Or else the first call of another tool would drain the spool on the relay's thread.
        time.sleep(3)
        for text in [*OTHER_RESULTS, *(scaling.text_of(kind, 1) for kind in ("JSON records", "log", "prose"))]:
            scaling.write_result(result, text)
            client.call("records", n=1)
        time.sleep(3)
        client.tx.close()
        client.proc.wait()
    threads = [path.read_text() for path in sorted(folder.glob("profile-*"))]
    calls = Counter(set(re.findall(r"^c?fn=(.*)", "".join(threads), re.MULTILINE)))
    for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", threads[0], re.MULTILINE):
        calls[name] += int(count)
    return calls


def functions(binary: str) -> list[list[tuple[str, int]]]:
    """The names and size of each function. Those with the same code are merged, and have several names."""
    by_address = defaultdict(list)
    for line in subprocess.check_output(["nm", "--defined-only", "--print-size", binary], text=True).splitlines():
        if found := re.fullmatch(r"(\w+) (\w+) [tTW] (.+)", line):
            by_address[found[1]].append((found[3], int(found[2], 16)))
    return list(by_address.values())


def prefixes(names: list[Named], most_waste: int, takes_namesakes: bool, length: int = 1) -> Iterator[str]:
    """The fewest beginnings that cover the used ones among sorted names, and little else.

    The instances of a generic function share a name. Unless `takes_namesakes`, too many unused ones leave it out.
    """
    for prefix, members in itertools.groupby(names, lambda named: named.name[:length]):
        group = list(members)
        if not any(named.is_used for named in group):
            continue
        if sum(named.size for named in group if not named.is_used) <= most_waste:
            yield prefix
        elif any(named.name != prefix for named in group):
            yield from prefixes(group, most_waste, takes_namesakes, length + 1)
        elif takes_namesakes:
            yield prefix


def named(program: list[list[tuple[str, int]]], used: set[str]) -> list[Named]:
    """Sorted, and without hashes, which change with the compiler and the dependencies."""
    names = [
        Named(re.sub(r"17h[0-9a-f]{16}E.*|\.\d+$", "", name), size, any(alias in used for alias, _ in aliases))
        for aliases in program
        for name, size in aliases
    ]
    # `.text.unl*` would take in every function that is marked as cold.
    return sorted([*names, Named("unlikely.", sys.maxsize, is_used=False)])


def print_section(name: str, beginnings: Iterator[str]) -> None:
    print(f"{name} : {{")
    for prefix in beginnings:
        print(f"*(.text.{prefix}* .text.unlikely.{prefix}*)")
    print("}")


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        calls = count_calls(binary, Path(folder))
    program, in_each_call = functions(binary), {name for name, count in calls.items() if count >= SMALL_CALLS}
    print("/* The functions that each call runs, then all that a proxy runs. Written by bench/code_order.py. */")
    print("SECTIONS {")
    print_section(".text.call", prefixes(named(program, in_each_call), MOST_WASTE_IN_CALL, takes_namesakes=False))
    print_section(".text.proxy", prefixes(named(program, set(calls)), MOST_WASTE, takes_namesakes=True))
    print("} INSERT BEFORE .text;")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
