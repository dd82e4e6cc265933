"""Each framework's own loop, with a scripted model, runs the same tools with toolsight and without it."""

import asyncio
import dataclasses
import json
import re
from typing import Any

import pytest
from toolsight import Toolbox

ROWS = [{"id": index, "amount": 2} for index in range(5000)]
ONE_REFUND = {"rules": [{"tool": "refund", "max_calls": 1}]}
ASK_FIRST = {"rules": [{"tool": "get_contact", "require": "false", "ask": True, "message": "Contacts are private."}]}


def get_contact(id: int) -> dict:
    """Finds a contact."""
    return {"name": "Ada"} if id == 1 else {"error": f"No contact with id {id}"}


def get_total() -> int:
    """Has a bug."""
    return {}["total"]


def list_rows() -> list[dict]:
    """Lists rows."""
    return ROWS


def list_orders() -> dict:
    """Lists the first orders."""
    return {"orders": [{"id": 1}, {"id": 2}], "total": 42, "next_cursor": "c2"}


PLAIN_TOOLS = [get_contact, get_total, list_rows, list_orders]


@dataclasses.dataclass
class Seen:
    """What the model read of a call, and whether the framework's own record calls it a failure."""

    text: str
    has_failed: bool = False

    @property
    def status(self):
        found = re.match(r'<observation tool="\w+" status="(\w+)"', self.text)
        return found and found[1]


class Script:
    def __init__(self, *calls):
        """A call is a name and arguments, or a function of what has been seen that gives those."""
        self.calls, self.seen, self.pauses, self.schemas = calls, [], 0, {}

    async def next_call(self):
        # Lets another conversation take its turn.
        await asyncio.sleep(0.01)
        call = self.calls[len(self.seen)] if len(self.seen) < len(self.calls) else None
        return call(self.seen) if callable(call) else call


def read_back(seen, **request):
    return "toolsight_read_result", {"id": re.search(r'with id "(\w+)"', seen.text)[1], **request}


class Framework:
    """An agent with the plain tools, `refund`, which waits for approval, and an MCP server's `get_ticket`."""

    def __init__(self, toolbox, is_observed):
        self.toolbox, self.is_observed, self.refunds, self.scripts = toolbox, is_observed, [], {}

    def run(self, **scripts):
        async def main():
            await self.build()
            await asyncio.gather(*(self.converse(name, script) for name, script in scripts.items()))

        self.scripts = scripts
        asyncio.run(main())


def ticket_server():
    from fastmcp import FastMCP
    from fastmcp.exceptions import ToolError

    server = FastMCP("desk")

    @server.tool(annotations={"readOnlyHint": True})
    def get_ticket(id: int) -> str:
        if id != 1:
            raise ToolError("The desk is closed on Sundays.")
        return "The printer is on fire."

    return server


class LangChain(Framework):
    async def build(self):
        from langchain.agents import create_agent
        from langchain.mcp import MCPAdapter
        from langchain.tools import ToolRuntime, tool
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult
        from langchain_core.utils.function_calling import convert_to_openai_function
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.types import interrupt
        from toolsight.adapters.langchain import ToolsightMiddleware

        @tool
        def refund(amount: int, runtime: ToolRuntime) -> str:
            """Refunds."""
            interrupt("May I?")
            self.refunds.append((runtime.config["configurable"]["thread_id"], amount))
            return "Refunded."

        scripts, schemas = self.scripts, {}

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **options):
                schemas.update({it["name"]: it["parameters"] for it in map(convert_to_openai_function, tools)})
                return self

            def _generate(self, messages, **options):
                raise NotImplementedError

            async def _agenerate(self, messages, **options):
                script = scripts[messages[0].text]
                script.seen = [Seen(it.text, it.status == "error") for it in messages if it.type == "tool"]
                script.schemas, call = schemas, await script.next_call()
                calls = [{"name": call[0], "args": call[1], "id": f"c{len(script.seen)}"}] if call else []
                return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])

        tools = [*map(tool, PLAIN_TOOLS), refund, *await MCPAdapter(ticket_server()).list_tools()]
        middleware = [ToolsightMiddleware(self.toolbox)] if self.is_observed else []
        self.agent = create_agent(Model(), tools, middleware=middleware, checkpointer=InMemorySaver())

    async def converse(self, name, script):
        from langgraph.types import Command

        task: Any = {"messages": [name]}
        while "__interrupt__" in await self.agent.ainvoke(task, {"configurable": {"thread_id": name}}):
            script.pauses, task = script.pauses + 1, Command(resume=True)


