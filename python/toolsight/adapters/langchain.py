"""toolsight as LangChain middleware, which also serves LangGraph's `ToolNode`."""

import asyncio
import contextlib
import dataclasses
import traceback
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph import errors
from langgraph.types import Command, interrupt

from .._approval import Question
from .._observation import Observation
from .._outcome import Outcome
from .._toolbox import Toolbox
from . import for_langchain
from ._interception import FrameworkCall, Interceptor, of_blocks

__all__ = ["ToolsightMiddleware"]

Result = ToolMessage | Command[Any]

# LangChain does not tell middleware what surrounds it, so only the stack shows these.
_ERROR_MIDDLEWARE = ("langchain.agents.middleware.tool_retry", "langchain.agents.middleware.tool_error")


class ToolsightMiddleware(AgentMiddleware[Any, Any]):
    """Turns each tool's result into an observation. Put it first, so that other middleware sees the tool's own.

    Args:
        toolbox: The config, store and approver. Its tools are offered beside the agent's.
        conversation: Gives the id of a call's run. The default is the `thread_id`.
    """

    def __init__(
        self, toolbox: Toolbox | None = None, *, conversation: Callable[[ToolCallRequest], str] | None = None
    ) -> None:
        self._interceptor, self._conversation = Interceptor(toolbox), conversation
        self.toolbox = self._interceptor.toolbox
        self.tools = for_langchain(self.toolbox)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        toolbox, name = self._toolbox_for(request), request.tool_call["name"]
        if name in self._interceptor.own_tools:
            return _message(request, toolbox.call(name, request.tool_call["args"]))
        call = _Call(toolbox, request)
        return call.rewritten(call.run(lambda: handler(request)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        toolbox, name = self._toolbox_for(request), request.tool_call["name"]
        if name in self._interceptor.own_tools:
            return _message(request, await toolbox.acall(name, request.tool_call["args"]))
        call = _Call(toolbox, request)
        return call.rewritten(await call.arun(lambda: handler(request)))

    def _toolbox_for(self, request: ToolCallRequest) -> Toolbox:
        key = self._conversation(request) if self._conversation else _thread(request)
        if key is not None:
            return self._interceptor.conversation(key, is_lasting=True)
        # LangGraph gives each message a random id.
        first_id = next((getattr(message, "id", None) for message in _messages(request.state)), None)
        return self._interceptor.conversation(first_id or uuid.uuid4(), is_lasting=False)


class _Call(FrameworkCall):
    def __init__(self, toolbox: Toolbox, request: ToolCallRequest) -> None:
        tool, self._request = request.tool, request
        metadata = (tool.metadata if tool else None) or {}
        match metadata:
            case {"mcp": {"tool": {"annotations": dict(hints)}}}:
                pass
            case _:
                hints = metadata
        schema = tool.tool_call_schema if tool else None
        super().__init__(
            toolbox,
            request.tool_call["name"],
            request.tool_call["args"],
            schema if isinstance(schema, dict) else getattr(schema, "model_json_schema", dict)() or None,
            read_only=hints.get("read_only_hint", hints.get("readOnlyHint")),
            idempotent=hints.get("idempotent_hint", hints.get("idempotentHint")),
            # An interrupt can be answered only in a thread.
            approver=None if _thread(request) is None else _ask_by_interrupt,
        )

    def pauses(self, error: Exception) -> bool:
        return super().pauses(error) or (hasattr(errors, "is_invalid_resume") and errors.is_invalid_resume(error))

    def passes(self, error: Exception) -> bool:
        """Middleware that stands before us, and exists to handle exceptions, must still get them."""
        frames = [frame for frame, _ in traceback.walk_stack(None)]
        # Each async middleware runs in a task of its own. With no event loop, there are none.
        with contextlib.suppress(RuntimeError):
            frames += [frame for task in asyncio.all_tasks() for frame in task.get_stack()]
        handled = (it.f_locals.get("request") for it in frames if it.f_globals.get("__name__") in _ERROR_MIDDLEWARE)
        return any(request and request.tool_call["id"] == self._request.tool_call["id"] for request in handled)

    def read(self, result: Any) -> object:
        if isinstance(result, Exception):
            return result
        message = self._find(result)
        if message is None:
            return Outcome("ok")
        texts, attachments = _split(message)
        return of_blocks(texts, len(attachments), has_failed=message.status == "error")

    def rewritten(self, observation: Observation) -> Result:
        """The tool's result, with the observation as its message's text."""
        result: Result | Exception | None = self.result
        if result is None or isinstance(result, Exception):
            return _message(self._request, observation)
        message = self._find(result)
        if message is None:
            return result
        attachments = _split(message)[1]
        content = [{"type": "text", "text": observation.text}, *attachments] if attachments else observation.text
        changes: dict[str, object] = {"status": "success" if observation.ok and message.status != "error" else "error"}
        # With `return_direct`, the text is the agent's answer, and no model reads it.
        if not (self._request.tool and self._request.tool.return_direct):
            changes["content"] = content
        replaced: Result = _replaced(result, message, message.model_copy(update=changes))
        return replaced

    def _find(self, result: object) -> ToolMessage | None:
        """The call's own message, which may be inside a `Command` or a list."""
        if isinstance(result, ToolMessage):
            return result if result.tool_call_id == self._request.tool_call["id"] else None
        inner = _messages(result.update if isinstance(result, Command) else result)
        return next(filter(None, map(self._find, inner)), None)


def _ask_by_interrupt(question: Question) -> bool:
    return interrupt(dataclasses.asdict(question)) is True


def _thread(request: ToolCallRequest) -> object:
    return request.runtime.config.get("configurable", {}).get("thread_id") if request.runtime else None


def _messages(state: Any) -> list[Any]:
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return messages if isinstance(messages, list) else []


def _split(message: ToolMessage) -> tuple[list[str], list[Any]]:
    texts, attachments = [], []
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str) or block.get("type") == "text":
            texts.append(block if isinstance(block, str) else block["text"])
        else:
            attachments.append(block)
    return texts, attachments


def _replaced(result: Any, old: ToolMessage, new: ToolMessage) -> Any:
    if isinstance(result, Command):
        return dataclasses.replace(result, update=_replaced(result.update, old, new))
    if isinstance(result, dict) and "messages" in result:
        return {**result, "messages": _replaced(result["messages"], old, new)}
    if isinstance(result, list):
        return [_replaced(item, old, new) for item in result]
    return new if result is old else result


def _message(request: ToolCallRequest, observation: Observation) -> ToolMessage:
    call, status = request.tool_call, "success" if observation.ok else "error"
    return ToolMessage(observation.text, name=call["name"], tool_call_id=call["id"], status=status)
