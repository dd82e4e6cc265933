#!/usr/bin/env python3
"""Show how the proxy's cost grows with the size of a result and with the number of calls (Linux).

    scaling.py target/release/toolsight [sizes] [endurance] [company]

sizes      time and memory for each kind of data at 1, 10 and 100 MB
endurance  latency and memory in each tenth of 100,000 small calls
company    the latency of small calls while a 100 MB result is judged, stored and cut

Every run has the default settings, and a new history. It exits 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import base64
import contextlib
import functools
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import proxy_bench
from proxy_bench import Client, percentile, record

MB = 1_000_000
SIZES_MB = (1, 10, 100)
CALLS = 100_000
# The goals: the growth of the time for each MB, the memory for each MB, and the growth over many calls.
MOST_SLOWING = 2
MOST_MEMORY = 4
MOST_DRIFT = 1.25


def log_line(i: int) -> str:
    order = record(i)
    return f"{order['created_at']} INFO request {order['trace']} by {order['customer']} took {i % 977} ms\n"


def sentence(i: int) -> str:
    words = ["the", "ferry", "left", "before", "anyone", "had", "counted", "its", "passengers", "or", "crates"]
    return " ".join(random.Random(i).choices(words, k=14)).capitalize() + (".\n\n" if i % 5 == 0 else ". ")


def build_lines(i: int) -> str:
    """Every line has words of its own, so that no pattern is seen twice."""
    name = "".join(random.Random(i).choices("abcdefghijklmnop", k=8))
    level = "error" if i % 20 == 0 else "warning"
    stamp = "2025-06-01T10:00:00.1234567Z"
    return f"{stamp} src/{name}.c:{i}:4: {level}: unused '{name}'\n{stamp}   {i} | int {name};\n"


def file_diff(i: int) -> str:
    return f"diff --git a/f{i}.txt b/f{i}.txt\n--- a/f{i}.txt\n+++ b/f{i}.txt\n@@ -1 +1,9 @@\n-old\n" + "+new\n" * 9


def snapshot_row(i: int) -> str:
    order = record(i)
    cells = "".join(f'    - cell "{value}" [ref=c{i}x{n}]\n' for n, value in enumerate(order.values()))
    return f'  - row "{order["customer"]}" [ref=r{i}]:\n{cells}    - button "Edit" [ref=b{i}]\n'


# What stands before the pieces, each piece, and what stands after them.
KINDS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "JSON records": ("[", lambda i: json.dumps(record(i)) + ", ", "{}]"),
    "JSON in an envelope": ('{"data": {"orders": [\n', lambda i: json.dumps(record(i), indent=2) + ",\n", "{}]}}"),
    "JSON keyed by id": ("{", lambda i: f'"k{i}": {json.dumps(record(i))}, ', '"last": {}}'),
    "JSON numbers": ("[", lambda i: f"{i * 7919 % 1000}, ", "0]"),
    "JSON Lines": ("", lambda i: json.dumps(record(i)) + "\n", ""),
    "Python repr": ("[", lambda i: f"{record(i)!r}, ", "{}]"),
    "CSV": (",".join(record(0)) + "\n", lambda i: ",".join(map(str, record(i).values())) + "\n", ""),
    "log": ("", log_line, ""),
    "source code": ("", lambda i: f"def step_{i}(order):\n    return order.total * {i % 97}\n\n\n", ""),
    "prose": ("", sentence, ""),
    "Japanese": ("", lambda i: f"注文{i}は本日の午後に倉庫から発送されました。\n", ""),
    "HTML": ("<!doctype html><html><body>", lambda i: f'<p class="c{i}">{sentence(i)}</p>\n', "</body></html>"),
    "deep HTML": ("<html><body>", lambda i: f"<div>level&nbsp;{i} &eacute;", "</body></html>"),
    "failed build": ("", build_lines, "make: *** [all] Error 1\n"),
    "search output": ("", lambda i: f"src/part{i // 9}/order.py:{i % 700 + 1}:    total = order.total * {i}\n", ""),
    "diff": ("", file_diff, ""),
    "list of files": ("", lambda i: f"./src/part{i // 40}/order_{i}.py\n", ""),
    "page snapshot": ("- Page URL: https://shop.test/\n- table [ref=e1]:\n", snapshot_row, ""),
    "Markdown": ("", lambda i: f"## Part {i}\n\n{sentence(i)}\n", ""),
    "one line of base64": ("", lambda i: base64.b64encode(random.Random(i).randbytes(300)).decode(), ""),
}


@functools.cache
def megabyte(kind: str) -> str:
    pieces, size = [], 0
    for piece in map(KINDS[kind][1], itertools.count()):
        pieces.append(piece)
        if (size := size + len(piece.encode())) >= MB:
            break
    return "".join(pieces)


def text_of(kind: str, size_mb: int) -> str:
    before, _, after = KINDS[kind]
    return before + megabyte(kind) * size_mb + after


def write_result(file: Path, text: str) -> None:
    file.write_bytes(json.dumps({"content": [{"type": "text", "text": text}]}, ensure_ascii=False).encode())


def server(file: Path) -> list[str]:
    return [sys.executable, str(Path(__file__).resolve()), "--serve", str(file)]


def serve(file: Path) -> None:
    """Be the benchmark's server, with what the file now holds as the result of `records`."""
    read = functools.lru_cache(maxsize=1)(lambda _changed_at: file.read_bytes())
    read(file.stat().st_mtime_ns)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            params = request.get("params") or {}
            if params.get("name") == "records":
                body = [b'"result":', read(file.stat().st_mtime_ns)]
            else:
                body = [str(proxy_bench.answer(request["method"], params)).encode()]
            opening = f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},'
            sys.stdout.buffer.writelines([opening.encode(), *body, b"}\n"])
            sys.stdout.buffer.flush()


