"""toolsight in agent frameworks.

Each module here observes the tools that an agent of one framework already has. The functions below do the other
job: they offer a toolbox's tools to a framework, which is imported only when its function is called.
"""

from __future__ import annotations

import os
import typing
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .._observation import Observation
from .._signature import Signature
from .._toolbox import Toolbox

if TYPE_CHECKING:
    import agents
    import fastmcp
    import langchain_core.tools
    import pydantic_ai

__all__ = ["add_to_fastmcp", "for_langchain", "for_openai_agents", "for_pydantic_ai"]

Tools = Toolbox | Iterable[Callable[..., Any]]

_FRAMEWORKS = ("agents", "fastmcp", "langchain_core", "langgraph", "pydantic_ai")
_CONTEXTS = ("Context", "RunContext", "RunContextWrapper", "ToolContext", "ToolRuntime")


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
    """A failure is a `ToolFailed`, which does not use up the agent's retries."""
    from pydantic_ai import Tool
    from pydantic_ai.exceptions import ToolFailed

    toolbox = _toolbox(tools)

    def adapt(name: str, description: str, schema: dict[str, Any]) -> pydantic_ai.Tool[Any]:
        async def invoke(**arguments: object) -> str:
            observation = await toolbox.acall(name, arguments)
            if not observation.ok:
                raise ToolFailed(observation.text)
            return observation.text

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
    """A list of functions gives one tool for each, and no history, which nobody could read or clear."""
    if isinstance(tools, Toolbox):
        return tools
    functions = list(tools)
    for function in functions:
        if _belongs_to_framework(function):
            raise TypeError(
                f"{function!r:.60} is a framework's tool, or takes its context. Give it to the agent as it is, and "
                "add toolsight from toolsight.adapters.langchain, .openai_agents, .pydantic_ai or .fastmcp"
            )
    return Toolbox(functions, store=os.environ.get("TOOLSIGHT_STORE", ""), keep_history=False)


def _belongs_to_framework(function: object) -> bool:
    if not callable(function):
        return type(function).__module__.split(".")[0] in _FRAMEWORKS
    hints = Signature(function).hints
    classes = [typing.get_origin(hint) or hint for name, hint in hints.items() if name != "return"]
    return any(
        getattr(it, "__name__", "") in _CONTEXTS and it.__module__.split(".")[0] in _FRAMEWORKS for it in classes
    )


def _definitions(toolbox: Toolbox) -> list[tuple[str, str, dict[str, Any]]]:
    """In a model API's form, whose names every provider takes."""
    return [(it["name"], it.get("description", ""), it["input_schema"]) for it in toolbox.tools("anthropic")]
