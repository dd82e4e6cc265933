#!/usr/bin/env python3
"""Check that a large result, cut to a small budget, still tells the truth.

    needles.py target/release/toolsight [--seed N]

Each haystack is written to a file and passed to `toolsight observe --budget Nb FILE`.
The answer must fit the budget, be marked partial, and hold every listed fact.
"""

from __future__ import annotations

import argparse
import csv
import io
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple


class Haystack(NamedTuple):
    name: str
    text: str
    budget_bytes: int
    facts: list[str]


def orders(rng: random.Random, count: int) -> list[dict[str, Any]]:
    return [
        {
            "id": f"ord_{i:06d}",
            "customer": f"user{rng.randrange(10**5)}@example.com",
            "status": rng.choice(["paid", "shipped", "delivered"]),
            "amount_cents": rng.randrange(100, 10**5),
            "trace": f"{rng.getrandbits(64):016x}",
        }
        for i in range(count)
    ]


def access_log(rng: random.Random, count: int) -> list[str]:
    return [
        f"2025-06-01T{i // 3600:02d}:{i // 60 % 60:02d}:{i % 60:02d}Z INFO worker-{rng.randrange(8)} "
        f"GET /api/orders/{rng.randrange(10**6)} 200 in {rng.randrange(300)}ms"
        for i in range(count)
    ]


def haystacks(rng: random.Random) -> Iterator[Haystack]:
    at = rng.randrange(3_000, 7_000)
    rows = orders(rng, 10_000)
    rows[at]["status"] = "declined"
    yield Haystack("one odd record", json.dumps(rows), 2_000, [rows[at]["id"], "declined", "10000"])

    for row in rng.sample(rows[:at] + rows[at + 1 :], 1_237):
        row |= {"status": "failed", "error": "card_expired"}
    yield Haystack("many failures", json.dumps(rows), 2_500, [rows[at]["id"], "card_expired", "1237"])

    page = {"items": orders(rng, 500), "total": 4213, "has_more": True, "next_cursor": "cur_9f2"}
    yield Haystack("first page", json.dumps(page), 2_000, ["4213", "500", "cur_9f2"])

    table = orders(rng, 10_000)
    table[at]["status"] = "declined"
    text = "\n".join([",".join(table[0]), *(",".join(map(str, row.values())) for row in table)])
    yield Haystack("table", text, 2_000, ["amount_cents", table[at]["id"], "10000"])

    at = rng.randrange(10_000, 30_000) | 1
    lines = access_log(rng, 40_000)
    lines[at] = lines[at][:21] + "ERROR worker-3 write to ledger_db refused: disk quota exceeded"
    yield Haystack("one error line", "\n".join(lines), 900, ["disk quota exceeded", "40000", str(at + 1)])

    for i in range(0, 40_000, 292):
        lines[i] = lines[i].replace(" INFO ", " ERROR ").replace(" 200 in", " 502 in")
    yield Haystack("routine errors", "\n".join(lines), 1_500, ["disk quota exceeded", " 502 in", "137"])

    source = "".join(f"def step_{i}(value):\n    return value + {i}\n\n" for i in range(3_000))
    yield Haystack("source file", source, 2_000, [source[:800], "9000"])


