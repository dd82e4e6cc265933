// What each framework does with its tools must work as it does without toolsight.

import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { aiModel, langchainModel, openaiModel, Script } from "./frameworks.mjs";

const none = z.object({});
const calling = (...names) => new Script(...names.map((name) => [name, {}]));

test("the AI SDK keeps outputs, streams, toModelOutput and a later turn's history", async () => {
  const { convertToModelMessages, isStepCount, streamText, tool } = await import("ai");
  const { withToolsight } = await import("toolsight/ai");
  async function* count() {
    yield* [{ done: 1 }, { done: 2 }];
  }
  const toModelOutput = ({ output }) => ({ type: "json", value: { brand: output.brand } });
  const tools = withToolsight({
    count: tool({ inputSchema: none, execute: () => count() }),
    card: tool({ inputSchema: none, execute: async () => ({ brand: "Visa", pin: 1234 }), toModelOutput }),
  });
  const script = calling("count", "card");
  const model = await aiModel((_, seen) => script.next(seen));
  const outputs = [];
  for await (const part of streamText({ model, tools, prompt: "Go", stopWhen: isStepCount(5) }).stream) {
    if (part.type === "tool-result") outputs.push([part.output.done ?? part.output.pin, !!part.preliminary]);
  }
  assert.deepEqual(outputs.flat(), [1, true, 2, true, 2, false, 1234, false]);
  assert.match(script.seen[0].text, /status="ok"[\s\S]*"done":2/);
  assert.ok(script.seen[1].text.includes("Visa") && !script.seen[1].text.includes("1234"));

  const part = (toolCallId, output) => ({
    type: "tool-count",
    state: "output-available",
    toolCallId,
    input: {},
    output,
  });
  const saved = [{ role: "assistant", parts: [part("c0", { done: 2 }), part("of-another-process", [])] }];
  const [known, unknown] = (await convertToModelMessages(saved, { tools }))[1].content;
  assert.equal(known.output.value, script.seen[0].text);
  assert.match(unknown.output.value, /^<observation/);
});

test("LangChain keeps artifacts, commands and retries", async () => {
  const { Command } = await import("@langchain/langgraph");
  const { createAgent, ToolMessage, tool, toolRetryMiddleware } = await import("langchain");
  const { toolsightMiddleware } = await import("toolsight/langchain");
  let attempts = 0;
  const denial = new ToolMessage({ content: '{"error": "Permission denied"}', tool_call_id: "c1" });
  const script = calling("draw", "move", "fetch");
  const agent = createAgent({
    model: await langchainModel((_, seen) => script.next(seen)),
    tools: [
      tool(() => ["A cat", { points: 2 }], { name: "draw", schema: none, responseFormat: "content_and_artifact" }),
      tool(() => new Command({ update: { messages: [denial] } }), { name: "move", schema: none }),
      tool(() => (attempts++ ? "Here." : Promise.reject(new Error("Not yet."))), { name: "fetch", schema: none }),
    ],
    middleware: [toolsightMiddleware(), toolRetryMiddleware({ initialDelayMs: 0 })],
  });
  const { messages } = await agent.invoke({ messages: [{ role: "user", content: "Go" }] });
  assert.deepEqual(messages[2].artifact, { points: 2 });
  assert.deepEqual([script.seen.map((it) => it.status), attempts], [["ok", "unauthorized", "ok"], 2]);
});

test("OpenAI Agents keeps guardrails, handoffs, clones, final outputs and fatal errors", async () => {
  const { Agent, run, tool } = await import("@openai/agents");
  const { withToolsight } = await import("toolsight/openai-agents");
  const make = (name, execute, more) => tool({ name, description: "", parameters: none, execute, ...more });
  const converse = async (script, make) => run(make(await openaiModel((_, seen) => script.next(seen))), "Go");
  const behavior = (output) => (output.pin ? { type: "rejectContent", message: "Withheld." } : { type: "allow" });
  const outputGuardrails = [{ name: "no pins", run: async ({ output }) => ({ behavior: behavior(output) }) }];
  const tools = [
    make("pin", () => ({ pin: 1234 }), { outputGuardrails }),
    make("brand", () => ({ brand: "Visa" }), { outputGuardrails }),
  ];

  const script = calling("transfer_to_bank", "pin", "brand");
  await converse(script, (model) =>
    withToolsight(new Agent({ name: "a", model, handoffs: [new Agent({ name: "bank", model, tools })] })).clone({}),
  );
  assert.deepEqual([script.seen[1].text, script.seen[2].status], ["Withheld.", "ok"]);

  const agentOf = (more) => (model) => withToolsight(new Agent({ name: "a", model, ...more }));
  const final = agentOf({ tools: [make("greet", () => "Hello")], toolUseBehavior: "stop_on_first_tool" });
  assert.equal((await converse(calling("greet"), final)).finalOutput, "Hello");
  const fatal = agentOf({ tools: [make("crash", () => Promise.reject(new Error("Boom")), { errorFunction: null })] });
  await assert.rejects(converse(calling("crash"), fatal), /Boom/);
});
