"""toolsight for an agent of the OpenAI Agents SDK."""

import contextvars
import copy
import dataclasses
import functools
import json
import uuid
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import agents
import pydantic
from agents import Agent, FunctionTool, RunContextWrapper, ToolGuardrailFunctionOutput
from agents.tool import (
    default_tool_error_function,
    maybe_invoke_function_tool_failure_error_function,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from .._answer import Answer
from .._observation import Observation
from .._outcome import Outcome
from .._toolbox import Toolbox
from . import for_openai_agents
from ._interception import FrameworkCall, Interceptor, of_blocks

__all__ = ["with_toolsight"]

A = TypeVar("A", bound=Agent[Any])
Conversation = Callable[[ToolContext[Any]], str]

_Block = Annotated[
    agents.ToolOutputText | agents.ToolOutputImage | agents.ToolOutputFileContent, pydantic.Discriminator("type")
]
_BLOCKS: pydantic.TypeAdapter[list[_Block]] = pydantic.TypeAdapter(Annotated[list[_Block], pydantic.FailFast()])

# The SDK hides an exception, and an MCP result's `isError`, from whoever calls its tool.
_CURRENT: contextvars.ContextVar["_Call"] = contextvars.ContextVar("toolsight_call")


def with_toolsight(agent: A, toolbox: Toolbox | None = None, *, conversation: Conversation | None = None) -> A:
    """Changes an agent, and those that it hands off to, so that their tools' results become observations.

    Args:
        agent: The agent, which is also returned.
        toolbox: The config, store and approver. Its tools are offered beside the agent's.
        conversation: Gives the id of a call's run. The default is the `group_id`, or else one for each `Runner.run`.
    """
    _Adapter(Interceptor(toolbox), conversation).attach(agent)
    return agent


class _Observed:
    """Marks an agent that has the adapter."""


@dataclasses.dataclass
class _Adapter:
    interceptor: Interceptor
    conversation: Conversation | None

    def attach(self, agent: Any) -> None:
        if not isinstance(agent, Agent) or isinstance(agent, _Observed):
            return
        base: Any = type(agent)
        own_tools = [self._own(tool) for tool in for_openai_agents(self.interceptor.toolbox)]

        async def get_all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
            self._attach_to_parts(agent)
            tools = await base.get_all_tools(agent, run_context)
            tools = [self._observed(tool, agent) if isinstance(tool, FunctionTool) else tool for tool in tools]
            # An agent with no tools has nothing to read back.
            return [*tools, *own_tools] if tools or len(own_tools) > 1 else []

        # In the class, so that `clone` keeps it.
        agent.__class__ = type(base.__name__, (base, _Observed), {"get_all_tools": get_all_tools})
        self._attach_to_parts(agent)

    def _attach_to_parts(self, agent: Agent[Any]) -> None:
        for target in agent.handoffs:
            reference = getattr(target, "_agent_ref", None)
            self.attach(reference() if reference else target)
        for server in agent.mcp_servers:
            _report_errors(server)

    def _toolbox_for(self, context: ToolContext[Any]) -> Toolbox:
        group = getattr(context.run_config, "group_id", None) or getattr(agents.get_current_trace(), "group_id", None)
        if key := self.conversation(context) if self.conversation else group:
            return self.interceptor.conversation(key, is_lasting=True)
        # All contexts of one `Runner.run` share this object.
        return self.interceptor.conversation(vars(context.usage).setdefault("_run", uuid.uuid4().hex), is_lasting=False)

    def _own(self, tool: Any) -> agents.Tool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            return _marked(await self._toolbox_for(context).acall(tool.name, arguments)).text

        tool.on_invoke_tool = invoke
        own: agents.Tool = tool
        return own

    def _observed(self, tool: FunctionTool, agent: Agent[Any]) -> FunctionTool:
        inner, outer = _reporting_errors(tool), copy.copy(tool)
        has_guardrails, keeps_output = bool(tool.tool_output_guardrails), _is_read_by_code(tool, agent)

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            call = _Call(self._toolbox_for(context), tool, context, arguments)
            token = _CURRENT.set(call)
            try:
                observation = _marked(await call.arun(functools.partial(call.invoke, inner)))
            finally:
                _CURRENT.reset(token)
            if not call.is_made:
                if tool.output_json_schema is not None:
                    # Only the SDK's own kind of error text may break the tool's output schema.
                    await maybe_invoke_function_tool_failure_error_function(
                        function_tool=tool, context=context, error=PermissionError(observation.message)
                    )
                return observation.text
            attachments = _split(call.result)[1]
            shown = [{"type": "text", "text": observation.text}, *attachments] if attachments else observation.text
            vars(context)["_toolsight"] = call.result, None if keeps_output else observation.text
            return call.result if keeps_output or has_guardrails else shown

        outer.on_invoke_tool = invoke
        outer.needs_approval = _approval_of(tool)
        if has_guardrails:
            # The owner's guardrails judge the whole result, or the model could read back what they never saw.
            outer.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), _show_observation]
        if extract := tool.custom_data_extractor:
            outer.custom_data_extractor = lambda data: extract(
                dataclasses.replace(data, output=vars(data.tool_context).get("_toolsight", [data.output])[0])
            )
        return outer


