import re
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

import pytest
from histories import ago, event, mcp, stamp
from playwright.sync_api import expect


@contextmanager
def running(history):
    """A command that succeeds when the block ends."""
    with history.start("run", "--run", "r1", "--", "sh", "-c", "until [ -e done ]; do sleep 0.1; done; echo made"):
        try:
            yield
        finally:
            (history.folder / "done").touch()


def test_the_list_searches_and_follows(page, history):
    history.record("get_user", {"id": 1}, '{"city": "Osaka"}')
    history.record("get_user", {"id": 2}, "{}")
    page.goto(f"{history.address}#/calls")
    expect(page.locator(".row .badge")).to_have_text(["not_found", "ok"])
    page.get_by_role("searchbox").fill("osaka")
    expect(page.locator(".row .badge")).to_have_text(["ok"])
    history.record("get_shop", {"id": 3}, '{"city": "Lisbon"}')
    history.record("get_depot", {"id": 4}, '{"city": "Osaka"}')
    expect(page.locator(".row b")).to_have_text(["get_depot", "get_user"])
    page.get_by_role("searchbox").fill("")
    expect(page.locator(".row")).to_have_count(4)
    history.add((mcp("scanned", {}, "old"), {"timestamp": ago(hours=1)}))
    expect(page.locator(".row b").last).to_have_text("scanned")


def test_tool_server_and_host_narrow_the_list_and_keep_the_search(page, history):
    places = [("a", "crm", "codex:1"), ("a", "crm", "gemini:1"), ("a", "shop", "codex:1"), ("b", "crm", "codex:1")]
    found = [(mcp(tool, {}, "Osaka"), {"server": server, "run": run}) for tool, server, run in places]
    history.add(*found, (mcp("a", {}, "Lisbon"), {"server": "crm", "run": "codex:1"}))
    page.goto(f"{history.address}#/calls?search=osaka")
    for label, value, rows in [("Tool", "a", 3), ("Server", "crm", 2), ("Host", "codex", 1)]:
        page.get_by_label(label, exact=True).select_option(value)
        expect(page.locator(".row")).to_have_count(rows)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("osaka")
    expect(page.locator(".row")).to_have_count(1)
    page.get_by_role("searchbox").fill("")
    expect(page.locator(".row")).to_have_count(2)
    page.goto(f"{history.address}#/runs?host=gemini")
    expect(page.locator(".row code")).to_have_text(["gemini:1"])


def test_a_search_says_what_it_did_not_cover(page, history):
    history.record("read", {}, "some words here\n" * 6000 + "needle\n", "--budget", "500")
    history.observe([mcp("read", {}, "hay")] * 120)
    page.goto(f"{history.address}#/calls?search=needle")
    expect(page.locator(".coverage")).to_contain_text("first 64 KiB of each call, and this history has 1 longer one")
    page.get_by_role("searchbox").fill("hay")
    expect(page.locator(".progress")).to_have_text("Older calls have not been searched yet.")


@pytest.mark.parametrize("view", ["calls", "run?id=r1", "call"])
def test_a_running_call_gets_its_result(page, history, view):
    page.goto(f"{history.address}#/calls")
    with running(history):
        link = page.locator(".row").get_attribute("href")
        page.goto(history.address + (link if view == "call" else f"#/{view}"))
        page.reload()
        expect(page.locator(".badge")).to_have_text(["unknown"])
    expect(page.locator(".row .badge, .heading .badge")).to_have_text(["ok"])


def test_a_running_call_leaves_the_failures_when_it_succeeds(page, history):
    page.goto(f"{history.address}#/calls?only=failed")
    with running(history):
        expect(page.locator(".row .badge")).to_have_text(["unknown"])
    expect(page.locator(".row")).to_have_count(0)


def test_the_list_of_runs_follows(page, history):
    history.record("get_user", {}, "Ada", "--run", "first")
    page.goto(f"{history.address}#/runs")
    expect(page.locator(".row code")).to_have_text(["first"])
    history.record("get_user", {}, "Ada", "--run", "second")
    expect(page.locator(".row code")).to_have_text(["second", "first"])
    history.record("get_user", {}, "Ada", "--run", "first")
    expect(page.locator(".row .figure")).to_have_text(["2 calls", "1 call"])


def test_a_run_reads_in_the_order_in_which_its_steps_began(page, history):
    began = datetime.now(timezone.utc) - timedelta(minutes=1)

    def at(seconds):
        return stamp(began + timedelta(seconds=seconds))

    def call(tool, second, ms):
        return mcp(tool, {}, "fine"), {"run": "codex:1", "timestamp": at(second), "elapsed_ms": ms}

    words = [event("answer", "It is done.", "codex:1", at(20)), event("task", "Mend the build.", "codex:1", at(0))]
    history.add(call("quick", 3, 2000), call("slow", 1, 8000), call("alone", 9, 5), *words)
    page.goto(f"{history.address}#/runs")
    page.get_by_text("Mend the build.").click()
    expect(page.locator(".timeline b")).to_have_text(["User", "slow", "quick", "alone", "Agent"])
    expect(page.locator(".overlap b")).to_have_text(["slow", "quick"])
    expect(page.locator(".overlap i").last).to_have_attribute("style", "margin-left: 25%; width: 25%;")
    history.add(event("failed_check", "A number is wrong.", "codex:1", at(10)))
    expect(page.locator(".timeline b").nth(4)).to_have_text("Failed check")


def test_back_returns_to_the_same_place_and_a_new_view_opens_at_its_top(page, history):
    history.observe([mcp(f"tool{n}", {}, "a line\n" * 60) for n in range(130)])
    page.goto(f"{history.address}#/calls")
    page.get_by_role("button", name="Show older calls").click()
    row = page.locator(".row").nth(110)
    row.scroll_into_view_if_needed()
    place = row.bounding_box()
    row.click()
    expect(page.locator("#verdict")).to_be_attached()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(row).to_be_focused()
    assert row.bounding_box() == place
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("h1")).to_have_text("Overview")
    assert page.evaluate("scrollY") == 0


@pytest.mark.parametrize("view", ["calls", "runs"])
def test_a_double_click_loads_a_page_once(page, history, view):
    history.add(*((mcp("tool", {}, "fine"), {"run": f"r{n}"}) for n in range(310)))
    page.goto(f"{history.address}#/{view}")
    asked = []
    page.on("request", lambda request: re.search(f"api/{view}.*after=", request.url) and asked.append(request.url))
    page.locator(".more").dblclick()
    expect(page.locator(".row")).to_have_count(200)
    expect(page.locator(".more")).to_be_enabled()
    assert len(asked) == 1
