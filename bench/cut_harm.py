#!/usr/bin/env python3
"""Measures what cuts save on recorded calls, and how often they remove what the agent used next, beside `tail`.

    cut_harm.py target/release/toolsight calls/*.jsonl [--budget 6000]

The files hold the records that `toolsight observe --jsonl` reads, each with the text of the agent's next calls in
`next.called`. A cut is harmful if those calls have an identifier that is in the result, but neither in what is
shown nor in the call's own arguments. An identifier has 8 or more characters, and a digit, `_`, `.`, `/` or a hump.
"""

from __future__ import annotations

import argparse
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus_diff import observe

# No budget that is worth measuring cuts a shorter result, so those are only counted.
SHORTEST_CUT = 12_000


@dataclass(frozen=True)
class Result:
    record: bytes
    text: str
    # The identifiers that the agent's next calls can only have taken from this result.
    used: set[str]


def text_of(response: dict[str, Any]) -> str:
    blocks = [block.get("text", "") for block in response.get("result", {}).get("content", [])]
    return "\n".join([*blocks, response.get("stdout") or "", response.get("stderr") or ""])


def identifiers(text: str) -> set[str]:
    return {word for word in re.findall(r"[\w./-]{8,}", text, re.ASCII) if re.search(r"[\d_./]|[a-z][A-Z]", word)}


def load(files: list[Path]) -> tuple[list[Result], int, int]:
    """The large results, and the count and the characters of all."""
    large, count, characters = [], 0, 0
    for record in (line for file in files for line in file.read_bytes().splitlines()):
        call = json.loads(record)
        text = text_of(call["response"])
        count, characters = count + 1, characters + len(text)
        if len(text) > SHORTEST_CUT:
            sent = json.dumps(call.get("arguments") or call.get("argv"))
            used = {word for word in identifiers(call["next"]["called"]) if word in text and word not in sent}
            large.append(Result(record, text, used))
    return large, count, characters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--budget", help="in place of the default")
    args = parser.parse_args()
    large, count, characters = load(args.files)
    options = ["--budget", args.budget] if args.budget else []
    views = [observation["text"] for observation in observe(args.program, [it.record for it in large], options)]
    cuts = [(result, view) for result, view in zip(large, views, strict=True) if len(view) < 0.98 * len(result.text)]
    saved = sum(len(result.text) - len(view) for result, view in cuts)
    print(f"{len(cuts):,} of {count:,} results are cut, which saves {saved / characters:.1%} of all characters.\n")
    print("| Shown | Harmful cuts |\n|---|--:|")
    for name, shown in {
        "toolsight's view": [view for _, view in cuts],
        "`head` of the same size": [result.text[: len(view)] for result, view in cuts],
        "`tail` of the same size": [result.text[-len(view) :] for result, view in cuts],
    }.items():
        pairs = zip(cuts, shown, strict=True)
        print(f"| {name} | {sum(any(word not in text for word in result.used) for (result, _), text in pairs)} |")


if __name__ == "__main__":
    main()