class PydanticAI(Framework):
    async def build(self):
        from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, RunContext
        from pydantic_ai.mcp import MCPToolset
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel
        from toolsight.adapters.pydantic_ai import Toolsight

        def refund(ctx: RunContext[str], amount: int) -> str:
            if not ctx.tool_call_approved:
                raise ApprovalRequired
            self.refunds.append((ctx.deps, amount))
            return "Refunded."

        async def model(messages, info):
            script = self.scripts[messages[0].parts[0].content]
            results = [part for message in messages for part in message.parts if part.part_kind == "tool-return"]
            script.seen = [Seen(it.model_response_str(wrap_if_error=False), it.outcome != "success") for it in results]
            script.schemas = {tool.name: tool.parameters_json_schema for tool in info.function_tools}
            call = await script.next_call()
            return ModelResponse([ToolCallPart(*call) if call else TextPart("Done")])

        self.agent = Agent(
            FunctionModel(model),
            tools=[*PLAIN_TOOLS, refund],
            toolsets=[MCPToolset(ticket_server(), tool_error_behavior="failed")],
            output_type=[str, DeferredToolRequests],
            capabilities=[Toolsight(self.toolbox)] if self.is_observed else [],
        )

    async def converse(self, name, script):
        result = await self.agent.run(name, deps=name)
        while result.output != "Done":
            script.pauses += 1
            approved = result.output.build_results(approve_all=True)
            result = await self.agent.run(
                message_history=result.all_messages(), deferred_tool_results=approved, deps=name
            )


class OpenAIAgents(Framework):
    async def build(self):
        import agents
        from agents.mcp import MCPServer
        from fastmcp import Client
        from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
        from toolsight.adapters.openai_agents import with_toolsight

        @agents.function_tool(needs_approval=True)
        def refund(context: agents.RunContextWrapper[str], amount: int) -> str:
            self.refunds.append((context.context, amount))
            return "Refunded."

        scripts, spans = self.scripts, {}

        class Spans(agents.TracingProcessor):
            """In place of the SDK's exporter."""

            def on_span_end(self, span):
                if span.span_data.type == "function" and span.span_data.output is not None:
                    spans.setdefault(agents.get_current_trace().name, []).append(span)

            on_span_start = on_trace_start = on_trace_end = shutdown = force_flush = lambda *given: None

        agents.set_trace_processors([Spans()])
        agents.set_tracing_disabled(False)

        class Model(agents.Model):
            async def get_response(self, *, input, tools, **options):
                name = input[0]["content"]
                outputs = [it["output"] for it in input if it.get("type") == "function_call_output"]
                texts = [output if isinstance(output, str) else output[0]["text"] for output in outputs]
                script = scripts[name]
                script.seen = [
                    Seen(text, bool(span.error)) for text, span in zip(texts, spans.get(name, []), strict=True)
                ]
                script.schemas = {tool.name: tool.params_json_schema for tool in tools}
                if call := await script.next_call():
                    fields = {"name": call[0], "arguments": json.dumps(call[1]), "call_id": f"c{len(texts)}"}
                    item = ResponseFunctionToolCall(type="function_call", **fields)
                else:
                    content = [ResponseOutputText(type="output_text", text="Done", annotations=[])]
                    item = ResponseOutputMessage(
                        id="m", type="message", role="assistant", status="completed", content=content
                    )
                return agents.ModelResponse([item], agents.Usage(), None)

            stream_response = None

        class Desk(MCPServer):
            name = "desk"
            connect = cleanup = list_prompts = get_prompt = None

            async def list_tools(self, *given):
                async with Client(ticket_server()) as client:
                    return await client.list_tools()

            async def call_tool(self, name, arguments, meta=None):
                async with Client(ticket_server()) as client:
                    return await client.call_tool_mcp(name, arguments)

        tools = [*map(agents.function_tool, PLAIN_TOOLS), refund]
        self.agent = agents.Agent(name="test", model=Model(), tools=tools, mcp_servers=[Desk()])
        if self.is_observed:
            with_toolsight(self.agent, self.toolbox)

    async def converse(self, name, script):
        from agents import RunConfig, Runner

        config = RunConfig(workflow_name=name, group_id=name)
        result = await Runner.run(self.agent, name, context=name, run_config=config)
        while result.interruptions:
            script.pauses, state = script.pauses + 1, result.to_state()
            state.approve(result.interruptions[0])
            result = await Runner.run(self.agent, state, run_config=config)


