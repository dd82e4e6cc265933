// Calls the shop's tools through the Vercel AI SDK, and prints the values and what a model is sent.
// Usage: node ai_sdk.mjs NODE_MODULES SERVER…
import { createRequire } from "node:module";

const [modules, command, ...args] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { createMCPClient } = load("@ai-sdk/mcp");
const { Experimental_StdioMCPTransport: Stdio } = load("@ai-sdk/mcp/mcp-stdio");
const { generateText, stepCountIs } = load("ai");
const { z } = load("zod");

const client = await createMCPClient({ transport: new Stdio({ command, args }) });
const typed = {
  inputSchema: z.object({ count: z.number().optional() }),
  outputSchema: z.object({ orders: z.array(z.object({ total: z.number() })) }),
};
const tools = await client.tools({ schemas: { orders: typed, recent: typed, untyped: typed, returns: typed } });

const values = [];
for (const [name, input] of [
  ["orders", { count: 3 }],
  ["orders", { count: 5000 }],
  ["recent", {}],
  ["untyped", {}],
]) {
  values.push(await tools[name].execute(input, {}));
}

let sent;
const model = {
  specificationVersion: "v3",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    sent = prompt.at(-1);
    const call = { type: "tool-call", toolCallId: "1", toolName: "returns", input: "{}" };
    const [content, unified] = sent.role === "tool" ? [[], "stop"] : [[call], "tool-calls"];
    return { content, finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  },
};
await generateText({ model, tools, prompt: "Count the returns.", stopWhen: stepCountIs(2) });
await client.close();
console.log(JSON.stringify({ values, sent }));
