"""toolsight as middleware for a FastMCP server."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from fastmcp import Context, exceptions
from fastmcp.server.dependencies import get_access_token, get_http_headers
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from fastmcp.tools.base import InputRequiredToolResult
from mcp import MCPError
from mcp.types import CallToolRequestParams, ListToolsRequest, TextContent

from .. import _json
from .._answer import Answer
from .._toolbox import Toolbox
from ._interception import FrameworkCall, Interceptor

__all__ = ["ToolsightMiddleware"]

_FIRST_SESSIONLESS_REVISION = "2026-07-28"


class ToolsightMiddleware(Middleware):
    """Turns the result of each of a server's tools into an observation. A failure sets `isError`.

    Args:
        toolbox: The config, store and approver. Its tools are offered beside the server's.
        conversation: Gives the id of a call's run. The default is the name that the client gives, or its session.
        keep_structured: Leaves `outputSchema` and `structuredContent` in place, for programs that read them. Hosts
            that show the model `structuredContent` then show no observation of a success.
    """

    def __init__(
        self,
        toolbox: Toolbox | None = None,
        *,
        conversation: Callable[[Context], str] | None = None,
        keep_structured: bool = False,
    ) -> None:
        self._interceptor, self._conversation = Interceptor(toolbox), conversation
        self._keeps_structured = keep_structured
        self.toolbox = self._interceptor.toolbox
        self._own_tools = {
            tool["name"]: Tool(
                parameters=tool["inputSchema"], **{key: tool[key] for key in ("name", "description", "annotations")}
            )
            for tool in self.toolbox.tools("mcp")
        }

    async def on_list_tools(
        self, context: MiddlewareContext[ListToolsRequest], call_next: CallNext[ListToolsRequest, Sequence[Tool]]
    ) -> Sequence[Tool]:
        tools = await call_next(context)
        if not self._keeps_structured:
            tools = [tool.model_copy(update={"output_schema": None}) for tool in tools]
        return [*tools, *self._own_tools.values()]

    async def on_call_tool(
        self, context: MiddlewareContext[CallToolRequestParams], call_next: CallNext[CallToolRequestParams, ToolResult]
    ) -> ToolResult:
        name, arguments, request = context.message.name, context.message.arguments, context.fastmcp_context
        assert request, "FastMCP gives each call a context"
        toolbox = self._toolbox_for(request)
        if name in self._own_tools:
            observation = await toolbox.acall(name, arguments)
            return ToolResult(observation.text, is_error=not observation.ok)
        tool = await request.fastmcp.get_tool(name)
        if tool is None:
            return await call_next(context)
        call = _Call(toolbox, tool, arguments)

        async def invoke() -> ToolResult:
            result = await call_next(context)
            if isinstance(result, InputRequiredToolResult) or not isinstance(result, ToolResult):
                raise _Unfinished(result)
            return result

        try:
            observation = await call.arun(invoke)
        except _Unfinished as unfinished:
            interim: ToolResult = unfinished.args[0]
            return interim
        result = call.result if isinstance(call.result, ToolResult) else ToolResult([])
        attachments = [block for block in result.content if not isinstance(block, TextContent)]
        return ToolResult(
            [TextContent(type="text", text=observation.text), *attachments],
            result.structured_content if self._keeps_structured else None,
            result.meta,
            is_error=result.is_error or not observation.ok,
        )

    def _toolbox_for(self, request: Context) -> Toolbox:
        if self._conversation:
            return self._interceptor.conversation(self._conversation(request), is_lasting=True)
        headers, token = get_http_headers(include_all=True), get_access_token()
        name = headers.get("toolsight-run") or request.client_id
        if not name and _has_session(request, headers):
            return self._interceptor.conversation(request.session_id, is_lasting=True)
        # The token comes first, so that no name leads into another client's run.
        parts = [token.client_id, token.claims.get("sub"), name] if token else [name]
        key = ":".join(quote(str(part or ""), safe="") for part in parts)
        return self._interceptor.conversation(key, is_lasting=bool(key))


def _has_session(request: Context, headers: dict[str, str]) -> bool:
    """FastMCP makes up a new `session_id` for each request that has none."""
    if request.request_context is None or request.session.protocol_version >= _FIRST_SESSIONLESS_REVISION:
        return False
    return request.transport != "streamable-http" or "mcp-session-id" in headers


class _Unfinished(Exception):
    """Carries an answer that is not the result: a question for the client, or a task."""


class _Call(FrameworkCall):
    def __init__(self, toolbox: Toolbox, tool: Tool, arguments: object) -> None:
        read_only, idempotent = (getattr(tool.annotations, it, None) for it in ("read_only_hint", "idempotent_hint"))
        super().__init__(toolbox, tool.name, arguments, tool.parameters, read_only=read_only, idempotent=idempotent)
        self._wraps_value = bool((tool.output_schema or {}).get("x-fastmcp-wrap-result"))

    def pauses(self, error: Exception) -> bool:
        return isinstance(error, _Unfinished)

    def passes(self, error: Exception) -> bool:
        """The client's program acts on these."""
        return isinstance(error, MCPError | exceptions.AuthorizationError)

    def read(self, result: Any) -> object:
        if isinstance(result, exceptions.ValidationError):
            return Answer.of("mistyped", str(result))
        if isinstance(result, exceptions.ToolError):
            # With `mask_error_details`, the message leaves its cause out, and so must we.
            cause = result.__cause__
            return cause if cause and str(result).endswith(f": {cause}") else Answer.of("failed", str(result))
        if not isinstance(result, ToolResult):
            return result
        structured = result.structured_content
        if self._wraps_value and structured:
            # `{"result": …}` is FastMCP's own wrapping of a value that is no object.
            if not result.content:
                return structured.get("result")
            structured = None
        content = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
        more = {} if structured is None else {"structuredContent": structured}
        return Answer.of("mcp", _json.dumps({"content": content, "isError": result.is_error, **more}))
