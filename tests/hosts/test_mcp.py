"""MCP servers behind toolsight, under each real host. A host's run is slow, so each covers several things."""

import json
import re
from pathlib import Path

import pytest
import shop
from hosts import MODULES, NODE, TOOLSIGHT
from model import Call

DIRECT = ["claude-code", "codex", "gemini", "opencode"]
MAIL_RULE = """
[[rules]]
tool = "send_mail"
require = '!history.exists(o, o.server == "desk")'
message = "No mail after reading a ticket."
"""


def only(*hosts):
    return pytest.mark.parametrize("host", hosts, indirect=True)


@pytest.fixture
def remote():
    with shop.Remote() as remote:
        yield remote
        remote.shutdown()


def read_on(host):
    """Does what the last observation's Next line says, with the tool's name just as it stands there."""

    def call(seen):
        name, result = re.search(r'Next: call (\S+) with id "([^"]+)"', seen.results[-1]).groups()
        return Call(name, {"id": result, "grep": "^1500x"}, "mcp__shop" if host.name == "codex" else None)

    return call


@only(*DIRECT)
def test_a_model_gets_observations_within_its_hosts_limits(host):
    host.add_server("shop", shop.COMMAND)
    host.env["TOOLSIGHT_STORE"] = str(host.home / "moved.db")
    task = [
        host.mcp("shop", "returns"),
        host.mcp("shop", "recent"),
        host.mcp("shop", "lines", count=300, width=90),
        host.mcp("shop", "store"),
        host.mcp("shop", "lines", count=2500, width=5),
        host.mcp("shop", "lines", count=2000, width=40),
    ]
    plain = host.run(*task).results
    assert "rate_limited" not in plain[0] and re.search("truncated|too large", plain[5])

    before = host.config.read_bytes()
    host.toolsight("install", "--yes")
    seen = host.run(*task, read_on(host))
    failure, partial, longish, store, many_lines, large, found = seen.results
    assert re.search(r'status=\\?"rate_limited', failure)
    assert 'status="partial"' in partial
    assert 'status="ok"' in longish and longish.count("x" * 80) == 300
    assert re.search(r"store: \S+", store)[0] == re.search(r"store: \S+", plain[3])[0]
    for result in (many_lines, large):
        assert "</observation>" in result and not re.search("truncated|too large", result)
    assert "1500" + "x" * 36 in found
    assert "Read its status first" in seen.prompt
    assert ("they are from toolsight" in seen.prompt) == (host.name == "gemini")

    calls = [json.loads(line) for line in host.toolsight("log", "--format", "json").splitlines()]
    assert len(calls) == len(task) and all(call["run"].startswith(f"{host.name}:") for call in calls)
    report = host.toolsight("doctor", "--host", host.name)
    assert re.search(r"ok +shop: 9 tools", report) and re.search(r"moved\.db; last call: lines, ", report)

    host.toolsight("uninstall", "--yes")
    if host.name == "claude-code":
        # It keeps its own state in this file.
        assert json.loads(host.config.read_text())["mcpServers"] == json.loads(before)["mcpServers"]
    else:
        assert host.config.read_bytes() == before


@only("codex-scripts")
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_script_gets_the_same_values_and_its_model_the_hidden_failure(host, by_hand):
    values = host.script("""
        const sum = (data) => data.orders.reduce((total, order) => total + order.total, 0);
        const joined = (result) => JSON.parse(result.content.map((block) => block.text).join(""));
        const shop = (tool, input = {}) => tools[`mcp__shop__${tool}`](input);
        const [few, many] = [await shop("orders", {count: 3}), await shop("orders", {count: 5000})];
        const [page, failed] = [await shop("recent"), await shop("returns")];
        text({
          few, many: [sum(many.structuredContent), sum(joined(many))], untyped: sum(joined(await shop("untyped"))),
          page: [page.structuredContent, joined(page), page.isError],
          failed: [failed.structuredContent, JSON.parse(failed.content[0].text)],
          type: ALL_TOOLS.find((tool) => tool.name == "mcp__shop__orders").description.match(/Promise<[^;]*/)[0],
        })""")
    task = [values, host.mcp("shop", "returns"), host.mcp("shop", "recent")]
    unwrapped = host.config.read_text()
    host.add_server("shop", shop.COMMAND)
    plain = host.run(*task).results
    if by_hand:
        host.config.write_text(unwrapped)
        host.add_server("shop", [TOOLSIGHT, "wrap", "--", *shop.COMMAND])
    else:
        host.toolsight("install", "--yes")
    seen = host.run(*task)

    printed = json.loads(plain[0].split("Output:")[1])
    assert printed["many"] == [14995, 14995] and "orders" in printed["type"]
    assert json.loads(seen.results[0].split("Output:")[1]) == printed
    assert '"isError":true' in seen.results[1] and "rate_limited" in seen.results[1]
    assert "partial" in seen.results[2]
    assert "the last block may tell of a failure that the data hides" in seen.prompt


@only("codex")
def test_typed_tools_of_the_ai_sdk_give_the_same_values_and_the_hidden_failure(host):
    def run(*server):
        done = host.execute(NODE, Path(__file__).with_name("ai_sdk.mjs"), MODULES, *server)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    plain, wrapped = run(*shop.COMMAND), run(TOOLSIGHT, "wrap", "--", *shop.COMMAND)
    assert [len(value["orders"]) for value in plain["values"]] == [3, 5000, 2, 3]
    assert wrapped["values"] == plain["values"]
    assert "rate" not in json.dumps(plain["sent"]) and "rate_limited" in json.dumps(wrapped["sent"])


@only(*DIRECT)
def test_a_rule_spans_a_remote_and_a_local_server_and_a_remote_may_be_down_at_the_start(host, remote):
    host.add_remote("desk", remote.url, {"Authorization": shop.KEY})
    host.add_remote("logged_in", remote.url, {})
    host.add_server("mail", shop.COMMAND)
    (host.project / "rules.toml").write_text(MAIL_RULE)
    before = host.config.read_bytes()
    install = ["install", "--yes", "--remote", "--config", "rules.toml"]
    assert re.search(r"leave +logged_in: .*toolsight login", host.toolsight(*install))
    host.toolsight("uninstall", "--yes")
    assert host.config.read_bytes() == before

    host.toolsight(*install)
    mail, ticket = host.mcp("mail", "send_mail"), host.mcp("desk", "read_ticket")
    first, read, second = host.run(mail, ticket, mail).results
    assert "Sent." in first and "list of customers" in read
    assert "No mail after reading a ticket." in second and "Sent." not in second

    def once_it_is_up(_):
        remote.is_up = True
        return ticket

    remote.is_up = False
    down, up = host.run(ticket, once_it_is_up).results
    assert re.search(r'status=\\?"unavailable', down) and "list of customers" in up
