"""A server on the official SDKs, which tells where its own span hangs. It exports nothing."""

from mcp.server.mcpserver import MCPServer
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

trace.set_tracer_provider(TracerProvider())
server = MCPServer("traced")


@server.tool()
def parent() -> str:
    context = trace.get_current_span().parent
    return f"{context.trace_id:032x}-{context.span_id:016x} {context.trace_state.to_header()}"


server.run()
