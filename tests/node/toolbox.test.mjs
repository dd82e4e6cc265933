import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { check, Outcome, render, Toolbox, tool } from "toolsight";
import { z } from "zod";
import { demoServer, rows, script } from "./support.mjs";

const getContact = tool({
  name: "get_contact",
  input: z.object({ id: z.number().refine((id) => id !== 13, "is unlucky"), form: z.string().default("short") }),
  readOnly: true,
  contract: { empty_means: "not_found" },
  execute: ({ id, form }) => (id === 1 ? { name: "Ada", form } : {}),
});
const refund = tool({ name: "refund", execute: () => new Outcome("ok", "Refunded.") });
const listRows = tool({ name: "list_rows", readOnly: true, execute: async () => rows });
const listOrders = tool({
  name: "list_orders",
  execute: () => ({ orders: [{ id: 1 }], total: 42, next_cursor: "c2" }),
});

test("a schema checks and completes the arguments", async () => {
  assert.deepEqual((await getContact({ id: 1 })).data, { name: "Ada", form: "short" });
  assert.equal((await getContact({ id: 2 })).status, "not_found");
  assert.equal((await getContact({ id: "one" })).status, "invalid_input");
  assert.match((await getContact({ id: 13 })).text, /invalid_input[\s\S]*id: is unlucky/);
  assert.deepEqual(new Toolbox({ tools: [getContact] }).tools("anthropic")[0].input_schema.required, ["id"]);
});

test("mistakes are named", async () => {
  writeFileSync("bad.toml", "\nbudgt = 1");
  assert.throws(() => new Toolbox({ config: "bad.toml" }), /bad\.toml:2: budgt.*budget/);
  assert.throws(() => new Toolbox({ confg: "a.toml" }), /confg is not an option/);
  assert.throws(() => new Toolbox({ tools: [refund, refund] }), /two tools/);
  assert.throws(() => tool({ name: "a", contract: { timeot: 1 }, execute() {} }), /timeout/);
  const toolbox = new Toolbox({ tools: [getContact] });
  assert.match((await toolbox.call("get_contakt")).next, /get_contact/);
  assert.equal((await toolbox.call("get_contact", '{"id": ')).status, "invalid_input");
});

test("a deadline and an abort reach the function, and leave a write in doubt", async () => {
  const reasons = [];
  const execute = (_, { signal }) => once(signal, "abort").then(() => reasons.push(signal.reason.name));
  const late = await tool({ name: "send", contract: { timeout: 0.02 }, execute })();
  assert.deepEqual([late.status, late.effect], ["timeout", "unknown"]);
  const toolbox = new Toolbox({ tools: [tool({ name: "send", execute })] });
  const controller = new AbortController();
  const sending = toolbox.call("send", {}, controller);
  controller.abort();
  await assert.rejects(sending, { name: "AbortError" });
  assert.equal((await toolbox.call("send")).rule, "repeated-write");
  await assert.rejects(toolbox.call("send", {}, controller), { name: "AbortError" });
  assert.deepEqual(reasons, ["TimeoutError", "AbortError"]);
});

test("rules, the store and loose ends", async () => {
  const require = `history.exists(o, o.tool == "get_contact" && o.status == "ok")`;
  writeFileSync(
    "rules.toml",
    `\ufeff[[rules]]\r\ntool = "refund"\r\nrequire = '${require}'\r\nmessage = "Look first."`,
  );
  const toolbox = new Toolbox({ tools: [getContact, refund, listOrders], config: "rules.toml", store: "calls.db" });
  assert.equal((await toolbox.call("refund")).status, "denied");
  const [found, page] = await toolbox.callMany([["get_contact", '{"id": 1}'], ["list_orders"]]);
  assert.equal((await toolbox.call("refund")).effect, "applied");
  assert.equal((await toolbox.forRun("other").call("refund")).status, "denied");
  assert.ok(toolbox.looseEnds().some(({ kind, observation }) => kind === "unread_rest" && observation === page.id));
  assert.equal(found.toMessage("openai_chat", "c1").content, found.text);
  assert.equal(render(toolbox.history, 1000).match(/<observation/g).length, 4);
  assert.equal(check("Her number is 5550142.", "What is it?", toolbox.history)[0].kind, "unsupported_value");
  const { stdout } = spawnSync(process.execPath, [script, "export", "--store", "calls.db"], { encoding: "utf8" });
  assert.equal(stdout.match(/"tool":"refund"/g).length, 3);
});

test("what is cut is read back from memory by its own run", async () => {
  const toolbox = new Toolbox({ tools: [listRows] });
  const request = { id: (await toolbox.forRun("ann").call("list_rows")).id, jq: "map(.amount) | add" };
  assert.equal((await toolbox.forRun("ann").call("toolsight_read_result", request)).data, 10_000);
  assert.equal((await toolbox.forRun("bob").call("toolsight_read_result", request)).status, "not_found");
});

test("a person may allow what a rule denies", async () => {
  const config = { rules: [{ tool: "refund", require: "false", ask: true, message: "Ask first." }], ask_timeout: 0.05 };
  const call = (approve) => new Toolbox({ tools: [refund], config, approve }).call("refund", { amount: 5 });
  assert.ok(
    (await call(async (question) => question.arguments.amount === 5 && question.text.includes("Ask first."))).ok,
  );
  assert.match((await call(() => "no")).message, /refused/);
  assert.match((await call(undefined)).message, /Nobody/);
  assert.match((await call(() => new Promise(() => {}))).message, /did not answer/);
});

test("MCP servers, from the config and added", async () => {
  const config = { servers: { shop: { command: demoServer } } };
  assert.throws(() => new Toolbox({ config }), /Toolbox\.open/);
  const toolbox = await Toolbox.open({ config });
  await toolbox.addServer({ command: demoServer, prefix: "other_" });
  await assert.rejects(toolbox.addServer({ command: ["no-such-server"] }), /no-such-server/);
  const both = await toolbox.callMany([["shop_list_orders"], ["other_list_orders"]]);
  assert.deepEqual([both[0].status, both[1].status], ["partial", "partial"]);
  await toolbox.close();
});

test("it works in a worker thread", async () => {
  const code = `import(${JSON.stringify(import.meta.resolve("toolsight"))})
    .then(({ observe }) => observe("list", new Array(50000).fill("row")))
    .then(({ status }) => require("node:worker_threads").parentPort.postMessage(status))`;
  assert.deepEqual(await once(new Worker(code, { eval: true }), "message"), ["partial"]);
});

test("a CommonJS program's spans are children of its own, and are sent before it exits", async (t) => {
  const bodies = [];
  const collector = createServer(async (request, response) => response.end(void bodies.push(await buffer(request))));
  await once(collector.listen(0, "127.0.0.1"), "listening");
  t.after(() => collector.close());
  const program = `
    const { context, trace } = require("@opentelemetry/api");
    const { AsyncLocalStorageContextManager } = require("@opentelemetry/context-async-hooks");
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    const hex = (text) => Buffer.from(text).toString("hex");
    const parent = { traceId: hex("the-apps-traceid"), spanId: hex("app-span"), traceFlags: 1 };
    const countPots = require("toolsight").tool({ name: "count_pots", execute: () => 3 });
    context.with(trace.setSpanContext(context.active(), parent), countPots);`;
  const env = { ...process.env, OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}` };
  await promisify(execFile)(process.execPath, ["-e", program], { env, cwd: import.meta.dirname });
  for (const part of ["execute_tool count_pots", "the-apps-traceid", "app-span"]) {
    assert.ok(Buffer.concat(bodies).includes(part), part);
  }
});
