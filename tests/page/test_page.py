import http.client
import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

MARKUP = "\"'><script>alert(1)</script><img src=x onerror=alert(2)>"
EVENT = {"format": 1, "type": "event"}
LOG = "".join(f"12:00:00 INFO request {number} served\n" for number in range(1, 5001))


def open_call(page, history, observation):
    page.goto(f"{history.address}#/call?id={observation['id']}")
    expect(page.locator(".meta code")).to_have_text(observation["id"])


def test_an_empty_history_says_what_to_do_and_fills_as_calls_come(page, history):
    expect(page.get_by_text("toolsight demo")).to_be_visible()
    assert "token" not in page.url
    history.record("get_user", {"id": 1}, '{"name": "x"}')
    history.record("get_contact", {"id": 4821}, "{}")
    expect(page.locator(".tile b")).to_have_text(["2", "1", "1", "0"])
    expect(page.locator("tbody b")).to_have_text(["get_contact", "get_user"])
    page.get_by_text("Hidden failures caught").click()
    expect(page.locator(".row b")).to_have_text(["get_contact"])


def test_an_aiecs_record_is_tagged_as_imported(page, history):
    history.run("import", given=json.dumps({"tool_name": "add", "parameters": {}, "result": 4, "success": True}))
    page.goto(f"{history.address}#/calls")
    expect(page.locator(".row .tag")).to_have_text(["imported"])
    page.locator(".row").click()
    expect(page.locator(".heading .tag")).to_have_text(["imported"])


def test_markup_from_tools_stays_text_in_every_view(page, history):
    observation = history.record(MARKUP, {MARKUP: MARKUP}, json.dumps({"error": MARKUP}) + "\u202e", "--run", "r1")
    event = {"event": "note", "id": "n1", "run": "r1", "timestamp": observation["timestamp"], "text": MARKUP}
    history.run("import", "-", given=json.dumps(EVENT | event))
    for view in ["", "calls", "run?id=r1", f"call?id={observation['id']}"]:
        page.goto(f"{history.address}#/{view}")
        page.reload()
        expect(page.locator("main").get_by_text(MARKUP, exact=True).first).to_be_visible()
        assert page.locator("main script, main img").count() == 0
    expect(page.locator("#returned pre")).to_contain_text("U+202E")
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")


def test_the_list_filters_searches_and_follows(page, history):
    history.record("get_user", {"id": 1}, '{"city": "Osaka"}')
    history.record("get_user", {"id": 2}, "{}")
    page.goto(f"{history.address}#/calls")
    expect(page.locator(".row .badge")).to_have_text(["not_found", "ok"])
    page.get_by_label("Search").fill("osaka")
    expect(page.locator(".row .badge")).to_have_text(["ok"])
    history.record("get_shop", {"id": 3}, '{"city": "Lisbon"}')
    history.record("get_depot", {"id": 4}, '{"city": "Osaka"}')
    expect(page.locator(".row b")).to_have_text(["get_depot", "get_user"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Status").select_option("not_found")
    expect(page.locator(".row code")).to_have_text(['{"id":2}'])


def test_a_call_shows_the_raw_result_the_exact_text_and_the_reason(page, history):
    raw = '{"ok": false, "error": "rate limit exceeded", "ref": 123456789012345678901234567890}'
    observation = history.record("send_mail", {}, raw)
    open_call(page, history, observation)
    assert page.locator("#returned pre").text_content() == raw
    assert page.locator("#shown pre").text_content() == observation["text"]
    expect(page.locator("#verdict")).to_contain_text(observation["rule"])
    expect(page.locator("#verdict")).to_contain_text("rate limit exceeded")
    expect(page.locator("#verdict")).to_contain_text('strong failure from error-flag: "ok": false')


def test_a_large_result_pages_to_its_end(page, history):
    open_call(page, history, history.record("read_log", {}, LOG))
    expect(page.locator("#returned .kept").first).to_be_attached()
    lines = []
    while True:
        expect(page.locator("#returned pre span").first).to_have_attribute("data-line", str(len(lines) + 1))
        lines += page.locator("#returned pre span").all_text_contents()
        if page.get_by_role("button", name="Next").is_disabled():
            break
        page.get_by_role("button", name="Next").click()
    assert lines == LOG.splitlines()


@pytest.mark.parametrize(
    ("tool", "text", "before", "after"),
    [
        ('odd."name', "Error: the printer is on fire", "error", "ok"),
        ("two_rules_agree", '{"success": false, "error": "service unavailable"}', "unavailable", "ok"),
        ("get_user", "{}", "not_found", "empty"),
        ("search", "[]", "empty", "not_found"),
        ("ask", '{"answer": "it\'s \\"fine\\""}', "ok", "error"),
        ("list_users", '{"users": [1, 2], "has_more": true}', "partial", "ok"),
        pytest.param("read_log", LOG, "partial", "ok", id="cut"),
    ],
)
def test_the_copied_lines_overrule_the_verdict(page, history, tool, text, before, after):
    observation = history.record(tool, {"id": 7}, text)
    open_call(page, history, observation)
    page.locator("#overrules button").last.click()
    expect(page.locator("#overrules button").last).to_have_text("Copied")
    (history.folder / "toolsight.toml").write_text(page.evaluate("navigator.clipboard.readText()"))
    assert (observation["status"], history.record(tool, {"id": 7}, text)["status"]) == (before, after)


def test_a_run_shows_notes_and_failed_checks_between_its_calls(page, history):
    timestamp = history.record("get_user", {"id": 1}, "{}", "--run", "r1")["timestamp"]
    events = [{"event": kind, "id": kind, "text": f"a {kind}"} for kind in ["note", "failed_check"]]
    lines = [json.dumps(EVENT | {"run": "r1", "timestamp": timestamp} | event) for event in events]
    history.run("import", "-", given="\n".join(lines))
    page.goto(f"{history.address}#/runs")
    page.locator(".row").click()
    history.record("get_order", {"id": 2}, '{"total": 5}', "--run", "r1")
    expect(page.locator(".timeline b")).to_have_text(["get_user", "Note", "Failed check", "get_order"])


def test_the_keyboard_is_enough(page, history):
    history.record("first", {}, "one")
    history.record("second", {}, "two")
    page.keyboard.press("/")
    expect(page.get_by_label("Search")).to_be_focused()
    for key in ["Escape", "j", "j", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("first")
    page.keyboard.press("Escape")
    expect(page.locator(".row").last).to_be_focused()


def test_a_narrow_window_never_scrolls_sideways_and_the_theme_stays(page, history):
    observation = history.record("x" * 120, {"long": "y" * 500}, "z" * 500, "--run", "r1")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Switch between light and dark").click()
    for view in ["", "calls", "runs", "run?id=r1", f"call?id={observation['id']}"]:
        page.goto(f"{history.address}#/{view}")
        page.reload()
        expect(page.locator("h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
    assert page.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(16, 18, 23)"


def test_only_the_holder_of_the_link_on_this_host_can_read(history):
    link = urlsplit(history.link)

    def status(**headers):
        connection = http.client.HTTPConnection(link.hostname, link.port)
        connection.request("GET", "/api/calls", headers=headers)
        return connection.getresponse().status

    token = "Bearer " + link.fragment.removeprefix("token=")
    assert status(Authorization=token) == 200
    assert [status(), status(Authorization=token[:-1]), status(Cookie=link.fragment)] == [401] * 3
    assert status(Authorization=token, Host="rebound.example") == 403
    assert status(Authorization=token, Origin="https://page.example") == 403
