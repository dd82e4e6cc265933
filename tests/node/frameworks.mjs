// Each framework's own loop, with a scripted model. An agent has the plain tools below, `refund`, which waits for
// approval, and an MCP server's `get_ticket`, where the framework has a client of its own.

import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { rows } from "./support.mjs";

const plainTools = {
  get_contact: [
    z.object({ id: z.number() }),
    ({ id }) => (id === 1 ? { name: "Ada" } : { error: `No contact with id ${id}` }),
  ],
  get_total: [z.object({}), () => ({}).missing.total],
  list_orders: [z.object({}), () => ({ orders: [{ id: 1 }, { id: 2 }], total: 42, next_cursor: "c2" })],
  list_rows: [z.object({}), () => rows],
};
const amount = z.object({ amount: z.number() });

/** The calls of one conversation. A call is a name and arguments, or a function of what has been seen that gives those. */
export class Script {
  /** What the model read of each call, and whether the framework's own record calls it a failure. */
  seen = [];
  pauses = 0;

  constructor(...calls) {
    this.calls = calls;
  }

  async next(seen) {
    this.seen = seen.map((it) => ({ ...it, status: it.text.match(/^<observation tool="\w+" status="(\w+)"/)?.[1] }));
    // Lets another conversation take its turn.
    await setTimeout(5);
    const call = this.calls[seen.length];
    const [name, input] = (typeof call === "function" ? call(this.seen) : call) ?? [];
    return name && { name, input, id: `c${seen.length}` };
  }
}

async function ticketServer() {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { InMemoryTransport } = await import("@modelcontextprotocol/sdk/inMemory.js");
  const server = new McpServer({ name: "desk", version: "1" });
  server.registerTool("get_ticket", { inputSchema: { id: z.number() } }, ({ id }) => ({
    content: [{ type: "text", text: id === 1 ? "The printer is on fire." : "The desk is closed on Sundays." }],
    isError: id !== 1,
  }));
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return near;
}

const mapTools = (make) => Object.entries(plainTools).map(([name, [schema, execute]]) => make(name, schema, execute));

export async function aiModel(next) {
  const { MockLanguageModelV4, simulateReadableStream } = await import("ai/test");
  const usage = { inputTokens: {}, outputTokens: {} };
  const doGenerate = async ({ prompt }) => {
    const results = prompt.flatMap((it) => (it.role === "tool" ? it.content : [])).filter((it) => it.output);
    const textOf = (value) => (typeof value === "string" ? value : (value[0]?.text ?? JSON.stringify(value)));
    const seen = results.map(({ output }) => ({
      text: textOf(output.value),
      hasFailed: output.type.startsWith("error"),
    }));
    const call = await next(prompt[0].content[0].text, seen);
    const content = call
      ? [{ type: "tool-call", toolCallId: call.id, toolName: call.name, input: JSON.stringify(call.input) }]
      : [];
    return { content, finishReason: { unified: call ? "tool-calls" : "stop" }, usage, warnings: [] };
  };
  const doStream = async (request) => {
    const { content, finishReason } = await doGenerate(request);
    return { stream: simulateReadableStream({ chunks: [...content, { type: "finish", finishReason, usage }] }) };
  };
  return new MockLanguageModelV4({ doGenerate, doStream });
}

export async function ai({ toolbox, isObserved, scripts, refunds }) {
  const { generateText, isStepCount, tool } = await import("ai");
  const { createMCPClient } = await import("@ai-sdk/mcp");
  const { withToolsight } = await import("toolsight/ai");
  const execute = (input, { messages }) => refunds.push([messages[0].content, input.amount]) && "Refunded.";
  const own = {
    ...Object.fromEntries(mapTools((name, inputSchema, execute) => [name, tool({ inputSchema, execute })])),
    ...(await (await createMCPClient({ transport: await ticketServer() })).tools()),
    refund: tool({ inputSchema: amount, needsApproval: true, execute }),
  };
  const model = await aiModel((name, seen) => scripts[name].next(seen));
  return async (name, { isNamed }) => {
    const tools = isObserved ? withToolsight(own, isNamed ? toolbox.forRun(name) : toolbox) : own;
    for (const messages = [{ role: "user", content: name }]; ; scripts[name].pauses++) {
      const result = await generateText({ model, tools, messages, stopWhen: isStepCount(10) });
      const request = result.content.findLast((part) => part.type === "tool-approval-request");
      if (!request) return;
      const approval = { type: "tool-approval-response", approvalId: request.approvalId, approved: true };
      messages.push(...result.responseMessages, { role: "tool", content: [approval] });
    }
  };
}

