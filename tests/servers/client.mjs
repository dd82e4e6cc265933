// Makes calls with an official TypeScript client, and prints their results.
// Usage: node client.mjs PACKAGE '{"server": [...], "calls": [[name, arguments], ...], "task": false}'
import { createRequire } from "node:module";

const require = createRequire(`${process.env.NODE_PARTS}/`);
const [, , name, plan] = process.argv;
const { server, calls, task } = JSON.parse(plan);
const modules = { sdk: ["sdk/client/index.js", "sdk/client/stdio.js"], client: ["client", "client/stdio"] }[name];
const [{ Client }, { StdioClientTransport }] = modules.map((path) => require(`@modelcontextprotocol/${path}`));

const options = name === "client" ? { versionNegotiation: { mode: "auto" } } : { capabilities: { tasks: {} } };
const client = new Client({ name: "test", version: "1" }, options);
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};

async function callAsTask(params) {
  for await (const message of client.experimental.tasks.callToolStream(params, undefined, { task: { ttl: 60000 } })) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") return message.result;
  }
}

await client.connect(new StdioClientTransport({ command: server[0], args: server.slice(1) }));
await client.listTools();
const results = [];
for (const [name, args] of calls) {
  results.push(await (task ? callAsTask({ name, arguments: args }) : client.callTool({ name, arguments: args })));
}
await client.close();
console.log(JSON.stringify(results));
