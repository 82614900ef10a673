// A pool and a bundle's MCP tools, put together as the runtime does, and the servers to run them against.

import { afterEach } from "bun:test";
import { join } from "node:path";
import { createMcpPool } from "../../src/mcp/pool.ts";
import { openStore } from "../../src/store/open.ts";
import { spawnChild, stopGroup } from "../../src/system/children.ts";
import { createMcpTools } from "../../src/tools/mcp/tools.ts";
import { textOf } from "../../src/wire/content.ts";
import { cleanEnv, scratch, until } from "../support/ab.ts";
import { freePort } from "../support/processes.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";

export const EVERYTHING = join(PROGRAMS_BIN, "mcp-server-everything");
export const FILESYSTEM = join(PROGRAMS_BIN, "mcp-server-filesystem");
export const SCRIPTED = join(import.meta.dir, "scripted-server.ts");

const closers = [];

export function closeAfterEach() {
  afterEach(async () => {
    for (const close of closers.splice(0).reverse()) await close();
  });
}

export function closeLater(close) {
  closers.push(close);
}

export const stdio = (name, command, args = [], rest = {}) => ({
  name,
  optional: false,
  transport: "stdio",
  command,
  args,
  env: {},
  ...rest,
});

/** See scripted-server.ts for what `script` can say. */
export const scripted = (name, script = {}, rest = {}) =>
  stdio(name, process.execPath, [SCRIPTED, JSON.stringify(script)], rest);

export const remote = (name, url, rest = {}) => ({
  name,
  optional: false,
  transport: "streamable-http",
  url: String(url),
  headers: {},
  ...rest,
});

export const workspaceAt = (root) => ({
  root,
  enter: () => root,
  takeNotice: () => undefined,
  async reserve() {},
});

export function setUp(
  mcpServers,
  { env, root = scratch(), key = "test-agent", home = scratch(), ...options } = {},
) {
  let store = null;
  const logs = [];
  const events = [];
  const pool = createMcpPool({
    env: cleanEnv(env),
    allowEnv: [],
    home,
    async credentials() {
      store ??= openStore({ home });
      return (await store).credentials;
    },
    log: (level, message) => logs.push(`${level}: ${message}`),
    observe: (_, event) => events.push(event),
    ...options,
  });
  closeLater(() => pool.close().then(async () => (await store)?.close()));
  const bundle = { root, key, mcpServers };
  const scope = { user: "operator", workspace: workspaceAt(scratch()) };
  const servers = createMcpTools(pool, bundle);
  const mcp = {
    ...servers,
    load: (given = scope) => servers.load(given),
    use: (server, given, work) => servers.use(server, given ?? scope, work),
  };

  async function run(name, args = {}, overrides = {}) {
    const context = {
      ...scope,
      sessionId: "s1",
      callId: "c1",
      signal: new AbortController().signal,
      progress() {},
      ask: async () => undefined,
      ...overrides,
    };
    const { tools, failures } = await mcp.load(context);
    const tool = tools.find((candidate) => candidate.name === name);
    if (!tool) throw new Error(failures[0]?.message ?? `no ${name} among ${tools.map((t) => t.name)}`);
    return tool.run(args, context);
  }

  const call = async (...args) => textOf((await run(...args)).content);
  const sent = (method) =>
    events.filter((event) => event.direction === "sent" && event.message.method === method);
  return { pool, bundle, scope, mcp, logs, events, run, call, sent };
}

/** Answers the questions in turn, and keeps them in `asked`. */
export function answering(...answers) {
  const asked = [];
  async function ask({ question }) {
    asked.push(question);
    return answers.shift();
  }
  return { asked, ask };
}

/** The real server-everything on a port. `transport` is `sse` or `streamable-http`. */
export async function startEverything(transport, port = freePort()) {
  const [argument, path] = transport === "sse" ? ["sse", "/sse"] : ["streamableHttp", "/mcp"];
  const child = spawnChild([EVERYTHING, argument], {
    env: cleanEnv({ PORT: String(port) }),
    stdout: "ignore",
    stderr: "pipe",
  });
  const stop = () => stopGroup(child.pid, child.exited);
  closeLater(stop);
  let output = "";
  (async () => {
    for await (const chunk of child.stderr) output += Buffer.from(chunk);
  })();
  await until(() => output.includes(`port ${port}`));
  return { url: `http://127.0.0.1:${port}${path}`, port, stop };
}

export function listen(fetch) {
  const server = Bun.serve({ port: 0, hostname: "127.0.0.1", idleTimeout: 0, fetch });
  closeLater(() => void server.stop(true));
  return server;
}

/** A streamable HTTP server with sessions and one tool, `count`. `restart()` makes it forget its sessions. */
export function countingServer() {
  const state = { session: crypto.randomUUID(), count: 0 };
  const results = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "counter", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: "count", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: String(++state.count) }] }),
  };
  async function handle(request) {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method } = await request.json();
    const session = request.headers.get("mcp-session-id");
    if (method !== "initialize" && session !== state.session)
      return new Response(null, { status: session ? 404 : 400 });
    if (id === undefined) return new Response(null, { status: 202 });
    return Response.json(
      { jsonrpc: "2.0", id, result: results[method]() },
      { headers: { "mcp-session-id": state.session } },
    );
  }
  return { state, handle, restart: () => Object.assign(state, { session: crypto.randomUUID() }) };
}

/** Why the first server of a `setUp` did not start. */
export const startFailure = async ({ mcp }) => (await mcp.load()).failures[0]?.message;
