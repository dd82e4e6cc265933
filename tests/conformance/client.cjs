// Uses the tools with the official TypeScript client, and prints what it saw: client.cjs MODE URL|COMMAND…
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(mode, target, ...args) {
  const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
  const client = new Client({ name: "test", version: "1" }, options);
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "visitor" } }));
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  const seen = { revision: client.getNegotiatedProtocolVersion(), texts: [], progress: [] };
  await client.listTools();
  const calls = [["locate", { city: "Köln" }], ["count", { to: 3 }]];
  for (const [name, given] of seen.revision < "2026" ? [...calls, ["greet", {}]] : calls) {
    const onprogress = ({ progress }) => seen.progress.push(progress);
    seen.texts.push((await client.callTool({ name, arguments: given }, { onprogress })).content[0].text);
  }
  await client.close();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
