"""Python's half of bindings.sh: one function, called through a toolbox and through the official MCP SDK over stdio."""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import Awaitable, Callable

import toolsight
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.server.mcpserver import MCPServer

ROUNDS = 10


async def get_contact(id: int) -> dict[str, object]:
    """Finds a contact."""
    return {"id": id, "name": "Ada Lovelace", "email": "ada@example.com", "city": "London", "orders": 3}


async def main(calls: int) -> None:
    toolbox = toolsight.Toolbox([get_contact], keep_history=False)
    server = StdioServerParameters(command=sys.executable, args=[__file__, "serve"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        ways: dict[str, Callable[[], Awaitable[object]]] = {
            "toolbox": lambda: toolbox.acall("get_contact", {"id": 7}),
            "server": lambda: session.call_tool("get_contact", {"id": 7}),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for name, call in ways.items():
            assert "Ada" in str(await call()), name
        # They take turns, so that both meet the same load.
        for name, call in [*ways.items()] * ROUNDS:
            for _ in range(calls // ROUNDS):
                began = time.perf_counter()
                await call()
                times[name].append(time.perf_counter() - began)
    ours, theirs = (statistics.median(it) * 1e6 for it in times.values())
    print(f"Python: {ours:.0f} µs through a toolbox, {theirs:.0f} µs to a stdio server, ratio {ours / theirs:.2f}")


if sys.argv[1] == "serve":
    contacts = MCPServer("contacts", log_level="ERROR")
    contacts.add_tool(get_contact)
    contacts.run()
else:
    asyncio.run(main(int(sys.argv[1])))