export async function langchainModel(next) {
  const { BaseChatModel } = await import("@langchain/core/language_models/chat_models");
  const { AIMessage } = await import("langchain");
  return new (class extends BaseChatModel {
    _llmType() {
      return "scripted";
    }
    bindTools = () => this;
    async _generate(messages) {
      const seen = messages
        .filter((it) => it.type === "tool")
        .map((it) => ({ text: it.text, hasFailed: it.status === "error" }));
      const call = await next(messages.find((it) => it.type === "human").text, seen);
      const tool_calls = call ? [{ name: call.name, args: call.input, id: call.id }] : [];
      return { generations: [{ text: "", message: new AIMessage({ content: "", tool_calls }) }] };
    }
  })({});
}

export async function langchain({ toolbox, isObserved, scripts, refunds }) {
  const { Command, interrupt, MemorySaver } = await import("@langchain/langgraph");
  const { createAgent, tool } = await import("langchain");
  const { toolsightMiddleware } = await import("toolsight/langchain");
  const refund = (input, { configurable }) => {
    interrupt("May I?");
    return refunds.push([configurable.thread_id, input.amount]) && "Refunded.";
  };
  const agent = createAgent({
    model: await langchainModel((name, seen) => scripts[name].next(seen)),
    tools: [
      ...mapTools((name, schema, execute) => tool(execute, { name, schema })),
      tool(refund, { name: "refund", schema: amount }),
    ],
    middleware: isObserved ? [toolsightMiddleware(toolbox)] : [],
    checkpointer: new MemorySaver(),
  });
  return async (name) => {
    let task = { messages: [{ role: "user", content: name }] };
    while ((await agent.invoke(task, { configurable: { thread_id: name } })).__interrupt__) {
      scripts[name].pauses++;
      task = new Command({ resume: true });
    }
  };
}

export async function openaiModel(next) {
  const { getCurrentTrace, setTraceProcessors, setTracingDisabled, Usage } = await import("@openai/agents");
  const failed = new Map();
  const nothing = async () => {};
  // In place of the SDK's exporter.
  const onSpanEnd = async ({ spanData, traceId, error }) => {
    if (spanData.type === "function" && spanData.output) failed.set(traceId, [...(failed.get(traceId) ?? []), !!error]);
  };
  setTraceProcessors([
    {
      onSpanEnd,
      onSpanStart: nothing,
      onTraceStart: nothing,
      onTraceEnd: nothing,
      shutdown: nothing,
      forceFlush: nothing,
    },
  ]);
  setTracingDisabled(false);
  return {
    async getResponse({ input }) {
      const results = input.filter((it) => it.type === "function_call_result").map((it) => [it.output].flat()[0].text);
      const flags = failed.get(getCurrentTrace().traceId) ?? [];
      const call = await next(
        input[0].content,
        results.map((text, index) => ({ text, hasFailed: flags[index] })),
      );
      const item = call
        ? { type: "function_call", callId: call.id, name: call.name, arguments: JSON.stringify(call.input) }
        : { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text: "Done" }] };
      return { output: [item], usage: new Usage() };
    },
  };
}

export async function openaiAgents({ toolbox, isObserved, scripts, refunds }) {
  const { Agent, Runner, tool } = await import("@openai/agents");
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { withToolsight } = await import("toolsight/openai-agents");
  const client = new Client({ name: "test", version: "1" });
  await client.connect(await ticketServer());
  const desk = {
    name: "desk",
    listTools: async () => (await client.listTools()).tools,
    // As the SDK's own servers give it.
    async callTool(name, input) {
      const { content, isError } = await client.callTool({ name, arguments: input });
      return Object.assign(content, { isError });
    },
  };
  const execute = (input, { context }) => refunds.push([context, input.amount]) && "Refunded.";
  const agent = new Agent({
    name: "test",
    model: await openaiModel((name, seen) => scripts[name].next(seen)),
    tools: [
      ...mapTools((name, parameters, execute) => tool({ name, description: "", parameters, execute })),
      tool({ name: "refund", description: "", parameters: amount, needsApproval: true, execute }),
    ],
    mcpServers: [desk],
  });
  if (isObserved) withToolsight(agent, toolbox);
  return async (name, { isNamed }) => {
    const runner = new Runner({ groupId: isNamed ? name : undefined });
    for (
      let result = await runner.run(agent, name, { context: name });
      result.interruptions.length;
      scripts[name].pauses++
    ) {
      result.state.approve(result.interruptions[0]);
      result = await runner.run(agent, result.state);
    }
  };
}