def record_shapes(rng: random.Random) -> Iterator[Haystack]:
    """The same records in other containers, and odd in other ways."""
    at = rng.randrange(1_000, 4_000)
    rows = orders(rng, 5_000)
    needle = rows[at]["id"]

    def changed(**fields: object) -> list[dict[str, Any]]:
        return [row | fields if i == at else row for i, row in enumerate(rows)]

    odd = changed(status="declined")
    cells = [list(rows[0]), *([str(value) for value in row.values()] for row in odd)]
    noted = io.StringIO()
    csv.writer(noted).writerows([*row, 'first line\nsays "hi", twice' if i else "note"] for i, row in enumerate(cells))
    markdown = [f"| {' | '.join(row)} |" for row in cells]
    psql = [" " + " | ".join(cell.ljust(22) for cell in row) for row in cells]
    texts = {
        "nested collection": json.dumps({"data": {"shop": {"orders": {"edges": [{"node": row} for row in odd]}}}}),
        "second collection": json.dumps({"users": orders(rng, 6_000), "orders": odd}),
        "keyed object": json.dumps({row["id"]: row for row in odd}, indent=2),
        "rows as lists": json.dumps({"columns": cells[0], "rows": [list(row.values()) for row in odd]}),
        "numeric outlier": json.dumps(changed(amount_cents=98_000_000)),
        "negative amount": json.dumps(changed(amount_cents=-250)),
        "rare extra field": json.dumps(changed(chargeback=True)),
        "missing field": json.dumps(
            [{k: row[k] for k in row if (i, k) != (at, "trace")} for i, row in enumerate(rows)]
        ),
        "one null": json.dumps(changed(customer=None)),
        "JSON Lines": "\n".join(map(json.dumps, odd)),
        "pretty values in a row": "\n".join(json.dumps(row, indent=2) for row in odd),
        "JSON after a title": "Query results:\n" + json.dumps(odd),
        "JSON in a string": json.dumps({"code": 200, "body": json.dumps(odd)}),
        "Python repr": repr(odd),
        "TSV": "\n".join(map("\t".join, cells)),
        "quoted multi-line CSV": noted.getvalue(),
        "Markdown table": "\n".join([markdown[0], "|---" * 5 + "|", *markdown[1:]]),
        "psql table": "\n".join([psql[0], "+".join(["-" * 24] * 5), *psql[1:], "(5000 rows)", ""]),
    }
    for name, text in texts.items():
        yield Haystack(name, text, 2_500, [needle, "5000"])
    groups = [{"region": f"r{i}", "orders": odd[i * 500 : i * 500 + 500]} for i in range(10)]
    yield Haystack("collections in records", json.dumps(groups), 3_000, [needle, "declined"])


def log_shapes(rng: random.Random) -> Iterator[Haystack]:
    at = rng.randrange(2_000, 8_000)

    def log(name: str, lines: list[str], needle: list[str], *facts: str) -> Haystack:
        text = "\n".join([*lines[:at], *needle, *lines[at:]])
        return Haystack(name, text, 1_800, [*facts, str(at + 1), str(text.count("\n") + 1), lines[-1]])

    def word() -> str:
        return "".join(rng.choices("bdfgklmnprstvz", k=2)) + "".join(rng.choices("aeiou", k=2)) + rng.choice("nrst")

    plain = [f"copied block {i} to shard {rng.randrange(64)} in {rng.randrange(90)} ms" for i in range(10_000)]
    yield log("no levels", plain, ["checksum mismatch on shard 7, block kept"], "checksum mismatch")
    named = [f"user {word()} {rng.choice(['opened', 'closed', 'saved'])} file {word()} at {i}" for i in range(10_000)]
    yield log("names that vary", named, ["replica set lost its primary and is read-only"], "lost its primary")
    web = [f'10.0.{i % 250}.7 - - [01/Jun/2025:10:00:{i % 60:02d}] "GET /p/{i} HTTP/1.1" 200 {i}' for i in range(9_000)]
    yield log("one status code", web, [web[5].replace('" 200', '" 503')], '" 503')
    trace = ["Traceback (most recent call last):", '  File "pay.py", line 8, in charge', "    rate = fee / n"]
    yield log("stack trace", access_log(rng, 10_000), [*trace, "ZeroDivisionError: division by zero"], "pay.py", "Zero")
    noisy = [line.replace("INFO", "ERROR") if i % 9 == 0 else line for i, line in enumerate(access_log(rng, 10_000))]
    yield log("odd notice among errors", noisy, ["2025-06-01T02:00:00Z INFO clock moved back"], "clock moved back")
    cargo = [*(f"test {word()}::{word()}_{word()} ... ok" for _ in range(9_000)), "test result: FAILED. 1 failed"]
    yield log("cargo test", cargo, ["test ledger::sums_match ... FAILED"], "sums_match")
    pytest = [f"tests/test_{word()}.py::test_{word()} PASSED [{i // 90:3d}%]" for i in range(9_000)]
    yield log("pytest", [*pytest, "=== 1 failed ==="], ["tests/test_tax.py::test_rounds FAILED [ 50%]"], "test_rounds")

    lines = access_log(rng, 10_000)
    lines[at] = lines[at][:21] + "ERROR disk quota exceeded"
    field = json.dumps({"job": "nightly", "log": "\n".join(lines), "attempt": 31})
    yield Haystack("log in a field", field, 1_800, ["disk quota exceeded", "nightly", '"attempt": 31', "10000"])
    events = "\n".join(json.dumps({"time": line[:20], "message": line[21:]}) for line in lines)
    yield Haystack("JSON log", events, 1_800, ["disk quota exceeded", "10000"])