@contextlib.contextmanager
def proxy(binary: str, kind: str, size_mb: int) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        write_result(file := Path(folder, "result"), text_of(kind, size_mb))
        with proxy_bench.connect([binary, "wrap", "--store", f"{folder}/history.db", "--", *server(file)]) as client:
            yield client


def memory_mb(client: Client, field: str) -> float:
    return int(Path(f"/proc/{client.proc.pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / MB


def timed(client: Client, tool: str) -> float:
    reply, ms = client.call(tool)
    if reply["result"].get("isError"):
        sys.exit(f"a call failed: {reply}")
    return ms


def sizes(binary: str) -> bool:
    columns = [f"{size} MB, ms per MB" for size in SIZES_MB] + ["Peak memory at 100 MB, over the size"]
    print("| Data |", " | ".join(columns), "|")
    print("|---|--:|--:|--:|--:|")
    holds = True
    for kind in KINDS:
        rates, share = [], 0.0
        for size_mb in SIZES_MB:
            with proxy(binary, kind, size_mb) as client:
                calls = [timed(client, "records") for _ in range(2 if size_mb == 100 else 7)]
                rates.append(min(calls) / size_mb)
                share = memory_mb(client, "VmHWM") / size_mb
        holds &= max(rates[1:]) <= MOST_SLOWING * rates[0] and share <= MOST_MEMORY
        print(f"| {kind} |", " | ".join(f"{rate:.1f}" for rate in rates), f"| {share:.1f} |", flush=True)
    return holds


def endurance(binary: str) -> bool:
    """Each call has a direct one beside it, so that a change in the machine's load does not pass for drift."""
    print("| Calls | Median, over a direct call | 99th percentile, ms | Memory, MB |\n|--:|--:|--:|--:|")
    rows = []
    with proxy(binary, "log", 1) as client, proxy_bench.connect(proxy_bench.SERVER) as direct:
        for tenth in range(1, 11):
            pairs = [(timed(client, "small"), timed(direct, "small")) for _ in range(CALLS // 10)]
            ours, theirs = zip(*pairs, strict=True)
            rows.append((statistics.median(ours) / statistics.median(theirs), memory_mb(client, "VmRSS")))
            cells = f"{rows[-1][0]:.2f} | {percentile(list(ours), 99)} | {rows[-1][1]:.1f}"
            print(f"| {tenth * CALLS // 10:,} | {cells} |", flush=True)
    return all(last <= MOST_DRIFT * first for first, last in zip(rows[0], rows[-1], strict=True))


def company(binary: str) -> bool:
    """The server writes one answer at a time, so the first small answer also waits for the large one's bytes."""
    with proxy(binary, "JSON records", 100) as client:
        alone = [timed(client, "small") for _ in range(1000)]
        client.send(id="large", method="tools/call", params={"name": "records"})
        beside, began, is_large_answered = [], time.perf_counter(), False
        while not is_large_answered:
            sent = time.perf_counter()
            client.send(id="small", method="tools/call", params={"name": "small"})
            while json.loads(client.read_line(sent + 60))["id"] != "small":
                is_large_answered = True
            beside.append((time.perf_counter() - sent) * 1e3)
        large_ms = (time.perf_counter() - began) * 1e3
    first, *others = beside
    print(f"The large result took {large_ms:.0f} ms, and the small call right behind it {first:.0f} ms.")
    print("| Small calls | Count | Median, ms | 99th percentile, ms | Slowest, ms |\n|---|--:|--:|--:|--:|")
    for name, times in (("alone", alone), ("beside it", others)):
        print(f"| {name} | {len(times):,} |", " | ".join(str(percentile(times, q)) for q in (50, 99, 100)), "|")
    return bool(others) and max(others) < large_ms / 10


def main() -> None:
    parts = {part.__name__: part for part in (sizes, endurance, company)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="the toolsight binary")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        return serve(Path(args.path))
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    if missed := [name for name in args.parts or parts if not parts[name](args.path)]:
        sys.exit(f"goal missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
