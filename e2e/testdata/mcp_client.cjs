// Searches, is refused, has a person approve, runs, and fetches the receipt.
const { execFileSync } = require("node:child_process");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

const cap = process.argv[2];
const call = { locator: "pypi:greeter", symbol: "greet", input: ["\u202eworld"] };
const seen = {};

async function connect(capabilities) {
  const client = new Client({ name: "test", version: "1" }, { capabilities });
  await client.connect(new StdioClientTransport({ command: cap, args: ["mcp-serve"], env: process.env }));
  return client;
}

async function step(client, name, tool, args) {
  const result = await client.callTool({ name: `capability_${tool}`, arguments: args });
  seen[name] = { isError: result.isError, ...result.structuredContent };
  return result.structuredContent;
}

async function main() {
  let client = await connect({});
  seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
  await step(client, "found", "search", { text: "slugify text" });
  const refused = await step(client, "refused", "execute", call);
  execFileSync(cap, ["approve", refused.receipt.id]);
  const ran = await step(client, "ran", "execute", call);
  await step(client, "fetched", "receipt", { id: ran.receipt.id });
  await client.close();

  client = await connect({ elicitation: { form: {} } });
  client.setRequestHandler(ElicitRequestSchema, (question) => {
    seen.question = question.params.message;
    return { action: "accept", content: { approve: true } };
  });
  await step(client, "asked", "execute", call);
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