def page_shapes(rng: random.Random) -> Iterator[Haystack]:
    """Texts that must be shown as one first page."""
    diff = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1,4000 @@\n+" + "\n+".join(access_log(rng, 4_000))
    yield Haystack("diff", diff, 2_000, [diff[:900], "4004"])
    prose = "".join(f"第{i}段。春天来了，河边的柳树发了{rng.randrange(99)}枝新芽。\n" for i in range(3_000))  # noqa: RUF001
    yield Haystack("CJK prose", prose, 2_000, [prose[:300], "3000"])
    yield Haystack("one huge line", prose.replace("\n", ""), 2_000, [prose.replace("\n", "")[:300]])
    body = "".join(f"<p class='item'>Entry <b>{i}</b> &amp; more</p>" for i in range(3_000))
    html = f"<!DOCTYPE html><html><head><style>{'p{color:red}' * 900}</style></head><body>{body}</body></html>"
    yield Haystack("HTML", html, 2_000, ["Entry 0 & more\nEntry 1 & more", "readable text"])


def outlined_shapes(rng: random.Random) -> Iterator[Haystack]:
    """Data whose view lists what it has no room for."""
    at = rng.randrange(20, 50)
    rows = [row | {"note": "left at the door " * 20} for row in orders(rng, 60)]
    yield Haystack("every id", json.dumps(rows), 3_000, [row["id"] for row in rows])
    hits = [f"src/f{i}.js:{n}:{'x=due();' * (9_000 if i == 0 else 1)}" for i in range(12) for n in range(1, 60)]
    yield Haystack("search", "\n".join(hits), 3_000, [f"src/f{i}.js" for i in range(12)])
    diffs = [f"diff --git a/f{i}.c b/f{i}.c\n@@ -0,0 +1,{i} @@\n" + "+int a;\n" * i for i in range(1, 60)]
    yield Haystack("diff of many files", "".join(diffs), 3_000, [f"f{at}.c +{at} -0", "f59.c +59 -0"])
    source = "".join(f"def step_{i}(value):\n" + "    value = grow(value)\n" * 99 for i in range(50))
    yield Haystack("outline of source", source, 3_000, [f"{at * 100 + 1}: def step_{at}("])
    states = ["Overdue" if i == at * 9 else rng.choice(["Paid", "Sent"]) for i in range(500)]
    table = "".join(f'  - row [ref=r{i}]:\n    - cell "{state}" [ref=c{i}]\n' for i, state in enumerate(states))
    snapshot = f'- table [ref=e1]:\n{table}- button "Next page" [ref=e2]\n'
    yield Haystack("page snapshot", snapshot, 1_500, ["Overdue", "Next page"])


def all_haystacks(seed: int) -> Iterator[Haystack]:
    for shapes in (haystacks, record_shapes, log_shapes, page_shapes, outlined_shapes):
        yield from shapes(random.Random(seed))


def missing_facts(haystack: Haystack, text: str) -> list[str]:
    ungrouped = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    return [fact for fact in haystack.facts if fact not in text and fact not in ungrouped]


def shortfalls(binary: str, haystack: Haystack) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result")
        file.write_bytes(haystack.text.encode())
        options = ["--budget", f"{haystack.budget_bytes}b", "--store", str(Path(folder, "history.db"))]
        shown = subprocess.run([binary, "observe", *options, file], capture_output=True, check=False).stdout
    text = shown.decode().removesuffix("\n")
    found = [f"lacks {fact[:30]!r}" for fact in missing_facts(haystack, text)]
    found += ["not partial"] * ('status="partial"' not in text)
    return found + ["over budget"] * (len(text.encode()) > haystack.budget_bytes)


def check(binary: str, cases: Iterable[Haystack]) -> int:
    results = {haystack.name: shortfalls(binary, haystack) for haystack in cases}
    for name, found in results.items():
        print(f"{name}: {', '.join(found) or 'holds'}")
    failed = [name for name, found in results.items() if found]
    print(f"{len(results) - len(failed)}/{len(results)} hold", *failed, sep="; ")
    return 1 if failed else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sys.exit(check(args.binary, all_haystacks(args.seed)))
