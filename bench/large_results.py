#!/usr/bin/env python3
"""Compare the tokens spent and the facts kept with two other tools, on the haystacks of needles.py.

    pip install headroom-ai==0.42.0 mcp-compressor==0.38.2
    large_results.py target/release/toolsight [--seed N] [--cases N]

Every tool runs with its defaults (mcp-compressor with --shrinkfit). Nothing here uses the network.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.metadata
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import proxy_bench
from needles import Haystack, all_haystacks, missing_facts

# A fact counts only within this many tokens: a tool that passes everything on has cut nothing.
MOST_TOKENS = 25_000


class Outcome(NamedTuple):
    tokens: int
    kept: int
    facts: int


def toolsight(binary: str, file: Path) -> list[str]:
    command = [binary, "observe", "--store", str(file.with_name("history.db")), str(file)]
    return [subprocess.run(command, capture_output=True, check=False).stdout.decode()]


def headroom(file: Path) -> list[str]:
    """The answers of its two general entry points, and of its log compressor."""
    text = file.read_bytes().decode()
    call = {"id": "1", "type": "function", "function": {"name": "query", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "What is in this result?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": text},
    ]
    in_chat = importlib.import_module("headroom").compress(messages, model="gpt-4o").messages[-1]["content"]
    as_tool = importlib.import_module("headroom.integrations.mcp").compress_tool_result(text, "query")
    as_log = importlib.import_module("headroom.transforms.log_compressor").LogCompressor().compress(text).compressed
    return [in_chat, as_tool, as_log]


def mcp_compressor(file: Path) -> list[str]:
    program = str(Path(sys.executable).with_name("mcp-compressor"))
    server = [sys.executable, str(Path(__file__).resolve()), "--serve", str(file)]
    with proxy_bench.connect([program, "--shrinkfit", "--", *server]) as client:
        return ["\n".join(block["text"] for block in client.call("small")[0]["result"]["content"])]


def serve(file: Path) -> None:
    """Be the benchmark's MCP server, with the file as every tool's result."""
    result = json.dumps({"content": [{"type": "text", "text": file.read_bytes().decode()}]})
    vars(proxy_bench)["payload"] = lambda _: result
    proxy_bench.serve()


def best(haystack: Haystack, answers: list[str], count: Callable[[str], int]) -> Outcome:
    """Counts and line numbers are left out of the facts, since only toolsight undertakes to give them."""
    wanted = haystack._replace(facts=[f for f in haystack.facts if not f.isdigit() and f != "readable text"])
    total = len(wanted.facts)
    outcomes = [Outcome(count(answer), total - len(missing_facts(wanted, answer)), total) for answer in answers]
    return min(outcomes, key=lambda outcome: (outcome.tokens > MOST_TOKENS, -outcome.kept, outcome.tokens))


def compare(binary: str, seed: int, cases: int | None, folder: Path) -> None:
    # litellm, which headroom-ai installs, ships the o200k table.
    table = importlib.metadata.distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")
    os.environ.update(HEADROOM_OFFLINE="1", TIKTOKEN_CACHE_DIR=str(table), HOME=str(folder), TMPDIR=str(folder))
    encoding = importlib.import_module("tiktoken").get_encoding("o200k_base")

    def count(text: str) -> int:
        return len(encoding.encode_ordinary(text))

    tools: dict[str, Callable[[Path], list[str]]] = {
        "toolsight": lambda file: toolsight(binary, file),
        "headroom-ai": headroom,
        "mcp-compressor": mcp_compressor,
    }
    print("| Result | Whole |", " | ".join(tools), "|\n|---|---|---|---|---|")
    rows = []
    for haystack in itertools.islice(all_haystacks(seed), cases):
        file = folder / "result"
        file.write_bytes(haystack.text.encode())
        rows.append([best(haystack, tool(file), count) for tool in tools.values()])
        cells = [f"{tokens:,} ({kept}/{facts})" for tokens, kept, facts in rows[-1]]
        print(f"| {haystack.name} | {count(haystack.text):,} |", " | ".join(cells), "|", flush=True)
    for name, outcomes in zip(tools, zip(*rows, strict=True), strict=True):
        held = sum(outcome.kept == outcome.facts and outcome.tokens <= MOST_TOKENS for outcome in outcomes)
        median = statistics.median(outcome.tokens for outcome in outcomes)
        print(f"{name}: all facts within {MOST_TOKENS:,} tokens in {held}/{len(rows)}; median {median:,.0f} tokens")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="the toolsight binary")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, help="stop after this many haystacks")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(Path(args.path))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(args.path, args.seed, args.cases, Path(scratch))
