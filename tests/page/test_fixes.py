import json
import re
from pathlib import Path

import pytest
from histories import command, lines, mcp
from playwright.sync_api import expect

DETECTORS = Path(__file__).parents[2] / "crates/toolsight-core/src/classify/detectors"
ROWS = '{"rows": ' + json.dumps([{"id": n, "note": f"row number {n} of many"} for n in range(1500)])


def example(call, result):
    """The recorded call for one of a detector's examples. Marks other than these stay in the text."""
    call, result = (part.replace("⏎", "\n") for part in (call, result))
    mark, text, beside = re.fullmatch(r"(?:\[(exit \d+|\d{3}|isError)\] ?)?(.*?)(?: ?¦ (.*))?", result, re.S).groups("")
    name, _, rest = call.partition(" ")
    if mark.startswith("exit"):
        return command(rest, int(mark[5:]), text, beside)
    if mark.isdigit():
        request = {"method": name, "url": f"https://example.com{rest}"}
        return {"kind": "http", "request": request, "response": {"status": int(mark), "body": text}}
    return mcp(name, json.loads(rest) if rest.startswith("{") else {}, text, mark == "isError")


CORPUS = [
    example(*row)
    for source in sorted(DETECTORS.glob("*.rs"))
    for row in re.findall(r"^ +[+-] \w+ (.*?) => ?(.*)$", source.read_text(), re.M)
]
assert len(CORPUS) > 200, "the detectors' examples were not found"


def check_offers(history, calls):
    """Pastes each offer into a config, and holds what the page said of it against what `observe` then makes."""
    before, config, offered = history.observe(calls), history.folder / "pasted.toml", 0
    for own in before:
        same_tool = [(call, seen) for call, seen in zip(calls, before, strict=True) if seen["tool"] == own["tool"]]
        offers = history.ask("fixes", id=own["id"])["fixes"]["offers"]
        for offer in offers:
            pages = [history.ask("replay", id=own["id"], lines=offer["lines"])]
            while pages[-1]["next"]:
                pages.append(history.ask("replay", id=own["id"], lines=offer["lines"], after=pages[-1]["next"]))
            said = {change["call"]["id"]: change["after"] for page in pages for change in page["changes"]}
            said[own["id"]] = pages[0]["own"]
            config.write_text(offer["lines"])
            after = history.observe([call for call, _ in same_tool], "--config", str(config), store="none")
            changed = {old["id"]: new for (_, old), new in zip(same_tool, after, strict=True) if differs(old, new)}
            assert said.keys() == changed.keys(), offer
            assert all(said[id]["status"] == uncut_status(new) for id, new in changed.items()), offer
        offered += len(offers)
    return offered


def uncut_status(observation):
    return "ok" if observation["rule"] == "budget" else observation["status"]


def differs(old, new):
    return (old["status"], uncut_status(old)) != (new["status"], uncut_status(new))


@pytest.mark.parametrize("start", range(0, len(CORPUS), 20))
def test_every_offer_does_what_its_replay_says(history, start):
    calls = CORPUS[start : start + 20]
    assert check_offers(history, calls) >= 0.9 * len(calls)


def copy(page, place=0):
    page.locator(".offer").nth(place).get_by_role("button", name="Copy").click()
    expect(page.locator(".offer").nth(place).get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize(
    ("call", "before", "after"),
    [
        pytest.param(mcp('odd."name', {}, "Error: the printer is on fire"), "error", "ok", id="odd name"),
        pytest.param(mcp("get_user", {"id": 7}, "{}"), "not_found", "empty", id="no record"),
        pytest.param(mcp("ask", {}, '{"answer": "it\'s \\"fine\\""}'), "ok", "error", id="quotes"),
        pytest.param(command("grep kiln notes.txt", 1), "empty", "not_found", id="grep"),
        pytest.param(command("make lint", 2, stderr="2 problems"), "error", "ok", id="failed command"),
    ],
)
def test_the_copied_lines_overrule_the_verdict(page, history, call, before, after):
    [observation] = history.observe([call])
    history.open_call(page, observation)
    (history.folder / "toolsight.toml").write_text(copy(page))
    assert (observation["status"], history.observe([call])[0]["status"]) == (before, after)
    page.reload()
    expect(page.locator("#fixes")).to_contain_text(f"With today's detectors and config, this call comes to {after}.")


def test_an_offer_spares_the_other_calls_and_an_edit_is_replayed(page, history):
    results = [{"success": True, "state": "gone" if n == 0 else "stocked", "id": n} for n in range(22)]
    seen = history.observe([mcp("get_pot", {"id": n}, json.dumps(it, indent=2)) for n, it in enumerate(results)])
    history.open_call(page, seen[0])
    expect(page.locator(".effect")).to_contain_text("It changes none of the tool's 21 other calls.")
    assert "gone" in copy(page)
    page.locator("textarea").fill('[[tools.get_pot.conditions]]\nwhen = "data.id < 3"\nstatus = "error"')
    expect(page.locator(".effect summary")).to_have_text("It also changes 2 of the tool's 21 other calls.")
    expect(page.locator(".change")).to_contain_text(['{"id":2}', '{"id":1}'])
    page.locator("textarea").fill("[tools.get_pot]\nbudgit = 1")
    expect(page.locator(".mistake")).to_contain_text("budgit")
    expect(page.locator(".offer button")).to_be_disabled()


def test_the_offers_of_one_card_go_into_one_file(page, history):
    text = ROWS + ', "has_more": true}'
    history.open_call(page, history.record("list_rows", {}, text))
    expect(page.locator(".offer")).to_have_count(2)
    (history.folder / "toolsight.toml").write_text(copy(page, 0) + copy(page, 1))
    again = history.record("list_rows", {}, text)
    assert again["status"] == "ok" and text in again["text"]


def test_a_setting_goes_into_the_table_that_the_file_has(page, history):
    config = history.folder / "toolsight.toml"
    config.write_text("[tools.search]\nretries = 1\n")
    history.open_call(page, history.record("search", {}, "[]"))
    config.write_text(config.read_text() + copy(page))
    assert history.record("search", {}, "[]")["status"] == "not_found"


def test_a_command_that_timed_out_is_offered_more_time(page, history):
    history.run("run", "--timeout", "0.5", "--", "sleep", "0.8")
    [timed_out] = lines(history.run("export"))
    history.open_call(page, timed_out)
    expect(page.locator(".offer b")).to_have_text("If the tool needs more time")
    (history.folder / "toolsight.toml").write_text(copy(page))
    assert 'status="ok"' in history.run("run", "--timeout", "0.5", "--", "sleep", "0.8")


def test_refused_arguments_can_be_let_through(page, history):
    call = ["call", "get_contact", "id=Ada", "--", "toolsight", "demo-server"]
    assert "was not called" in history.run(*call)
    history.open_call(page, history.ask("calls")["calls"][0])
    (history.folder / "toolsight.toml").write_text(copy(page))
    assert "was not called" not in history.run(*call)
