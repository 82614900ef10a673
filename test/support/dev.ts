// A running `ab dev` on a scratch bundle, and a client of its protocol.
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createParser } from "eventsource-parser";
import { makeBundle, scratch, startAb, until, writeFiles } from "./ab.ts";
import { hostEnv } from "./hosts.ts";
import { MODELS, startMockModel } from "./mocks/mock-model.ts";
import { PROGRAMS_BIN } from "./programs.ts";
import { connect } from "./socket.ts";

/** Entries for mcp.json. `app` has one tool, `get-time`, with an MCP App. */
export const SERVERS = {
  everything: { command: join(PROGRAMS_BIN, "mcp-server-everything") },
  app: { command: join(PROGRAMS_BIN, "mcp-server-basic-react"), args: ["--stdio"] },
};

/** The source of a bundle tool that takes any object. `body` sees `input` and `ctx`. */
export const toolSource = (body) =>
  `export default { description: "A test tool", input: { type: "object" }, async run(input, ctx) { ${body} } };`;

/** `ab` first asks Claude Code for its settings. */
const NO_SETTINGS = `[ "$1" = --print ] && exec echo '{"type":"control_response","response":{"response":{"sources":[]}}}'`;

/** A PATH on which `claude` is this shell script: for tests of the terminal, not of the host. */
export const pathWithClaude = (script) =>
  [scratch({ claude: `#!/bin/bash\n${NO_SETTINGS}\n${script}\n` }), "/usr/bin", "/bin"].join(delimiter);

/** Collects a stream's messages as they come: `{event, id, data}` for SSE, and each line's value for NDJSON. */
function collect(response, abort) {
  const [messages, comments] = [[], []];
  let rest = "";
  const parser = createParser({
    onEvent: ({ event, id, data }) => messages.push({ event, id, data: JSON.parse(data) }),
    onComment: (comment) => comments.push(comment),
  });
  const feedLines = (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    for (const line of lines) messages.push(JSON.parse(line));
  };
  const isSse = response.headers.get("content-type") === "text/event-stream";
  const stream = { response, messages, comments, isOpen: true, [Symbol.dispose]: () => abort.abort() };
  /** Resolves with the messages once the stream has ended; `error` says if it broke instead. */
  stream.ended = (async () => {
    try {
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        isSse ? parser.feed(text) : feedLines(text);
      }
    } catch (error) {
      stream.error = error;
    }
    stream.isOpen = false;
    return messages;
  })();
  stream.next = (match) => until(() => messages.find(match));
  return stream;
}

/** Requests give `{status, body, code, headers}`, where `code` is that of a refusal. */
function devClient({ url, token }) {
  const auth = { "x-agent-bundle-session": token };
  async function request(method, path, body, headers = auth) {
    const response = await fetch(url + path, {
      method,
      headers: { ...(body !== undefined && { "content-type": "application/json" }), ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
      redirect: "manual",
    });
    const text = await response.text();
    const parsed = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
    return {
      status: response.status,
      body: parsed,
      code: parsed.diagnostic?.code,
      headers: response.headers,
    };
  }
  const client = {
    auth,
    request,
    get: (path) => request("GET", path),
    post: (path, body = {}) => request("POST", path, body),
    delete: (path) => request("DELETE", path),
    /** `using` closes it. */
    async stream(path, headers) {
      const abort = new AbortController();
      return collect(
        await fetch(url + path, { headers: { ...auth, ...headers }, signal: abort.signal }),
        abort,
      );
    },
    chat: () => connect({ url }, { path: "/api/chat", headers: auth }),
    status: async () => (await client.get("/api/project/status")).body.status,
    epochId: async () => (await client.status()).artifact.activeEpoch?.id,
    async invoke(routeId, input, more) {
      const { body } = await client.post("/api/routes/invocations", { routeId, input, ...more });
      if (!body.invocation) throw new Error(JSON.stringify(body));
      return body.invocation;
    },
    /** The entries that have all of these correlation values. */
    async trace(correlation = {}) {
      const { entries } = (await client.get("/api/trace")).body;
      const wanted = Object.entries(correlation);
      return entries.filter((entry) => wanted.every(([key, value]) => entry.correlation[key] === value));
    },
    logs: async () => (await client.get("/api/logs/replay")).body.replay.records,
  };
  return client;
}

/**
 * Starts `ab dev` on a new bundle of `files`, or on `bundle`. With `replies`, the agent's model is a mock, and with
 * `hosts` the real hosts are on PATH and use it too. `await using` stops everything.
 */
export async function startDev(files, { bundle = makeBundle(files), replies, hosts, args = [], env } = {}) {
  const model = replies && startMockModel(replies);
  const modelArgs = model && !hosts ? ["--model", MODELS.anthropic] : [];
  const server = await startAb(["dev", "--bundle", bundle, "--trust", ...modelArgs, ...args], {
    env: { ...(hosts ? hostEnv(model, bundle) : model?.env), ...env },
  });
  const client = devClient(server);
  return {
    ...server,
    ...client,
    bundle,
    model,
    /** For a browser: it trades the token for a cookie, and goes on to `path`. */
    pageUrl: (path = "/") => `${server.url}${path}${path.includes("?") ? "&" : "?"}token=${server.token}`,
    endpoint: (name) => JSON.parse(readFileSync(join(bundle, ".agent-bundle", name), "utf8")),
    /** Saves files, and gives the id of the epoch that comes of it. */
    async save(changes) {
      const before = await client.epochId();
      writeFiles(bundle, changes);
      return until(async () => {
        const id = await client.epochId();
        return id !== before && id;
      });
    },
    async [Symbol.asyncDispose]() {
      await server.stop();
      await model?.stop();
    },
  };
}

/** A valid receipt, as a hook wrapper would post it. */
export const receipt = (more) => ({
  version: 1,
  execution: { event: "tool/before", executionId: "exe_1", host: "claude", nativeEvent: "PreToolUse" },
  events: [
    { kind: "handler.start", phase: "handler", sequence: 0, at: 100 },
    { kind: "handler.outcome", phase: "handler", sequence: 1, at: 112, outcome: "continue", durationMs: 12 },
  ],
  identity: { sessionId: "native-1", conversationId: "native-1", requestId: "toolu_1" },
  lineage: { state: "unavailable", reason: "not-provided" },
  startedAt: "2027-01-02T03:04:05.000Z",
  ...more,
});

export function postReceipt(dev, body, headers) {
  const authorization = `Bearer ${dev.endpoint("hook-receipts.json").token}`;
  return dev.request("POST", "/api/trace/receipts", body, { authorization, ...headers });
}

/** What a host session's stream has shown so far. */
export const screenOf = ({ messages }) =>
  Buffer.concat(
    messages.flatMap(({ event, data }) => (event === "output" ? Buffer.from(data.data, "base64") : [])),
  ).toString();

/** A reply as `[status, code]`. */
export const refusal = async (reply) => [(await reply).status, (await reply).code];
