"""What each framework does with its tools must work as it does without toolsight."""

import asyncio
import json

import pytest
import toolsight
from toolsight import adapters

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def langchain_agent(tools, *middleware, **options):
    """Its model calls each tool once."""
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    calls = [{"name": tool.name, "args": {}, "id": tool.name} for tool in tools]
    model = Model(messages=iter([AIMessage("", tool_calls=calls), AIMessage("Done")]), disable_streaming=True)
    return create_agent(model, tools, middleware=middleware, **options)


@pytest.mark.parametrize("order", [1, -1])
def test_langchain_keeps_artifacts_images_commands_streams_and_retries(order):
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain.tools import ToolRuntime, tool
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command
    from toolsight.adapters.langchain import ToolsightMiddleware

    image, attempts = {"type": "image", "base64": PNG, "mime_type": "image/png"}, []

    @tool(response_format="content_and_artifact", description="Draws.")
    def draw(runtime: ToolRuntime):
        runtime.stream_writer("drawing")
        return [image], {"points": [1, 2]}

    @tool(description="Moves.")
    def move(runtime: ToolRuntime):
        return Command(update={"messages": [ToolMessage('{"error": "Permission denied"}', tool_call_id="move")]})

    @tool(description="Works the second time.")
    def fetch():
        attempts.append(1)
        return 1 // (len(attempts) - 1)

    agent = langchain_agent(
        [draw, move, fetch], *[ToolsightMiddleware(), ToolRetryMiddleware(initial_delay=0)][::order]
    )
    events = list(agent.stream({"messages": ["Go"]}, stream_mode=["custom", "values"]))
    drawn, moved, fetched = events[-1][1]["messages"][2:-1]
    assert ("custom", "drawing") in events
    assert (drawn.artifact, drawn.content[1:], 'status="ok"' in drawn.text) == ({"points": [1, 2]}, [image], True)
    assert (moved.status, 'status="unauthorized"' in moved.text) == ("error", True)
    assert (fetched.status, len(attempts)) == ("success", 2)


def test_langchain_retries_an_async_call_from_before_us():
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain.tools import tool
    from toolsight.adapters.langchain import ToolsightMiddleware

    divisors = [1, 0]
    fetch = tool("fetch", description="Works the second time.")(lambda: 1 // divisors.pop())
    agent = langchain_agent([fetch], ToolRetryMiddleware(initial_delay=0), ToolsightMiddleware())
    assert 'status="ok"' in asyncio.run(agent.ainvoke({"messages": ["Go"]}))["messages"][2].text


def test_langchain_leaves_a_direct_answer_alone():
    from langchain.tools import tool
    from toolsight.adapters.langchain import ToolsightMiddleware

    greet = tool("greet", return_direct=True, description="Greets.")(lambda: "Hello")
    assert langchain_agent([greet], ToolsightMiddleware()).invoke({"messages": ["Go"]})["messages"][-1].text == "Hello"


def test_a_toolboxs_own_function_may_interrupt_langgraph():
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command, interrupt

    def refund():
        return f"Refunded, with the word of {interrupt('May I?')}."

    toolbox = toolsight.Toolbox([refund], config={"rules": [{"tool": "refund", "max_calls": 1}]}, store=False)
    agent = langchain_agent(adapters.for_langchain(toolbox), checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    assert "__interrupt__" in agent.invoke({"messages": ["Go"]}, config)
    assert "word of Ann" in agent.invoke(Command(resume="Ann"), config)["messages"][2].text
    assert [it.status for it in toolbox.history] == ["ok"]


@pytest.mark.parametrize("wrap", [lambda fields: fields, lambda fields: {"options": fields}])
@pytest.mark.parametrize(("force", "status"), [(True, "denied"), (False, "ok")])
def test_a_rule_sees_the_fields_of_a_lone_model_in_either_form_that_pydantic_ai_takes(wrap, force, status):
    from pydantic import BaseModel
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from toolsight.adapters.pydantic_ai import Toolsight

    class Options(BaseModel):
        force: bool = False

    def wipe(options: Options):
        return "Wiped."

    def reply(messages, info):
        call = ToolCallPart("wipe", wrap({"force": force}))
        return ModelResponse([call if len(messages) == 1 else TextPart(str(messages[-1].parts[0].content))])

    rule = {"tool": "wipe", "require": "!has(arguments.force) || !arguments.force"}
    toolbox = toolsight.Toolbox(config={"rules": [rule]})
    agent = Agent(FunctionModel(reply), tools=[wipe], capabilities=[Toolsight(toolbox)])
    assert f'status="{status}"' in asyncio.run(agent.run("Go")).output


def test_pydantic_ai_keeps_retries_metadata_images_and_streams():
    from pydantic_ai import Agent, BinaryContent, ModelRetry, ToolReturn
    from pydantic_ai.models.test import TestModel
    from toolsight.adapters.pydantic_ai import Toolsight

    image, attempts = BinaryContent(b"png", media_type="image/png"), []

    def book():
        attempts.append(1)
        if len(attempts) == 1:
            raise ModelRetry("Once more, please.")
        return "Booked."

    def draw():
        return ToolReturn(["A cat", image], metadata={"points": 2})

    async def main():
        agent = Agent(TestModel(call_tools=["book", "draw"]), tools=[book, draw], capabilities=[Toolsight()])
        async with agent.run_stream("Go") as stream:
            await stream.get_output()
        return [part for message in stream.all_messages() for part in message.parts if part.part_kind == "tool-return"]

    retry, drawn, booked = asyncio.run(main())
    assert "Once more, please." in retry.model_response_str() and "observation" not in retry.model_response_str()
    assert (booked.outcome, 'status="ok"' in booked.content) == ("success", True)
    assert (drawn.metadata, drawn.files, "A cat" in drawn.content[0]) == ({"points": 2}, [image], True)


def run_openai(site, agent, *calls):
    """Gives the result, and the tool messages of the model's last request."""
    from agents import OpenAIChatCompletionsModel, RunConfig, Runner
    from openai import AsyncOpenAI

    for call in calls:
        site.say(calls=[call])
        status, headers, body = site.replies.pop()
        site.replies.append((status, headers, body.replace('"c0"', f'"c{len(site.replies)}"')))
    site.say("Done")
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=site.url, api_key="unused"))
    result = asyncio.run(Runner.run(agent, "Go", run_config=RunConfig(model=model, tracing_disabled=True)))
    return result, [it["content"] for it in json.loads(site.received[-1])["messages"] if it["role"] == "tool"]


