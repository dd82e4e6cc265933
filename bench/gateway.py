#!/usr/bin/env python3
"""Compare ten servers behind one `serve` with ten `wrap`s: memory without the servers, and a call's cost (Linux).

    gateway.py TOOLSIGHT [--calls N]

Calls are interleaved in shuffled order, so machine noise falls on every target alike.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import tempfile
from pathlib import Path

from proxy_bench import SERVER, Client, connect, interleave

NAMES = [f"s{number}" for number in range(10)]


def megabytes(clients: list[Client], measure: str) -> float:
    """The clients' own processes. `Pss` shares out the pages that processes have in common, and `Rss` does not."""
    rollups = [Path(f"/proc/{client.proc.pid}/smaps_rollup").read_text() for client in clients]
    return sum(int(rollup.split(f"\n{measure}:")[1].split()[0]) for rollup in rollups) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("toolsight")
    parser.add_argument("--calls", type=int, default=5000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        config = Path(folder, "servers.toml")
        config.write_text("".join(f"servers.{name}.command = {json.dumps(SERVER)}\n" for name in NAMES))

        def start(command: str, *rest: str) -> Client:
            shared = ["--config", str(config), "--store", f"{folder}/{command}.db"]
            return stack.enter_context(connect([options.toolsight, command, *shared, *rest]))

        def call(client: Client, tool: str) -> float:
            reply, milliseconds = client.call(tool)
            assert not reply["result"].get("isError"), reply
            return milliseconds * 1e3

        # Each side is measured while it runs alone, since the other would share the program's pages.
        memory = {}
        for side in ["serve", "wrap"]:
            clients = [start("serve")] if side == "serve" else [start("wrap", "--", *SERVER) for _ in NAMES]
            for number in range(1000):
                call(clients[number % len(clients)], f"s{number % 10}_small" if side == "serve" else "small")
            memory[side] = {measure: megabytes(clients, measure) for measure in ["Pss", "Rss"]}
            stack.close()
        for measure in ["Pss", "Rss"]:
            one, ten = memory["serve"][measure], memory["wrap"][measure]
            print(f"{measure}: serve {one:.1f} MB, ten wraps {ten:.1f} MB, ratio {one / ten:.2f} (target: under 0.33)")

        targets = {
            "direct": (stack.enter_context(connect(SERVER)), "small"),
            "wrap": (start("wrap", "--", *SERVER), "small"),
            "serve": (start("serve"), f"{NAMES[-1]}_small"),
        }
        samples: dict[str, list[float]] = {name: [] for name in targets}
        for _, name in interleave(list(targets), options.calls):
            samples[name].append(call(*targets[name]))
        direct, wrap, serve = (statistics.median(times[len(times) // 10 :]) for times in samples.values())
        print(f"median call: direct {direct:.0f} µs, wrap {wrap:.0f} µs, serve {serve:.0f} µs")
        print(f"serve over wrap: {serve / wrap:.2f} (target: at most 1.20)")
        print(f"the same, without the direct call's time: {(serve - direct) / (wrap - direct):.2f}")


if __name__ == "__main__":
    main()
