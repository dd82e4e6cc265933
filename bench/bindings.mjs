// Node's half of bindings.sh: one function, called through a toolbox and through the official MCP SDK over stdio.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { Toolbox, tool } from "toolsight";
import { z } from "zod";

const ROUNDS = 10;
const input = z.object({ id: z.number() });
const execute = async ({ id }) => ({ id, name: "Ada Lovelace", email: "ada@example.com", city: "London", orders: 3 });
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1] * 1000;

async function main(calls) {
  const toolbox = new Toolbox({ tools: [tool({ name: "get_contact", input, execute })], keepHistory: false });
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [import.meta.filename, "serve"] }));
  const ways = [
    { times: [], call: () => toolbox.call("get_contact", { id: 7 }) },
    { times: [], call: () => client.callTool({ name: "get_contact", arguments: { id: 7 } }) },
  ];
  for (const { call } of ways) assert.match(JSON.stringify(await call()), /Ada/);
  // They take turns, so that both meet the same load.
  for (const { times, call } of Array(ROUNDS).fill(ways).flat()) {
    for (let count = 0; count < calls / ROUNDS; count++) {
      const began = performance.now();
      await call();
      times.push(performance.now() - began);
    }
  }
  await client.close();
  const [ours, theirs] = ways.map(({ times }) => median(times));
  const ratio = (ours / theirs).toFixed(2);
  console.log(
    `Node: ${ours.toFixed(0)} µs through a toolbox, ${theirs.toFixed(0)} µs to a stdio server, ratio ${ratio}`,
  );
}

if (process.argv[2] === "serve") {
  const server = new McpServer({ name: "contacts", version: "1" });
  const answer = async (given) => ({ content: [{ type: "text", text: JSON.stringify(await execute(given)) }] });
  server.registerTool("get_contact", { inputSchema: input }, answer);
  await server.connect(new StdioServerTransport());
} else {
  await main(Number(process.argv[2]));
}