def test_openai_agents_keeps_guardrails_error_texts_handoffs_and_clones(site):
    from agents import Agent, ToolGuardrailFunctionOutput, function_tool, tool_output_guardrail
    from toolsight.adapters.openai_agents import with_toolsight

    @tool_output_guardrail
    def no_pins(data):
        verdicts = ToolGuardrailFunctionOutput
        return verdicts.reject_content("Withheld.") if "pin" in data.output else verdicts.allow()

    @function_tool(tool_output_guardrails=[no_pins])
    def get_card(is_full: bool):
        return {"pin": 1234} if is_full else {"brand": "Visa"}

    @function_tool(failure_error_function=lambda context, error: "The bank is shy.")
    def get_balance():
        raise ValueError("password=hunter2")

    first = with_toolsight(Agent(name="first", handoffs=[Agent(name="bank", tools=[get_card, get_balance])]))
    calls = ("transfer_to_bank", {}), ("get_card", {"is_full": True}), ("get_card", {"is_full": False})
    _, (_, withheld, card, balance) = run_openai(site, first.clone(), *calls, ("get_balance", {}))
    assert (withheld, 'status="ok"' in card, "Visa" in card) == ("Withheld.", True, True)
    assert 'status="error"' in balance and "shy" in balance and "hunter2" not in balance


def test_openai_agents_shows_no_more_of_an_object_than_the_sdk_does(site):
    from dataclasses import dataclass, field

    from agents import Agent, function_tool
    from toolsight.adapters.openai_agents import with_toolsight

    @dataclass
    class User:
        name: str
        salt: str = field(repr=False)

    get_user = function_tool(lambda: User("Ada", "NaCl"), name_override="get_user")
    [shown] = run_openai(site, with_toolsight(Agent(name="a", tools=[get_user])), ("get_user", {}))[1]
    assert "User(name='Ada')" in shown and "NaCl" not in shown


def test_openai_agents_keeps_a_final_output_and_a_fatal_error(site):
    from agents import Agent, UserError, function_tool
    from toolsight.adapters.openai_agents import with_toolsight

    count = function_tool(lambda: 42, name_override="count")
    agent = with_toolsight(Agent(name="a", tools=[count], output_type=int, tool_use_behavior="stop_on_first_tool"))
    assert run_openai(site, agent, ("count", {}))[0].final_output == 42
    site.replies.clear()
    crash = function_tool(lambda: 1 / 0, name_override="crash", failure_error_function=None)
    with pytest.raises(UserError, match="crash"):
        run_openai(site, with_toolsight(Agent(name="a", tools=[crash])), ("crash", {}))


def test_fastmcp_keeps_masked_errors_images_and_structured_content():
    from fastmcp import Client, FastMCP
    from mcp.types import ImageContent
    from toolsight.adapters.fastmcp import ToolsightMiddleware

    server = FastMCP("bank", mask_error_details=True, middleware=[ToolsightMiddleware(keep_structured=True)])
    image = ImageContent(type="image", data=PNG, mime_type="image/png")
    server.tool(lambda: {}["hunter2"], name="crash")
    server.tool(lambda: image, name="draw")

    @server.tool
    def count() -> int:
        return 42

    @server.tool
    def list_loans() -> list[str]:
        return []

    async def main():
        async with Client(server) as client:
            return [
                await client.call_tool(name, raise_on_error=False) for name in ("crash", "draw", "count", "list_loans")
            ]

    crash, drawn, counted, loans = asyncio.run(main())
    assert crash.is_error and "hunter2" not in crash.content[0].text
    assert (drawn.content[1:], counted.data, 'status="empty"' in loans.content[0].text) == ([image], 42, True)


@pytest.mark.parametrize(("mode", "calls_allowed"), [("legacy", 2), ("auto", 1)])
def test_fastmcp_caps_hold_for_each_session_and_without_sessions(mode, calls_allowed):
    from fastmcp import Client, FastMCP
    from toolsight.adapters.fastmcp import ToolsightMiddleware

    toolbox, refunds = toolsight.Toolbox(config={"rules": [{"tool": "refund", "max_calls": 1}]}), []
    server = FastMCP("bank", middleware=[ToolsightMiddleware(toolbox)])
    server.tool(lambda: refunds.append(1), name="refund")

    async def main():
        async with Client(server, mode=mode) as ann, Client(server, mode=mode) as bob:
            for client in (ann, bob, ann, bob):
                await client.call_tool("refund", raise_on_error=False)

    asyncio.run(main())
    assert len(refunds) == calls_allowed
