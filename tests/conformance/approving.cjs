// Makes calls with the official TypeScript client, whose user approves once: approving.cjs MODE CALLS URL|COMMAND…
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(mode, calls, target, ...args) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} }, versionNegotiation: { mode } });
  const seen = { questions: [], texts: [] };
  client.setRequestHandler("elicitation/create", ({ params }) => {
    if (!params.requestedSchema.properties.approve) return { action: "accept", content: { name: "visitor" } };
    return seen.questions.push(params.message) === 1 ? { action: "accept", content: { approve: true } } : { action: "decline" };
  });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  for (const [name, given] of JSON.parse(calls)) {
    seen.texts.push((await client.callTool({ name, arguments: given })).content[0].text);
  }
  seen.revision = client.getNegotiatedProtocolVersion();
  seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
  seen.prompt = (await client.getPrompt({ name: "desk_reply", arguments: { name: "Ada" } })).messages[0].content.text;
  seen.resources = [];
  for (const uri of ["ticket://7", "mail://outbox"]) seen.resources.push((await client.readResource({ uri })).contents[0].text);
  await client.close();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