class FastMCP(Framework):
    async def build(self):
        from fastmcp import Context
        from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
        from toolsight.adapters.fastmcp import ToolsightMiddleware

        def refund(amount: int, context: Context) -> str | InputRequiredResult:
            if not context.input_responses:
                form = {"type": "object", "properties": {"name": {"type": "string"}}}
                question = ElicitRequest(params=ElicitRequestFormParams(message="May I?", requested_schema=form))
                return InputRequiredResult(input_requests={"approval": question})
            self.refunds.append((context.input_responses["approval"].content["name"], amount))
            return "Refunded."

        self.server = ticket_server()
        for function in (*PLAIN_TOOLS, refund):
            self.server.tool(function)
        if self.is_observed:
            self.server.add_middleware(ToolsightMiddleware(self.toolbox))

    async def converse(self, name, script):
        from fastmcp import Client

        async def approve(*question):
            script.pauses += 1
            return {"name": name}

        async with Client(self.server, elicitation_handler=approve) as client:
            script.schemas = {tool.name: tool.input_schema for tool in await client.list_tools()}
            while call := await script.next_call():
                result = await client.call_tool(*call, raise_on_error=False, meta={"client_id": name})
                script.seen.append(Seen(result.content[0].text, result.is_error))


every_framework = pytest.mark.parametrize("framework", [LangChain, PydanticAI, OpenAIAgents, FastMCP])


def converse(framework, *calls, is_observed=True, toolbox=None):
    script, agent = Script(*calls), framework(toolbox, is_observed)
    agent.run(ann=script)
    script.refunds = agent.refunds
    return script


@every_framework
def test_a_hidden_failure_becomes_a_failure(framework):
    calls = ("get_contact", {"id": 1}), ("get_contact", {"id": 2})
    without, observed = converse(framework, *calls, is_observed=False), converse(framework, *calls)
    assert [(it.status, it.has_failed) for it in without.seen] == [(None, False), (None, False)]
    assert [(it.status, it.has_failed) for it in observed.seen] == [("ok", False), ("not_found", True)]
    assert "Ada" in observed.seen[0].text
    assert observed.schemas.pop("toolsight_read_result") and observed.schemas == without.schemas


@every_framework
def test_a_bug_is_an_error_and_the_run_goes_on(framework):
    calls = ("get_total", {}), ("get_contact", {"id": 1})
    if framework in (LangChain, PydanticAI):
        with pytest.raises(KeyError):
            converse(framework, *calls, is_observed=False)
    else:
        assert converse(framework, *calls, is_observed=False).seen[0].has_failed
    bug, after = converse(framework, *calls).seen
    assert (bug.status, bug.has_failed, "KeyError" in bug.text, after.status) == ("error", True, True, "ok")