class _Call(FrameworkCall):
    def __init__(self, toolbox: Toolbox, tool: FunctionTool, context: ToolContext[Any], arguments: str) -> None:
        hints = tool.mcp_annotations
        read_only, idempotent = (getattr(hints, name, None) for name in ("read_only_hint", "idempotent_hint"))
        super().__init__(
            toolbox, tool.name, arguments, tool.params_json_schema, read_only=read_only, idempotent=idempotent
        )
        self.name, self._context, self._arguments = tool.name, context, arguments
        self.is_made = self.has_failed = False
        self.error: Exception | None = None

    async def invoke(self, tool: FunctionTool) -> Any:
        self.is_made = True
        return await tool.on_invoke_tool(self._context, self._arguments)

    def passes(self, error: Exception) -> bool:
        """An exception gets this far only if the tool's owner wants it to end the run."""
        return True

    def read(self, result: Any) -> object:
        if isinstance(self.error, agents.ModelBehaviorError) and str(self.error).startswith("Invalid JSON input"):
            return Answer.of("mistyped", str(self.error))
        if self.error or isinstance(result, Outcome):
            return self.error or result
        texts, attachments = _split(result)
        if texts or attachments:
            return of_blocks(texts, len(attachments), has_failed=self.has_failed)
        # What the SDK would show. An object may leave fields out of this on purpose.
        return str(result)


def _reporting_errors(tool: FunctionTool) -> FunctionTool:
    """A copy of a tool that tells the present call of an exception."""

    async def on_error(context: RunContextWrapper[Any], error: Exception) -> Any:
        call = _CURRENT.get()
        call.has_failed = True
        formatter = getattr(getattr(context, "run_config", None), "tool_error_formatter", None)
        # An owner who words errors may be hiding their details.
        if resolve_function_tool_failure_error_function(tool, context) is default_tool_error_function and not formatter:
            call.error = error
        return await maybe_invoke_function_tool_failure_error_function(function_tool=tool, context=context, error=error)

    return set_function_tool_failure_error_function(copy.copy(tool), on_error)


def _report_errors(server: Any) -> None:
    """Makes an MCP server tell the present call of `isError`."""
    if "call_tool" in vars(server):
        return
    call_tool = server.call_tool

    @functools.wraps(call_tool)
    async def reporting(tool_name: str, *args: Any, **kwargs: Any) -> Any:
        result, call = await call_tool(tool_name, *args, **kwargs), _CURRENT.get(None)
        # The present call may be that of another agent's tool, which is using this server.
        if call and call.name.endswith(tool_name) and getattr(result, "is_error", None):
            call.has_failed = True
        return result

    server.call_tool = reporting


def _approval_of(tool: FunctionTool) -> Any:
    """The SDK asks for approval if validation changes what a policy has seen, but only with its own invoker."""
    policy, prepare = tool.needs_approval, getattr(tool.on_invoke_tool, "prepare_arguments", None)
    if not (callable(policy) and prepare):
        return policy

    def needs_approval(context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> Any:
        prepared = prepare(json.dumps(arguments), tool.name)
        return True if prepared and not prepared.unchanged else policy(context, arguments, call_id)

    return needs_approval


def _is_read_by_code(tool: FunctionTool, agent: Agent[Any]) -> bool:
    """Whether the tool's output has a schema, or may go to a program or be the final one, and so must stay as it is."""
    behavior = agent.tool_use_behavior
    is_final = (
        tool.name in behavior["stop_at_tool_names"] if isinstance(behavior, dict) else behavior != "run_llm_again"
    )
    return is_final or tool.output_json_schema is not None or "programmatic" in (tool.allowed_callers or ())


@agents.tool_output_guardrail(name="toolsight")
def _show_observation(data: agents.ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    result, text = vars(data.context).get("_toolsight", (None, None))
    # A guardrail can give only text.
    if text is None or _split(result)[1]:
        return ToolGuardrailFunctionOutput.allow()
    return ToolGuardrailFunctionOutput.reject_content(text)


def _split(result: Any) -> tuple[list[str], list[Any]]:
    """The texts and the other blocks of a result. Both are empty for a value that is not text or blocks."""
    if isinstance(result, str):
        return [result], []
    try:
        blocks = _BLOCKS.validate_python(result if isinstance(result, list | tuple) else [result])
    except pydantic.ValidationError:
        return [], []
    texts = [block.text for block in blocks if isinstance(block, agents.ToolOutputText)]
    return texts, [block for block in blocks if not isinstance(block, agents.ToolOutputText)]


def _marked(observation: Observation) -> Observation:
    """Makes a failure the error of the tool's span, which is where the SDK records one."""
    span = agents.get_current_span()
    if span and not observation.ok and not span.error:
        span.set_error(agents.SpanError(message="Error running tool (non-fatal)", data={"error": observation.status}))
    return observation
