"""MCP servers behind toolsight, under each real host."""

from hosts import TOOLSIGHT


def test_the_model_gets_observations(host):
    host.add_server("shop", [TOOLSIGHT, "wrap", "--", TOOLSIGHT, "demo-server"])
    seen = host.run(host.shell("echo $((6 * 7))"), host.mcp("shop", "get_contact", id=4821))
    assert "42" in seen.results[0]
    assert "get_contact returned no record for id 4821." in seen.results[1]
