import os
import pty
import re

from histories import lines, mcp
from playwright.sync_api import expect

LINES = [f"12:00:00 INFO request {n % 7} served for Zoë 🙂" for n in range(5000)]
LINES[3456] = "12:00:00 ERROR the disk is full"
LOG = "\n".join(LINES) + "\n"


def test_a_call_shows_the_raw_result_the_exact_text_and_the_reason(page, history):
    raw = '{"ok": false, "error": "rate limit exceeded", "ref": 123456789012345678901234567890}'
    observation = history.record("send_mail", {}, raw)
    history.open_call(page, observation)
    assert page.locator("#returned pre").text_content() == raw
    assert page.locator("#shown pre").text_content() == observation["text"]
    expect(page.locator("#verdict")).to_contain_text(observation["rule"])
    expect(page.locator("#verdict li").first).to_have_text('failure from error-flag, strong"ok": false')


def test_an_approval_is_shown(page, history):
    rule = '[[rules]]\ntool = "issue_refund"\nrequire = "false"\nmessage = "Refunds need approval."\nask = true\n'
    (history.folder / "toolsight.toml").write_text(rule)
    keyboard, terminal = pty.openpty()
    words = ["issue_refund", "email=school@example.org", "--", "toolsight", "demo-server"]
    with history.start("call", *words, stdin=terminal, stderr=terminal):
        asked = b""
        while b"[y/N]" not in asked:
            asked += os.read(keyboard, 1000)
        os.write(keyboard, b"y\n")
    history.open_call(page, history.ask("calls")["calls"][0])
    expect(page.locator(".heading .tag").last).to_have_text("approved")
    expect(page.locator("#verdict")).to_contain_text("ApprovalA person approved this one call")


def test_a_large_result_is_paged_saved_and_copied_whole(page, history):
    history.open_call(page, history.record("read_log", {}, LOG))
    expect(page.locator("#verdict dd").first).to_have_text("partial because toolsight cut it to fit the budget")
    paged = page.locator("[data-line]").all_text_contents()
    while page.get_by_label("Next page").is_enabled():
        page.get_by_label("Next page").click()
        expect(page.locator("[data-line]").first).to_have_attribute("data-line", str(len(paged) + 1))
        paged += page.locator("[data-line]").all_text_contents()
    assert paged == LINES
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save").click()
    assert saved.value.path().read_text() == LOG
    page.locator("#returned").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == LOG


def test_finding_and_jumping_keep_the_place_in_the_address(page, history):
    history.open_call(page, history.record("read_log", {}, LOG))
    here = page.locator("[data-line].here")
    page.get_by_label("Find in the result").fill("DISK is")
    expect(page.locator("mark.match")).to_have_text(["disk is"])
    page.reload()
    expect(here).to_have_attribute("data-line", "3457")
    expect(here).to_be_in_viewport()
    expect(page.locator(".toolbar small")).to_have_text("1 of 1")
    page.get_by_label("Go to line").fill("4,321")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("line=4321"))
    expect(here).to_have_attribute("data-line", "4321")
    expect(here).to_be_in_viewport()


def test_a_match_deep_in_one_long_line_is_reached(page, history):
    history.open_call(page, history.record("dump", {}, "🙂 word " * 30_000 + "(needle)" + " word" * 9000))
    page.get_by_label("Find in the result").fill("(needle")
    expect(page).to_have_url(re.compile("line=1&column=240001"))
    page.reload()
    expect(page.locator("mark.here")).to_have_text("(needle")
    expect(page.locator("mark.here")).to_be_in_viewport()


def test_the_marks_are_on_just_the_lines_that_the_model_saw(page, history):
    # By way of an export, which must keep the marks.
    history.add((mcp("read_log", {}, LOG), {}))
    [observation] = lines(history.run("export"))
    shown = {int(number) for number in re.findall(r"^(\d+)\b", observation["data"], re.MULTILINE)}
    history.open_call(page, observation)
    marked, visited = set(), set()
    while page.url not in visited:
        visited.add(page.url)
        marked |= set(page.locator("span.seen").evaluate_all("lines => lines.map(it => Number(it.dataset.line))"))
        assert set(page.locator("pre mark.seen").all_text_contents()) <= {"1", *LINES, *(line[1:] for line in LINES)}
        page.get_by_role("button", name="Next mark").click()
    assert 3457 in shown and marked == shown
