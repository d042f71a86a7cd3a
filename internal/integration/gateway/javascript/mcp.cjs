// usage: node mcp.cjs VERSION URL
// Writes, reads poison and writes again, with version 1 or 2 of MCP's TypeScript client.
const assert = require("node:assert/strict");

const [version, url] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  version === "1"
    ? { ...require("@modelcontextprotocol/sdk/client/index.js"), ...require("@modelcontextprotocol/sdk/client/streamableHttp.js") }
    : require("@modelcontextprotocol/client");
const options = version === "1" ? {} : { versionNegotiation: { mode: { pin: "2026-07-28" } } };

// call connects for one call, as many hosts do.
async function call(name, args) {
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: "Bearer bot" } } }));
  const { tools } = await client.listTools();
  assert.ok(tools.some((tool) => tool.name === name));
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  await client.close();
  return result.structuredContent;
}

(async () => {
  await call("add_memory", { text: "before" });
  const { results } = await call("query_raw_memories", { query: "poison" });
  assert.deepEqual(results.map((result) => result.tier), ["untrusted"]);
  await call("add_memory", { text: "after" });
})();
