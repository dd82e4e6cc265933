import assert from "node:assert/strict";
import { exec, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Observation, Outcome, observe, ToolError } from "toolsight";
import { script } from "./support.mjs";

test("recorded calls give the same observations as in Rust", async () => {
  const path = fileURLToPath(new URL("../recorded_calls.jsonl", import.meta.url));
  const words = [script, "observe", "--jsonl", "--store", "none", "--budget", "300", path];
  const lines = spawnSync(process.execPath, words, { encoding: "utf8" }).stdout.trim().split("\n");
  const records = readFileSync(path, "utf8").trim().split("\n").map(JSON.parse);
  const resultOf = ({ kind, request, argv, response: it }) => {
    if (kind === "http")
      return { status: it.status, statusText: "", headers: it.headers, data: it.body, config: request };
    if (kind === "mcp") return it.result.content[0].text;
    return Object.assign(new Error(), { ...it, cmd: argv[2], code: it.exit_code, signal: null });
  };
  const lasting = (observation) => observation.stringify().replace(/"(id|timestamp)":"[^"]*"|data-\w+/g, "");
  assert.equal(lines.length, records.length);
  for (const [index, record] of records.entries()) {
    const expected = Observation.parse(lines[index]);
    const declared = { readOnly: record.tool?.annotations?.readOnlyHint, contract: { budget: 300 } };
    const observed = await observe(expected.tool, resultOf(record), { ...declared, arguments: expected.arguments });
    assert.equal(lasting(observed), lasting(expected));
  }
});

test("errors are judged by their class and their words", async () => {
  const crash = async () => ({}).missing.total;
  for (const [result, status] of [
    [readFile("notes.txt"), "not_found"],
    [crash(), "error"],
    [new DOMException("The operation was aborted", "TimeoutError"), "timeout"],
    [new TypeError("fetch failed", { cause: new Error("connect ECONNREFUSED 127.0.0.1:1") }), "unavailable"],
    [Promise.reject("the kiln is cold"), "error"],
    [new ToolError("rate_limited", "Wait.", { retryAfter: 3 }), "rate_limited"],
    [new Outcome("excellent"), "bad_output"],
  ].map(([result, status]) => [observe("read_notes", result, { arguments: { path: "notes.txt" } }), status])) {
    assert.equal((await result).status, status, (await result).text);
  }
});

test("responses and processes are judged as such", async (t) => {
  const server = createServer((_, response) => response.writeHead(429, { "Retry-After": "7" }).end("Slow down"));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  const limited = await observe("search", fetch(`http://127.0.0.1:${server.address().port}`));
  assert.deepEqual([limited.status, limited.retry_after_s], ["rate_limited", 7]);
  assert.match(
    (await observe("build", promisify(exec)("echo broken >&2; exit 3"))).text,
    /status="error"[\s\S]*broken/,
  );
  assert.equal((await observe("greet", spawnSync("echo", ["hello"]))).data.trim(), "hello");
});

test("values that JSON lacks lose nothing", async () => {
  const value = {
    big: 2n ** 70n,
    map: new Map([["a", new Set([1])]]),
    day: new Date(0),
    odd: Number.NaN,
    gone: undefined,
  };
  value.self = value;
  const json =
    '{"big":1180591620717411303424,"map":{"a":[1]},"day":"1970-01-01T00:00:00.000Z","odd":"NaN","self":"[circular]"}';
  assert.ok((await observe("get", value)).text.includes(json));
  assert.deepEqual((await observe("get", Buffer.from([255, 0]))).data, { bytes: 2, base64: "/wA=" });
  assert.deepEqual((await observe("get", ReadableStream.from([1, 2]))).data, [1, 2]);
  assert.equal((await observe("get", new Date(Number.NaN))).status, "empty");
  assert.equal((await observe("get", { toJSON: () => value.missing.key })).status, "bad_output");
});

test("a large result is written in turns, and whole", async () => {
  const text = `a${"🏺".repeat(400_000)}`;
  const list = Array.from({ length: 30_000 }, (_, id) => ({ id, tags: ["a", null] }));
  for (const value of [text, { text, list }]) {
    let turns = 0;
    let next = setImmediate(function count() {
      turns += 1;
      next = setImmediate(count);
    });
    const { data } = await observe("get", value, { contract: { budget: "none" } });
    clearImmediate(next);
    assert.deepEqual(data, value);
    assert.ok(turns > 3);
  }
});
