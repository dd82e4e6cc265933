import re
from datetime import datetime, timedelta, timezone

from histories import ago, mcp
from playwright.sync_api import expect


def test_an_empty_history_says_what_to_do_and_fills_as_calls_come(page, history):
    expect(page.get_by_text("toolsight demo")).to_be_visible()
    assert "token" not in page.url
    history.record("get_user", {"id": 1}, '{"name": "x"}')
    history.record("get_contact", {"id": 4821}, "{}")
    expect(page.locator(".tile b")).to_have_text(["2", "1", "1", "0"])
    page.locator(".tile", has_text="Hidden failures").click()
    expect(page.locator(".row b")).to_have_text(["get_contact"])


def test_tools_rank_by_their_counts_with_the_rate_beside(page, history):
    busy = [mcp("busy", {"n": n}, "Error: no quota is left" if n < 9 else "fine") for n in range(90)]
    loud = [mcp("loud", {}, "It broke", is_error=True)] * 12
    history.observe([*busy, *loud, *(mcp(f"once{n}", {}, "Error: it broke") for n in range(9))])
    first = page.locator("tbody tr").first
    expect(first.locator("td")).to_have_text(["busy", "", "910%", "910%", "90"])
    page.get_by_role("button", name="Failed").click()
    expect(first.locator("b")).to_have_text("loud")
    page.get_by_role("button", name="Show more").first.click()
    page.reload()
    expect(page.locator("tbody b")).to_have_count(11)
    expect(first.locator("b")).to_have_text("loud")


def test_failures_are_grouped_by_message_with_an_example_and_a_trend(page, history):
    gone = [
        mcp("copy", {"name": name}, f"Error: no file named {name} in /srv/{name}") for name in ["ash", "elm", "oak"]
    ]
    slow = [mcp("copy", {"name": "x"}, f"Error: the disk gave up after {n} ms") for n in [17, 230]]
    history.add(*((call, {"timestamp": ago(minutes=10 - n // 2 * 5)}) for n, call in enumerate(gone + slow)))
    page.locator("#tools tbody a").click()
    expect(page.locator("h1")).to_have_text("copy")
    expect(page.locator(".group > b")).to_have_text([re.compile("^3"), re.compile("^2")])
    expect(page.locator("#failures .foot")).to_contain_text("2 messages in 5 failures")
    expect(page.locator(".group .trend").first).to_have_attribute("aria-label", re.compile("2, 0, 0, 0, 0, 1, 0"))
    page.locator(".group").first.click()
    expect(page.locator("#arguments pre")).to_contain_text("oak")


def test_a_bounded_grouping_says_what_it_covers(page, history):
    history.observe([mcp("copy", {}, "Error: it broke")] * 510)
    expect(page.locator(".subtitle")).to_contain_text("1 message in the latest 500 of 510 failures")


def test_failed_means_the_same_everywhere(page, history):
    calls = [mcp("get_user", {"id": 1}, text) for text in ["{}", "Error: access denied", "Error: it broke", "Ada"]]
    sent = {"format": 1, "type": "intent", "id": "w", "run": "r", "timestamp": ago(), "arguments": {}}
    history.add(*((call, {"run": "r"}) for call in calls), sent | {"tool": "get_user", "definition": {"name": "x"}})
    expect(page.locator(".tile b").nth(1)).to_have_text("4")
    expect(page.locator("tbody td").nth(3)).to_have_text("480%")
    assert "5 calls, 4 failed" in history.run("stats")
    page.locator(".tile").nth(1).click()
    expect(page.locator(".row .badge.failed")).to_have_count(4)
    expect(page.locator(".row")).to_have_count(4)
    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".row .tag").first).to_have_text("4 failed")


def test_the_chart_fits_the_data_and_its_days_are_local(page, history):
    history.record("get_user", {}, "Ada")
    page.get_by_role("button", name="Month").click()
    expect(page.locator("#chart h2")).to_have_text("Calls per minute")
    midnight = (datetime.now(timezone.utc) - timedelta(days=20)).replace(hour=18, minute=30, second=0, microsecond=0)
    times = [midnight - timedelta(seconds=1), midnight, midnight + timedelta(hours=23, minutes=59)]
    history.add(*((mcp("old", {}, "Ada"), {"timestamp": time.isoformat()}) for time in times))
    expect(page.locator("#chart h2")).to_have_text("Calls per day")
    day = midnight + timedelta(days=1)
    expect(page.locator(".bars a").nth(1)).to_have_attribute("title", f"{day:%b} {day.day}, 00:00: ok 2")
    page.locator(".bars a").nth(1).click()
    expect(page.locator(".row time")).to_have_text([re.compile("23:59:00"), re.compile("00:00:00")])


def test_loose_ends_lead_to_their_calls_and_go_when_they_are_tied(page, history):
    failed = history.record("create_ticket", {"title": "Printer"}, "Error: the title is not allowed", "--run", "r1")
    expect(page.locator(".end b")).to_have_text(["Failed write"])
    expect(page.locator("#loose-ends .foot")).to_contain_text("1 loose end in 1 run")
    expect(page.locator(".end")).to_have_attribute("href", f"#/call?id={failed['id']}")
    page.goto(f"{history.address}#/run?id=r1")
    expect(page.locator(".end")).to_contain_text("the title is not allowed")
    history.record("create_ticket", {"title": "Printer"}, '{"id": 7, "title": "Printer"}', "--run", "r1")
    expect(page.locator("#loose-ends")).to_be_hidden()
    page.go_back()
    expect(page.locator("#loose-ends .foot")).to_contain_text("0 loose ends in 1 run")
