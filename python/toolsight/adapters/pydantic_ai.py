"""toolsight as a pydantic-ai capability."""

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from pydantic_ai import FunctionToolset, RunContext, ToolDefinition, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ToolCallPart, ToolReturn, ToolReturnPart

from .._answer import Answer
from .._approval import Question
from .._outcome import Outcome
from .._toolbox import Toolbox
from . import for_pydantic_ai
from ._interception import FrameworkCall, Interceptor, of_blocks

__all__ = ["Toolsight"]

# Those that spend a tool's retries, and those that end the run on purpose.
_PASSING = (
    exceptions.ModelRetry,
    exceptions.ToolRetryError,
    ValidationError,
    exceptions.AgentRunError,
    exceptions.UserError,
)


class Toolsight(AbstractCapability[Any]):
    """Turns the result of each of an agent's tools into an observation. A failure is a `ToolFailed`.

    Args:
        toolbox: The config, store and approver. Its tools are offered beside the agent's.
        conversation: Gives the id of a call's run. The default is the `conversation_id`.
    """

    def __init__(
        self, toolbox: Toolbox | None = None, *, conversation: Callable[[RunContext[Any]], str] | None = None
    ) -> None:
        self._interceptor, self._conversation = Interceptor(toolbox), conversation
        self.toolbox = self._interceptor.toolbox

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(for_pydantic_ai(self.toolbox), id="toolsight")

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        if tool_def.tool_kind:
            # One of pydantic-ai's own, such as its tool search, whose results it reads again from the history.
            return await handler(args)
        key = self._conversation(ctx) if self._conversation else ctx.conversation_id or ctx.run_id
        toolbox, result = self._interceptor.conversation(key, is_lasting=True), None
        if call.tool_name in self._interceptor.own_tools:
            observation = await toolbox.acall(call.tool_name, args)
        else:
            intercepted = _Call(toolbox, ctx, call, tool_def, args)
            observation, result = await intercepted.arun(lambda: handler(args)), intercepted.result
        if not observation.ok:
            raise exceptions.ToolFailed(observation.text) from (result if isinstance(result, Exception) else None)
        files = _part(result).files
        value = [observation.text, *files] if files else observation.text
        return dataclasses.replace(result, return_value=value) if isinstance(result, ToolReturn) else value


class _Call(FrameworkCall):
    def __init__(
        self, toolbox: Toolbox, ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition, args: dict[str, Any]
    ) -> None:
        def ask_by_deferring(question: Question) -> bool:
            if not ctx.tool_call_approved:
                raise exceptions.ApprovalRequired(dataclasses.asdict(question))
            return True

        super().__init__(
            toolbox,
            call.tool_name,
            _as_in_schema(call, tool, args),
            tool.parameters_json_schema,
            read_only=getattr(tool.annotations, "read_only", None),
            idempotent=getattr(tool.annotations, "idempotent", None),
            approver=ask_by_deferring,
        )

    def pauses(self, error: Exception) -> bool:
        return super().pauses(error) or isinstance(error, exceptions.SkipToolExecution)

    def passes(self, error: Exception) -> bool:
        return isinstance(error, _PASSING)

    def read(self, result: Any) -> object:
        if isinstance(result, exceptions.ToolFailed | exceptions.ToolFailedError):
            return Answer.of("failed", str(result))
        if isinstance(result, Exception | Outcome):
            return result
        part = _part(result)
        has_content = isinstance(result, ToolReturn) and bool(result.content)
        return of_blocks([part.model_response_str()], len(part.files) + has_content)


def _as_in_schema(call: ToolCallPart, tool: ToolDefinition, args: dict[str, Any]) -> object:
    """A call's arguments. A lone model's fields may also come under its parameter's name, where no rule would look."""
    sent = call.args_as_dict()
    match list(sent.items()):
        case [(name, dict(fields))] if name not in tool.parameters_json_schema.get("properties", ()):
            if args.keys() == {name} and not isinstance(args[name], dict):
                return fields
    return call.args


def _part(result: object) -> ToolReturnPart:
    """A value as pydantic-ai itself would show it to the model."""
    return ToolReturnPart("", result.return_value if isinstance(result, ToolReturn) else result, "")
