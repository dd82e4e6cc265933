import asyncio
import json
import multiprocessing
import subprocess
import threading

import pytest
import toolsight
from toolsight import Toolbox, ToolObservation, tool

RULES = """
[tools.get_contact]
messages.not_found = "No contact with id {id}."

[[rules]]
tool = "issue_refund"
require = 'history.exists(o, o.tool == "get_contact" && o.status == "ok")'
message = "Call get_contact first."
"""


@tool(read_only=True, empty_means="not_found")
def get_contact(id: int):
    """Finds a contact."""
    return {"name": "Ada"} if id == 1 else {}


def issue_refund():
    return toolsight.Outcome("ok", "Refunded.")


def list_rows():
    return [{"id": index, "amount": 2} for index in range(5000)]


def test_a_config_adds_to_a_tools_own_contract(home):
    (home / "rules.toml").write_text(RULES, encoding="utf-8-sig", newline="\r\n")
    toolbox = Toolbox([get_contact, issue_refund], config="rules.toml")
    assert toolbox.call("get_contact", '{"id": 2}').message == "No contact with id 2."
    assert toolbox.call("issue_refund").status == "denied"
    assert toolbox.call("get_contact", {"id": 1}).ok
    assert toolbox.call("issue_refund").effect == "applied"
    assert [observation.status for observation in toolbox.history.failed()] == ["not_found", "denied"]
    assert toolbox.history.render(1000).count("<observation") == 4
    with pytest.raises(ValueError, match="before the first call"):
        toolbox.add(list_rows, label="rows")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_however_it_was_saved(home, encoding):
    (home / "saved.toml").write_bytes("[[rules]]\r\ntool = 'get_contact'\r\nmax_calls = 0\r\n".encode(encoding))
    assert Toolbox([get_contact], config="saved.toml").call("get_contact", {"id": 7}).status == "denied"


def test_the_run_may_be_named_in_the_environment(monkeypatch):
    monkeypatch.setenv("TOOLSIGHT_RUN", "ticket-1")
    assert (Toolbox().run_id, Toolbox(run="other").run_id) == ("ticket-1", "other")


def test_mistakes_are_named(home):
    (home / "bad.toml").write_text("\nbudgt = 1")
    with pytest.raises(ValueError, match=r"bad\.toml:2: budgt.*budget"):
        Toolbox(config="bad.toml")
    with pytest.raises(ValueError, match="two tools"):
        Toolbox([get_contact, get_contact])
    toolbox = Toolbox([get_contact])
    assert "get_contact" in toolbox.call("get_contakt").next
    assert toolbox.call("get_contact", '{"id": ').status == "invalid_input"


def test_reading_back_with_jq_needs_no_command_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", "")
    toolbox = Toolbox([list_rows], store="calls.db", budget=500)
    cut = toolbox.call("list_rows")
    reader = toolbox.tools()[-1]["name"]
    assert (cut.status, reader in cut.text) == ("partial", True)
    assert toolbox.call(reader, {"id": cut.id, "jq": "map(.amount) | add"}).data == 10_000


def test_each_apis_shapes():
    toolbox = Toolbox([get_contact])
    missing = toolbox.call("get_contact", {"id": 2})
    assert toolbox.tools("anthropic")[0]["input_schema"]["required"] == ["id"]
    assert toolbox.tools("openai_chat")[0]["function"]["name"] == "get_contact"
    assert toolbox.tools("openai_responses")[0]["name"] == "get_contact"
    assert toolbox.tools("gemini")[0]["functionDeclarations"][0]["name"] == "get_contact"
    assert missing.to_message("anthropic", "c1")["is_error"] is True
    assert missing.to_message("openai_chat", "c1")["content"] == missing.text
    assert missing.to_message("openai_responses", "c1")["output"] == missing.text
    assert missing.to_message("gemini")["functionResponse"]["response"] == {"error": missing.text}


def test_many_calls_run_at_once_and_keep_their_order():
    barrier = threading.Barrier(20)

    def meet(index: int):
        barrier.wait(50)
        return index

    toolbox = Toolbox([meet])
    observations = toolbox.call_many(("meet", {"index": index}) for index in range(20))
    assert [observation.data for observation in observations] == list(range(20))
    assert toolbox.history == observations


def test_a_sync_call_of_an_async_function_inside_a_loop():
    async def ping():
        return "pong"

    async def main():
        return Toolbox([ping]).call("ping")

    assert asyncio.run(main()).data == "pong"


def test_servers_and_declared_tools(script):
    with Toolbox(config={"tools": {"greet": {"command": ["echo", "hello"]}}}) as toolbox:
        toolbox.add_server([script, "demo-server"], prefix="shop_")
        assert toolbox.call("shop_list_orders").status == "partial"
        assert asyncio.run(toolbox.acall("greet")).data.strip() == "hello"
        with pytest.raises(ConnectionError, match="no-such-server"):
            toolbox.add_server(["no-such-server"])


def test_a_forked_child_has_its_own_connections(script):
    def work():
        assert toolbox.call("list_orders").status == "partial"
        cut = toolbox.call("list_rows")
        assert toolbox.call(toolbox.tools()[-1]["name"], {"id": cut.id, "jq": "length"}).data == 5000

    with Toolbox([list_rows], store="calls.db") as toolbox:
        toolbox.add_server([script, "demo-server"])
        work()
        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join(120)
        assert child.exitcode == 0
        work()
    log = subprocess.run([script, "export", "--store", "calls.db"], capture_output=True, text=True, check=True)
    calls = [json.loads(line) for line in log.stdout.splitlines()]
    assert [call["tool"] for call in calls].count("list_orders") == 3
    # An id is the time, random bits that a fork must not share, and a check.
    assert len({call["id"][6:-1] for call in calls}) == len(calls)


