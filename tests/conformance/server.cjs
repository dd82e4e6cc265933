// The same tools from the official TypeScript SDK, which knows only sessions: server.cjs stdio|http|sse
const { randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = require("zod");

const text = (text) => ({ content: [{ type: "text", text }] });

function serve(transport) {
  const server = new McpServer({ name: "typescript", version: "1" });
  server.registerTool("count", { inputSchema: { to: z.number() } }, async ({ to }, extra) => {
    const progressToken = extra._meta?.progressToken;
    for (let progress = 1; progress <= to && progressToken !== undefined; progress++) {
      await extra.sendNotification({ method: "notifications/progress", params: { progressToken, progress } });
    }
    return text(`counted to ${to}`);
  });
  server.registerTool("greet", {}, async (extra) => {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const question = { message: "Who is there?", requestedSchema };
    const answer = await server.server.elicitInput(question, { relatedRequestId: extra.requestId });
    return text(`hello ${answer.content.name}`);
  });
  server.registerTool("locate", { inputSchema: { city: z.string() } }, ({ city }) => text(`found ${city}`));
  server.registerTool("send", { inputSchema: { to: z.string() } }, ({ to }) => text(`sent to ${to}`));
  server.registerResource("outbox", "mail://outbox", {}, (uri) => ({ contents: [{ uri: uri.href, text: "no mail" }] }));
  return server.connect(transport);
}

const sessions = new Map();

async function streamable(request, response) {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    const onsessioninitialized = (id) => sessions.set(id, transport);
    transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
    await serve(transport);
  }
  await transport.handleRequest(request, response);
}

async function older(request, response) {
  if (request.method === "GET") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(`/messages?sessionId=${transport.sessionId}`, transport);
    return serve(transport);
  }
  return sessions.get(request.url)?.handlePostMessage(request, response) ?? response.writeHead(404).end();
}

if (process.argv[2] === "stdio") {
  serve(new StdioServerTransport());
} else {
  const http = createServer(process.argv[2] === "sse" ? older : streamable);
  http.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${http.address().port}`));
}