@every_framework
def test_a_large_result_is_cut_and_read_back(framework):
    assert len(converse(framework, ("list_rows", {}), is_observed=False).seen[0].text) > 100_000
    cut, last = converse(framework, ("list_rows", {}), lambda seen: read_back(seen[0], grep="2500")).seen
    assert (cut.status, cut.has_failed, len(cut.text) < 30_000) == ("partial", False, True)
    assert "2500" not in cut.text and "2500" in last.text and not last.has_failed


@every_framework
@pytest.mark.parametrize("is_observed", [False, True])
def test_an_approval_pauses_and_resumes(framework, is_observed):
    toolbox = Toolbox(config=ONE_REFUND)
    script = converse(framework, ("refund", {"amount": 5}), is_observed=is_observed, toolbox=toolbox)
    assert (script.pauses, script.refunds, list(script.schemas["refund"]["properties"])) == (
        1,
        [("ann", 5)],
        ["amount"],
    )
    assert [(it.status, it.has_failed) for it in script.seen] == [("ok" if is_observed else None, False)]


@every_framework
@pytest.mark.parametrize("is_observed", [False, True])
def test_two_conversations_at_once_are_two_runs(framework, is_observed):
    ann, bob = (Script(("refund", {"amount": 1}), ("refund", {"amount": 2})) for _ in range(2))
    agent = framework(Toolbox(config=ONE_REFUND), is_observed)
    agent.run(ann=ann, bob=bob)
    amounts = [1] if is_observed else [1, 2]
    assert sorted(agent.refunds) == [(name, amount) for name in ("ann", "bob") for amount in amounts]
    for script in (ann, bob):
        assert [it.status for it in script.seen] == (["ok", "denied"] if is_observed else [None, None])


@every_framework
def test_a_conversation_cannot_read_anothers_results(framework):
    agent = framework(Toolbox(), is_observed=True)
    agent.run(ann=(ann := Script(("list_rows", {}))))
    agent.run(bob=(bob := Script(read_back(ann.seen[0]))))
    assert (bob.seen[0].status, bob.seen[0].has_failed) == ("not_found", True)


@every_framework
def test_an_mcp_servers_tools_are_observed(framework):
    found, refused = converse(framework, ("get_ticket", {"id": 1}), ("get_ticket", {"id": 2})).seen
    assert (found.status, "on fire" in found.text) == ("ok", True)
    assert (refused.status, refused.has_failed, "Sundays" in refused.text) == ("error", True, True)
    assert "changes" not in refused.text, "its annotation says that it only reads"


@every_framework
def test_a_rule_asks_the_approver(framework):
    toolbox = Toolbox(config=ASK_FIRST, approve=lambda question: question.arguments == {"id": 1})
    script = converse(framework, ("get_contact", {"id": 1}), ("get_contact", {"id": 2}), toolbox=toolbox)
    assert [it.status for it in script.seen] == ["ok", "denied"]


@pytest.mark.parametrize("framework", [LangChain, PydanticAI])
def test_a_rule_asks_by_pausing_where_there_is_no_approver(framework):
    script = converse(framework, ("get_contact", {"id": 1}), toolbox=Toolbox(config=ASK_FIRST))
    assert (script.pauses, script.seen[0].status) == (1, "ok")


@every_framework
def test_a_conversations_loose_ends_are_found_by_its_id(framework):
    toolbox = Toolbox()
    agent = framework(toolbox, is_observed=True)
    if framework is PydanticAI:
        agent.converse = lambda name, script: agent.agent.run(name, conversation_id=name)
    agent.run(ann=Script(("list_orders", {})), bob=Script(("get_contact", {"id": 1})))
    assert [it.kind for it in toolbox.for_run("ann").loose_ends()] == ["unread_rest"]
    assert toolbox.for_run("bob").loose_ends() == []
