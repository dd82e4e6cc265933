#!/usr/bin/env python3
"""Time `log`, `stats` and each request of the web page over a large history.

    history.py target/release/toolsight [--calls N] [--store PATH|URL]

An empty store is filled with a week of calls. The run fails if a median reaches 200 ms.
"""

from __future__ import annotations

import argparse
import functools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote, urlsplit

LIMIT_MS = 200
TOOLS = 40
COMMANDS = [
    "log",
    "log --failed",
    "log --run run-0",
    "log --tool tool_7 --until 6d",
    "log --status denied",
    "log --tool tool_0 --slower-than 1h",
    "log --run run-0 --cut",
    "log --search user512@example.com",
    "log --search no-such-words",
    "stats",
]


def samples(binary: str, folder: str) -> list[str]:
    """A thousand exported calls, one in ten failed, without the members that differ for each copy."""
    note = "Leave the parcel with the neighbour on the second floor if nobody is in."
    calls = []
    for number in range(1000):
        order = json.dumps({"id": number * 7919, "customer": f"user{number}@example.com", "note": note})
        text = "Error: the order service is not running" if number % 10 == 9 else order
        response = {"result": {"content": [{"type": "text", "text": text}]}}
        calls.append(json.dumps({"kind": "mcp", "tool": {"name": "search_orders"}, "response": response}))
    store = ["--store", f"{folder}/samples.db"]
    subprocess.check_output([binary, "observe", "--jsonl", *store], input="\n".join(calls), text=True)
    records = map(json.loads, subprocess.check_output([binary, "export", *store]).splitlines())
    varied = {"id", "tool", "arguments", "run", "timestamp", "elapsed_ms"}
    return [json.dumps({key: value for key, value in record.items() if key not in varied}) for record in records]


def week(templates: list[str], calls: int) -> Iterator[str]:
    """Half of the calls are one run, and the rest are a host's runs of 50. One tool takes half."""
    rng, now = random.Random(0), datetime.now(timezone.utc)
    for number in range(calls):
        at = now - timedelta(days=6.9 * (1 - number / calls))
        run = f"codex:{number // 100}" if number % 2 else "run-0"
        yield (
            f'{rng.choice(templates)[:-1]},"id":"call{number:018d}","timestamp":"{at:%Y-%m-%dT%H:%M:%S}.000Z",'
            f'"tool":"tool_{max(0, rng.randrange(-TOOLS, TOOLS))}","run":"{run}",'
            f'"arguments":{{"order":"ord_{rng.getrandbits(40):010x}"}},'
            f'"elapsed_ms":{1.01 ** rng.randrange(800):.2f}}}\n'
        )


def fill(binary: str, store: str, calls: int, folder: str) -> None:
    started = time.perf_counter()
    with subprocess.Popen([binary, "import", "--store", store, "-"], stdin=subprocess.PIPE, text=True) as importer:
        assert importer.stdin
        importer.stdin.writelines(week(samples(binary, folder), calls))
    if importer.returncode:
        sys.exit("the import failed")
    # Ten megabytes for a million calls.
    log = "".join(f"12:00:00 INFO request {number:07d} served in full\n" for number in range(calls // 4))
    subprocess.check_output([binary, "observe", "--tool", "read_log", "--store", store], input=log, text=True)
    print(f"That took {time.perf_counter() - started:.0f} s.\n")


def report(name: str, work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1e3)
    print(f"| `{name[:60]}` | {statistics.median(times):.0f} | {max(times):.0f} |", flush=True)
    return statistics.median(times)


def ask(link: str, route: str) -> Any:
    address = urlsplit(link)
    connection = HTTPConnection(address.netloc)
    connection.request("GET", f"/api/{route}", headers={"Authorization": address.fragment.replace("token=", "Bearer ")})
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(f"{route}: {response.read().decode()}")
    return response.read() if route.startswith("text") else json.load(response)


def edges(hours: int, bars: int) -> str:
    """The times between a chart's bars in India, where they fall inside the history's own hours."""
    length, offset = hours * 3600, 19_800
    end = ((int(time.time()) + offset) // length + 1) * length - offset
    return ",".join(str((end - bar * length) * 1000) for bar in range(bars, -1, -1))


def routes(link: str) -> list[str]:
    deep = ask(link, f"calls?until={datetime.now(timezone.utc) - timedelta(days=4):%Y-%m-%dT%H:%M:%SZ}")
    listed, latest = deep["calls"], deep["position"]
    failed, large = (ask(link, f"calls?{only}")["calls"][0]["id"] for only in ("only=failed&tool=tool_0", "only=cut"))
    lines = quote(ask(link, f"fixes?id={failed}")["fixes"]["offers"][0]["lines"])
    return [
        "overview",
        *(f"overview?last_hours={hours}" for hours in (1, 24, 168)),
        "overview?tool=tool_7",
        f"periods?edges={edges(1, 48)}",
        f"periods?edges={edges(6, 32)}",
        f"periods?edges={edges(24, 31)}",
        "failures?tool=tool_0&server=",
        "failures?tool=tool_7&server=",
        "loose_ends",
        "loose_ends?run=run-0",
        "names",
        "calls",
        f"calls?after={deep['next']}",
        "calls?only=hidden&tool=tool_7",
        "calls?server=no-such-server",
        "calls?host=codex",
        "calls?host=gemini",
        "calls?host=gemini&last_hours=168",
        "calls?search=no-such-words",
        f"news?position={latest - 10}&unsettled={','.join(str(call['position']) for call in listed)}",
        *(f"{route}?id={call}" for call in (failed, large) for route in ("call", "text", "fixes")),
        f"replay?id={failed}&lines={lines}",
        "runs",
        "runs?host=gemini",
        f"run?id=run-0&position={latest // 2}",
    ]


def measure(binary: str, store: str) -> list[float]:
    print("| Command or request | Median of 7, ms | Worst, ms |\n|---|---|---|")
    run = functools.partial(subprocess.run, capture_output=True, check=True)
    medians = [report(words, functools.partial(run, [binary, *words.split(), "--store", store])) for words in COMMANDS]
    command = [binary, "ui", "--store", store, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as page:
        assert page.stdout
        try:
            link = page.stdout.readline().split()[1]
            return medians + [report(route, functools.partial(ask, link, route)) for route in routes(link)]
        finally:
            page.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--calls", type=int, default=1_000_000, help="0 times a store that is already full")
    parser.add_argument("--store", help="the default is a temporary file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = args.store or f"{folder}/week.db"
        if args.calls:
            fill(args.binary, store, args.calls, folder)
        return int(max(measure(args.binary, store)) >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
