// The client that the conformance suite runs: ab's own pool, tools and login, with a user who always agrees.
import { logIn } from "../../src/mcp/logins/authorize.ts";
import { createMcpPool } from "../../src/mcp/pool.ts";
import { openThrowawayStore } from "../../src/store/open.ts";
import { createMcpTools } from "../../src/tools/mcp/tools.ts";

const LOGINS = 3;
/** The suite starts all its clients at once, and serves them from one process. */
const START_TIMEOUT_MS = 120_000;

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const server = {
  name: "s",
  optional: false,
  transport: "streamable-http",
  url: process.argv[2],
  headers: {},
};
const bundle = { root: process.cwd(), key: `${process.pid}`, mcpServers: [server] };
const store = await openThrowawayStore();
const credentials = async () => store.credentials;
const options = { env: {}, allowEnv: [], home: process.env.HOME, credentials, log: console.error };

const context = {
  user: "operator",
  workspace: { root: process.cwd(), enter: () => process.cwd() },
  sessionId: "s1",
  ask: async ({ questionType, question }) =>
    questionType === "confirm" || (/\(yes or no\)/.test(question) ? "yes" : ""),
};

const ARGUMENTS = {
  add_numbers: () => ({ a: 2, b: 3 }),
  json_schema_echo: async (mcp) => {
    const [tool] = await mcp.use("s", context, (connection) => connection.list("tools"));
    return { schema: tool.inputSchema };
  },
};

async function useEverything() {
  const pool = createMcpPool({ ...options, startTimeoutMs: START_TIMEOUT_MS });
  const mcp = createMcpTools(pool, bundle);
  try {
    const { tools, failures } = await mcp.load(context);
    if (failures.length > 0) throw new Error(failures[0].message);
    for (const tool of tools) {
      const { name } = tool.origin;
      const args =
        given.toolCalls?.find((call) => call.name === name)?.arguments ?? (await ARGUMENTS[name]?.(mcp));
      const { content } = await tool.run(args ?? {}, context);
      const first = /^- ([^\s(]+?)(\(|: |$)/.exec(content[0]?.text)?.[1];
      if (name === "resources/read") await tool.run({ uri: first }, context);
      if (name === "prompts/get") await tool.run({ name: first }, context);
    }
  } finally {
    await pool.close();
  }
}

for (let logins = 0; ; logins++) {
  try {
    await useEverything();
    process.exit(0);
  } catch (error) {
    if (logins === LOGINS || !`${error.message}${error.hint}`.includes("ab mcp login")) throw error;
  }
  await logIn(server, { ...options, ...bundle }, context, {
    clientId:
      scenario === "auth/basic-cimd"
        ? "https://conformance-test.local/client-metadata.json"
        : given.client_id,
    clientSecret: given.client_secret,
    visit: async (url) => void (await fetch(url, { keepalive: false })),
  });
}
