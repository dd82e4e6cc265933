import json
import shutil
from pathlib import Path

import pytest
from histories import History, event, lines, mcp
from playwright.sync_api import expect

MARKUP = "\"'><script>alert(1)</script><img src=x onerror=alert(2)>"
FORMAT_1 = Path(__file__).parents[2] / "crates/toolsight-cli/tests/cli/history/format-1.db"


def visit(page, history, view):
    page.goto(f"{history.address}#/{view}")
    page.reload()
    expect(page.locator("h1")).to_be_visible()


def test_markup_from_tools_stays_text_in_every_view(page, history):
    observation = history.record(MARKUP, {MARKUP: MARKUP}, json.dumps({"error": MARKUP}) + "\u202e", "--run", "r1")
    history.add(event("task", MARKUP, "r1", observation["timestamp"]))
    for view in ["", "calls", "runs", "run?id=r1", f"call?id={observation['id']}"]:
        visit(page, history, view)
        expect(page.locator("main :is(b, h1)").get_by_text(MARKUP, exact=True).first).to_be_visible()
        assert page.locator("main script, main img").count() == 0
    expect(page.locator("#returned pre")).to_contain_text("U+202E")
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")


def test_an_aiecs_record_is_tagged_as_imported(page, history):
    history.run("import", given=[{"tool_name": "add", "parameters": {}, "result": 4, "success": True}])
    visit(page, history, "calls")
    expect(page.locator(".row .tag")).to_have_text(["imported"])
    page.locator(".row").click()
    expect(page.locator(".heading .tag")).to_have_text(["imported"])


def test_a_history_of_the_first_release_opens_whole(browser, tmp_path):
    with History(tmp_path, str(shutil.copy(FORMAT_1, tmp_path))).served() as history, browser.new_page() as page:
        calls = [record for record in lines(history.run("export")) if record["type"] != "event"]
        page.goto(history.link)
        expect(page.locator(".tile b").first).to_have_text(str(len(calls)))
        expect(page.locator(".group").first).to_be_visible()
        expect(page.locator(".end b", has_text="Write in doubt").first).to_be_visible()
        for call in calls:
            history.open_call(page, call)
            expect(page.get_by_text("Replaying…")).to_have_count(0)
            expect(page.locator(".mistake")).to_have_count(0)


def test_the_keyboard_is_enough(page, history):
    log = "".join(f"12:00:00 {'ERROR it broke' if n == 2000 else f'INFO request {n}'}\n" for n in range(4000))
    history.observe([mcp("first", {}, log), mcp("second", {}, "two")])
    here = page.locator("[data-line].here")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    expect(page.locator("tbody a")).to_have_count(2)
    press("j", "Enter")
    expect(page.locator("#failures")).to_contain_text("No call failed")
    expect(page.locator("#tools")).to_have_count(0)
    press("Escape")
    expect(page.locator("tbody a").first).to_be_focused()
    press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    press("Escape", "j", "j", "Enter")
    expect(page.locator("h1")).to_have_text("first")
    for keys, line in [("mm", 2001), ("]", 2501), (["g", "7", "Enter", "Escape"], 7), ("/", 7)]:
        press(*keys)
        expect(here).to_have_attribute("data-line", str(line))
    page.keyboard.type("t 99")
    expect(page.locator(".toolbar small")).to_have_text("1 of 11")
    press("Enter", "Escape", "n", "n", "p")
    expect(page.locator(".toolbar small")).to_have_text("3 of 11")
    press("Escape")
    expect(page.locator(".row").last).to_be_focused()
    press("3")
    expect(page.locator("h1")).to_have_text("Runs")
    press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_at_390_px_the_figures_are_in_view_and_the_theme_stays(page, history):
    observation = history.record("x" * 120, {"long": "y" * 500}, "Error: " + "z" * 5000, "--run", "r" * 99)
    page.set_viewport_size({"width": 390, "height": 700})
    page.get_by_label("Switch between light and dark").click()
    figures = "td.figure, th.figure, .tile b, .row .figure, .group > b, .badge, main button, select"
    for view in ["", f"?tool={'x' * 120}", "calls", "runs", f"run?id={'r' * 99}", f"call?id={observation['id']}"]:
        visit(page, history, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, view
        edges = page.locator(figures).evaluate_all("all => all.map(it => it.getBoundingClientRect().right)")
        assert 0 < max(edges) <= 390 - 16, view
    assert page.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(16, 18, 23)"


def test_only_the_holder_of_the_link_on_this_host_can_read(history):
    fragment = history.link.split("#")[1]
    token = "Bearer " + fragment.removeprefix("token=")

    def status(**headers):
        return history.get("/api/calls", **headers).status

    assert status(Authorization=token) == 200
    assert [status(), status(Authorization=token[:-1]), status(Cookie=fragment)] == [401] * 3
    assert status(Authorization=token, Host="rebound.example") == 403
    assert status(Authorization=token, Origin="https://page.example") == 403
