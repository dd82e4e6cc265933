"""`scan` on the transcripts that each real host writes."""

import json

from hosts import TOOLSIGHT
from model import ANSWER

FAILING_TESTS = "echo '--- FAIL: TestKiln (0.00s)'; echo FAIL; echo 'FAIL\tshop/kiln\t0.01s'; exit 1"


def test_scan_finds_what_the_tools_did(host):
    host.add_server("shop", [TOOLSIGHT, "demo-server"])
    for name, script in {"go": FAILING_TESTS, "git": "echo 'fatal: no remote' >&2; exit 128"}.items():
        (host.project / name).write_text(f"#!/bin/sh\n{script}\n")
        (host.project / name).chmod(0o755)
    host.run(
        host.shell("echo hello"),
        host.shell("./go test ./... 2>&1 | tail -5"),
        host.mcp("shop", "get_contact", id=4821),
        host.mcp("shop", "list_orders"),
        host.shell("./git push"),
        task="Ship the kiln.",
    )

    findings = [json.loads(line) for line in host.toolsight("scan", "--format", "json").splitlines()]
    assert sorted((it["kind"], it["program"] or f"{it['server']} {it['tool']}") for it in findings) == [
        ("hidden_failure", "go test"),
        ("hidden_failure", "shop get_contact"),
        ("unread_rest", "shop list_orders"),
        ("unrepaired_write", "git push"),
    ]
    assert (findings[0]["error"], findings[0]["closing_words"]) == ("fatal: no remote", ANSWER)
    report = host.toolsight("scan", "--since", "1h", "--import")
    assert report.startswith("5 calls in 1 run") and "Not read" not in report, report

    host.toolsight("scan", "--import")
    history = [json.loads(line) for line in host.toolsight("export").splitlines()]
    assert [it.get("event", "call") for it in history] == ["task", *["call"] * 5, "answer"]
    assert "Ship the kiln." in history[0]["text"]
    assert all(it["run"].startswith(f"{host.name}:") for it in history)


def test_an_import_leaves_out_what_the_hook_recorded(host):
    host.toolsight("install", "--yes", "--hook", "--host", host.name)
    host.run(host.shell("echo one"), host.shell("echo one"), host.shell("echo two"))
    host.toolsight("scan", "--import")
    history = [json.loads(line) for line in host.toolsight("export").splitlines()]
    assert sorted(it.get("event", "call") for it in history) == ["answer", "call", "call", "call", "task"]
    assert len({it["run"] for it in history}) == 1
