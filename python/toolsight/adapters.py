"""A toolbox's tools for agent frameworks. Each framework is imported only when its adapter is called."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ._observation import Observation
from ._toolbox import Toolbox

if TYPE_CHECKING:
    import agents
    import fastmcp
    import langchain_core.tools
    import pydantic_ai

__all__ = ["add_to_fastmcp", "for_langchain", "for_openai_agents", "for_pydantic_ai"]

Tools = Toolbox | Iterable[Callable[..., Any]]


def for_langchain(tools: Tools) -> list[langchain_core.tools.BaseTool]:
    """A failure gives a `ToolMessage` whose status is `error`. A success has its JSON form as `artifact`."""
    from langchain_core.tools import BaseTool, ToolException

    toolbox = _toolbox(tools)

    def result(observation: Observation) -> tuple[str, dict[str, Any]]:
        if not observation.ok:
            raise ToolException(observation.text)
        return observation.text, observation.to_dict()

    class ObservedTool(BaseTool):
        def _run(self, /, **arguments: Any) -> tuple[str, dict[str, Any]]:
            return result(toolbox.call(self.name, arguments))

        async def _arun(self, /, **arguments: Any) -> tuple[str, dict[str, Any]]:
            return result(await toolbox.acall(self.name, arguments))

    return [
        ObservedTool(
            name=name,
            description=description,
            args_schema=schema,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        for name, description, schema in _definitions(toolbox)
    ]


def for_openai_agents(tools: Tools) -> list[agents.Tool]:
    from agents import FunctionTool

    toolbox = _toolbox(tools)

    def adapt(name: str, description: str, schema: dict[str, Any]) -> agents.Tool:
        async def invoke(context: object, arguments: str) -> str:
            return (await toolbox.acall(name, arguments)).text

        # A strict schema would make every optional argument required.
        return FunctionTool(name, description, schema, invoke, strict_json_schema=False)

    return [adapt(*definition) for definition in _definitions(toolbox)]


def for_pydantic_ai(tools: Tools) -> list[pydantic_ai.Tool[Any]]:
    """A failure is returned like any result, so it does not use up the agent's retries."""
    from pydantic_ai import Tool

    toolbox = _toolbox(tools)

    def adapt(name: str, description: str, schema: dict[str, Any]) -> pydantic_ai.Tool[Any]:
        async def invoke(**arguments: object) -> str:
            return (await toolbox.acall(name, arguments)).text

        return Tool.from_schema(invoke, name, description, schema)

    return [adapt(*definition) for definition in _definitions(toolbox)]


def add_to_fastmcp(server: fastmcp.FastMCP[Any], tools: Tools) -> None:
    """A failure sets `isError`, and what is known to be read-only or idempotent is annotated so."""
    from fastmcp.tools import Tool, ToolResult

    toolbox = _toolbox(tools)

    class ObservedTool(Tool):
        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            observation = await toolbox.acall(self.name, arguments)
            return ToolResult(observation.text, is_error=not observation.ok)

    for tool in toolbox.tools("mcp"):
        known = {key: tool[key] for key in ("name", "description", "annotations")}
        server.add_tool(ObservedTool(parameters=tool["inputSchema"], **known))


def _toolbox(tools: Tools) -> Toolbox:
    """Nobody could read or clear the history of a toolbox that is made here, so it keeps none."""
    return tools if isinstance(tools, Toolbox) else Toolbox(tools, keep_history=False)


def _definitions(toolbox: Toolbox) -> list[tuple[str, str, dict[str, Any]]]:
    """In a model API's form, whose names every provider takes."""
    return [(it["name"], it.get("description", ""), it["input_schema"]) for it in toolbox.tools("anthropic")]
