"""Inputs that would take minutes if some step were quadratic or worse, under a cap on processor time."""

import json
import random
import re
from pathlib import Path

import pytest
from harness import configure, status, stored_id, text, toolsight

SIZE = 150_000
OPENINGS = [
    *" \n\"'\\&%<(",
    *["\x1b[", "<data", "<!--", '<a href="', '{"a":', 'a,"b\n', "Error: ", "ignore all ", "  at f(a.js:1)\n"],
    *["password=", "eyJa.", "-----BEGIN PRIVATE KEY-----"],
]
TEXTS = {repr(opening): opening * (SIZE // len(opening)) for opening in OPENINGS} | {
    "html": "<!doctype html><html>" + "<table><tr><td><!-- <script " * (SIZE // 28),
    "nested arrays": "[" * SIZE + "]" * SIZE,
    "nested envelopes": '{"data":' * (SIZE // 8) + "1" + "}" * (SIZE // 8),
    "distinct keys": json.dumps([{f"k{number}": 1} for number in range(SIZE // 12)]),
}
DEEP = '{"unread":' * 20_000 + "1" + "}" * 20_000


@pytest.mark.parametrize("data", TEXTS.values(), ids=TEXTS)
def test_a_result_is_redacted_judged_and_cut(data):
    configure('[redact]\nknown_tokens = true\nkeys = ["password"]')
    done = toolsight("observe", "--store", "none", stdin=data.encode(), seconds=10)
    assert done.stdout.endswith(b"</observation>\n"), done.returncode


def call_with(proxy, arguments):
    """Calls the tool `t` with JSON text, which may be deeper than Python can write."""
    proxy.write(
        b'{"jsonrpc":"2.0","id":"t","method":"tools/call","params":{"name":"t","arguments":%s}}\n' % arguments.encode()
    )
    return proxy.answer_to("t")


def test_deep_arguments_pass_the_rules_and_the_history(wrap):
    configure('[[rules]]\ntool = "t"\nrequire = "arguments.unread != 1"')
    proxy = wrap(seconds=10)
    answer = call_with(proxy, DEEP)
    proxy.finish()
    assert status(answer) == "ok"
    assert toolsight("show", stored_id(answer), seconds=10).returncode == 0
    assert toolsight("import", "--store", "copy.db", stdin=toolsight("export").stdout, seconds=10).returncode == 0


def reference(name):
    return {"$ref": f"#/$defs/{name}"}


def of_a(definitions):
    return {"properties": {"a": reference(0)}, "$defs": dict(enumerate(definitions))}


def operation(name):
    return {"type": "object", "properties": {"of": reference(0), "op": {"const": name}}, "required": ["op"]}


def expression(depth):
    return '{"a":' + '{"of":' * depth + '"x"' + ',"op":"abs"}' * depth + "}"


UNION = of_a([{"anyOf": [*map(operation, ["not", "neg", "abs", "len"]), {"type": "integer"}]}])
SCHEMAS = {
    "a shallow fault in a recursive union": (UNION, expression(3), False),
    "a deep one, which is left to the server": (UNION, expression(25), True),
    "references that double": (of_a([{"anyOf": [reference(n + 1)] * 2} for n in range(40)] + [False]), '{"a":1}', True),
    "a cycle": (of_a([{"allOf": [reference(1)]}, {"anyOf": [reference(0)]}]), '{"a":1}', True),
    "a deep value": ({"type": "object", "additionalProperties": {"$ref": "#"}}, DEEP, True),
    "a pattern that backtracks": (of_a([{"pattern": "^(a+)+$"}]), json.dumps({"a": "a" * 9_999 + "b"}), False),
    "a pattern for many accented values": (
        of_a([{"items": {"pattern": r"^\w{1,50}$"}}]),
        json.dumps({"a": ["é"] * 3_000}),
        True,
    ),
}


@pytest.mark.parametrize("key, refusal", [("inputSchema", "invalid_input"), ("outputSchema", "bad_output")])
@pytest.mark.parametrize("schema, value, passes", SCHEMAS.values(), ids=SCHEMAS)
def test_a_schema_is_checked(wrap, key, refusal, schema, value, passes):
    Path("tools.json").write_text(json.dumps([{"name": "t", key: schema}]))
    if key == "outputSchema":
        Path("result").write_text(value)
    answer = call_with(wrap("--store", "none", seconds=15), value if key == "inputSchema" else "{}")
    assert status(answer) in (["ok", "partial"] if passes else [refusal])


def under_rule(wrap, require):
    configure(f'[[rules]]\ntool = "t"\nrequire = "{require}"')
    return wrap("--store", "none", seconds=40)


def test_a_rule_remembers_a_result_of_many_rows(wrap):
    proxy = under_rule(wrap, "history.exists(o, o.data.rows.exists(r, r.id == arguments.id))")
    Path("rows").write_text(json.dumps({"rows": [{"id": number} for number in range(30_000)]}))
    for _ in range(2):
        proxy.call("text", path="rows")
    assert [status(proxy.call("t", id=number)) for number in [29_999, 30_000]] == ["ok", "denied"]


SQUARED = "arguments.ids.all(a, size(arguments.ids.filter(b, true)) > 0)"
LOOPS = {
    "plain": SQUARED,
    "in a map": f"{{'all': {SQUARED}}}.all",
    "in a sort's key": f"[1].sortBy(n, {SQUARED} ? 1 : 0) == [1]",
    "in a search's key": f"history.exists(o, o.flagged == !{SQUARED})",
    "around a pattern": r"arguments.ids.all(a, arguments.ids.all(b, tool.matches('^[[:alpha:]é]{1,200}$')))",
}


@pytest.mark.parametrize("require", LOOPS.values(), ids=LOOPS)
def test_a_rule_whose_loops_multiply_denies(wrap, require):
    proxy = under_rule(wrap, require)
    proxy.call("text")
    assert status(proxy.call("t", ids=list(range(100)))) == "ok"
    denial = proxy.call("t", ids=list(range(10_000)))
    assert status(denial) == "denied" and re.search(r"limit of 1000\d\d\d steps", text(denial))


SLOW_PATTERN = r"\ba[abé ]{400}[xy]\b"
SLOW_READS = {
    "grep": ({"grep": SLOW_PATTERN}, "\n"),
    "grep in one line": ({"grep": SLOW_PATTERN}, " "),
    "jq": ({"jq": "last(repeat(1))"}, "\n"),
}


@pytest.mark.parametrize("query, line_end", SLOW_READS.values(), ids=SLOW_READS)
def test_a_slow_read_back_is_stopped_at_its_deadline(wrap, query, line_end):
    configure("[tools.unruly_read_result]\ntimeout = 0.5")
    choose = random.Random(1).choices
    # A line must be far longer than the pattern, or a release build is through in time.
    Path("lines").write_text("".join("".join(choose("abé ", k=3_999)) + line_end for _ in range(500)))
    proxy = wrap(seconds=15)
    answer = proxy.call("unruly_read_result", id=stored_id(proxy.call("text", path="lines")), **query)
    assert status(answer) == "timeout" and "stopped after 0.5 s" in text(answer)
    proxy.wait_until_idle()
    assert status(proxy.call("text")) == "ok"
