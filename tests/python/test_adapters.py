"""Each framework's own loop makes the same three calls: a good one, one that fails, and one with a wrong argument."""

import asyncio
import json
import re
import subprocess
import sys

import pytest
from toolsight import NotFound, adapters, tool

CALLS = [{"id": 1, "config": "short"}, {"id": 2}, {"id": "two"}]
STATUSES = ["ok", "not_found", "invalid_input"]


@tool(read_only=True)
def get_contact(id: int, config: str = "long"):
    """Finds a contact."""
    if (id, config) != (1, "short"):
        raise NotFound(f"No contact with id {id}.")
    return {"name": "Ada"}


def statuses(texts):
    return [re.match(r'<observation tool="get_contact" status="(\w+)"', text)[1] for text in texts]


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(is_async):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            assert convert_to_openai_tool(tools[0])["function"]["parameters"]["required"] == ["id"]
            return self

    calls = [{"name": "get_contact", "args": args, "id": str(index)} for index, args in enumerate(CALLS)]
    model = Model(messages=iter([AIMessage("", tool_calls=calls), AIMessage("Done")]))
    agent, task = create_agent(model, adapters.for_langchain([get_contact])), {"messages": ["Who?"]}
    results = (asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task))["messages"][2:-1]
    assert statuses(result.content for result in results) == STATUSES
    assert [result.status for result in results] == ["success", "error", "error"]
    assert results[0].artifact["data"] == {"name": "Ada"}


def test_openai_agents(site):
    from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
    from openai import AsyncOpenAI

    site.say(calls=[("get_contact", arguments) for arguments in CALLS])
    site.say("Done")
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=site.url, api_key="unused"))
    agent = Agent(name="test", model=model, tools=adapters.for_openai_agents([get_contact]))
    assert asyncio.run(Runner.run(agent, "Who?", run_config=RunConfig(tracing_disabled=True))).final_output == "Done"
    request = json.loads(site.received[1])
    assert request["tools"][0]["function"]["parameters"]["required"] == ["id"]
    assert statuses(message["content"] for message in request["messages"][-3:]) == STATUSES


def test_pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, info):
        assert info.function_tools[0].parameters_json_schema["required"] == ["id"]
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("get_contact", arguments) for arguments in CALLS])
        return ModelResponse([TextPart(" ".join(statuses(part.content for part in messages[-1].parts)))])

    agent = Agent(FunctionModel(model), tools=adapters.for_pydantic_ai([get_contact]))
    assert asyncio.run(agent.run("Who?")).output.split() == STATUSES


def test_fastmcp():
    from fastmcp import Client, FastMCP

    server = FastMCP("contacts")
    adapters.add_to_fastmcp(server, [get_contact])

    async def main():
        async with Client(server) as client:
            [listed] = await client.list_tools()
            assert (listed.input_schema["required"], listed.annotations.read_only_hint) == (["id"], True)
            return [await client.call_tool("get_contact", arguments, raise_on_error=False) for arguments in CALLS]

    results = asyncio.run(main())
    assert statuses(result.content[0].text for result in results) == STATUSES
    assert [result.is_error for result in results] == [False, True, True]


def test_no_framework_is_imported_before_it_is_needed():
    program = "import sys, toolsight.adapters; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert {"agents", "fastmcp", "langchain_core", "pydantic", "pydantic_ai"}.isdisjoint(modules.split())


def test_a_frameworks_own_tool_is_sent_to_its_adapter():
    from agents import function_tool
    from langchain_core.tools import tool as langchain_tool
    from pydantic_ai import RunContext

    def greet(context: RunContext[str]):
        return context.deps

    for function in (greet, function_tool(get_contact.function), langchain_tool(get_contact.function)):
        with pytest.raises(TypeError, match=r"toolsight\.adapters\.langchain"):
            adapters.for_pydantic_ai([function])