@pytest.mark.parametrize("is_async", [False, True])
def test_the_agent_loop(site, is_async):
    site.say(calls=[("get_contact", {"id": 1}), ("get_contact", {"id": 2})])
    site.say("Ada's number is 5550142.")
    site.say("Her name is Ada.")
    toolbox, steps = Toolbox([get_contact]), []
    options = {"model": "scripted", "base_url": site.url, "on_step": steps.append}
    task = "Who are contacts 1 and 2?"
    report = asyncio.run(toolbox.arun_agent(task, **options)) if is_async else toolbox.run_agent(task, **options)
    assert (report.ending, report.answer, report.findings) == ("answered", "Her name is Ada.", [])
    assert [observation.status for observation in report.observations] == ["ok", "not_found"]
    assert toolbox.history == report.observations
    assert "failed_check" in [step.kind for step in steps]
    assert json.loads(site.received[1])["messages"][-1]["content"] == report.observations[1].text


def test_reading_checks():
    assert "Learned:" in toolsight.instructions(notes=True)
    assert toolsight.parse_note("Learned: a\nMissing: b\nNext: c") == toolsight.Note("a", "b", "c")
    assert toolsight.parse_note("Hello") is None
    [finding] = toolsight.check("It costs $49.", "What does it cost?", [toolsight.observe("get_price", {"usd": 12})])
    assert (finding.kind, finding.value) == ("unsupported_value", "$49")


def test_aiecs_text_and_fields():
    fields = {"tool_name": "search", "parameters": {"query": "AI"}, "timestamp": "noon", "other": 1}
    assert ToolObservation(**fields, success=True, result=["a"], execution_time_ms=250.5).to_text() == (
        "Tool: search\nParameters: {'query': 'AI'}\nStatus: SUCCESS\nResult: ['a']\n"
        "Execution time: 250.50ms\nTimestamp: noon"
    )
    failure = ToolObservation(**fields, success=False, error="Timed out")
    assert failure.to_text().splitlines()[2:] == ["Status: FAILURE", "Error: Timed out", "Timestamp: noon"]
    assert " ".join(failure.to_dict()) == "tool_name parameters result success error execution_time_ms timestamp"
    assert ToolObservation.model_validate_json(failure.model_dump_json()) == failure
    for wrong in ({}, {"success": "perhaps"}, {"success": True, "execution_time_ms": -1}):
        with pytest.raises(ValueError):
            ToolObservation(**fields, **wrong)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"success": True, "result": {"id": 1}}, "ok"),
        ({"success": True, "result": {}}, "empty"),
        ({"success": False, "error": "Connection timed out"}, "timeout"),
    ],
)
def test_aiecs_records_convert_both_ways(fields, status):
    record = ToolObservation(tool_name="search", parameters={"q": "a"}, execution_time_ms=5, **fields)
    assert record.to_observation().status == status
    assert ToolObservation.from_observation(record.to_observation()) == record


def test_a_call_by_name_and_operation():
    class Calculator:
        def halve(self, number: int):
            return (number // 2, number % 2)

    toolbox = Toolbox()
    toolbox.add_methods("calculator", Calculator())
    toolbox.add(lambda operation, text: getattr(text, operation)(), name="text")
    record = toolbox.execute("calculator", "halve", {"number": 5})
    assert (record.tool_name, record.success, record.result) == ("calculator", True, (2, 1))
    assert asyncio.run(toolbox.aexecute("text", "upper", {"text": "a"})).result == "A"
    assert toolbox.execute("calculator", "double").success is False


def test_what_is_cut_is_read_back_from_memory_by_its_own_run(home):
    toolbox = Toolbox([list_rows], budget=500)
    ann, bob = toolbox.for_run("ann"), toolbox.for_run("bob")
    request = {"id": ann.call("list_rows").id, "jq": "length"}
    assert bob.call("toolsight_read_result", request).status == "not_found"
    assert Toolbox().for_run("ann").call("toolsight_read_result", request).data == 5000
    assert (ann.run_id, len(ann.history), toolbox.history, list(home.iterdir())) == ("ann", 1, [], [])
    assert [tool["name"] for tool in Toolbox([list_rows], store=False).tools()] == ["list_rows"]


def test_a_person_may_allow_what_a_rule_denies():
    async def never_answer(question):
        await asyncio.Event().wait()

    rule = {"tool": "issue_refund", "require": "false", "ask": True, "message": "Refunds need approval."}
    config, questions = {"rules": [rule], "ask_timeout": 0.05}, []
    for approve, words in [(None, "Nobody"), (lambda question: "no", "refused"), (never_answer, "did not answer")]:
        assert words in Toolbox([issue_refund], config=config, approve=approve).call("issue_refund").message
    toolbox = Toolbox([issue_refund], config=config, approve=lambda question: questions.append(question) or True)
    assert toolbox.for_run("ann").call("issue_refund").ok
    assert (questions[0].tool, "Refunds need approval." in str(questions[0])) == ("issue_refund", True)


def test_a_configs_servers_are_started(script):
    servers = {"shop": {"command": [script, "demo-server"]}, "gone": {"command": ["no-such-server"]}}
    with pytest.warns(RuntimeWarning, match="gone"), Toolbox(config={"servers": servers}) as toolbox:
        toolbox.add(get_contact)
        assert toolbox.for_run("ann").call("shop_list_orders").status == "partial"
