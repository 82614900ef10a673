// Each front end beside the WebSocket: the same streamed turns, and the server's CPU time for each.
import { createParser } from "eventsource-parser";
import { scratch, spawnAb } from "../../test/support/ab.ts";
import { benchBundle } from "./bundles.ts";
import { runLoad, socketTalker, type Talker } from "./load.ts";
import type { Row } from "./measure.ts";
import { cpuMs } from "./measure.ts";
import { type Mock, spawnMock } from "./mock.ts";
import { type BenchServer, startServer } from "./server.ts";

const SESSIONS = 50;
const TURNS = 4;
const WARM_UP_ROUNDS = 3;
const ROUNDS = 8;

/** Gives each message of the response, streamed or not, to `receive`. */
async function post<Message>(
  { url, token }: BenchServer,
  path: string,
  body: object,
  receive: (message: Message) => void,
  headers: Record<string, string> = {},
): Promise<void> {
  const response = await fetch(url + path, {
    method: "POST",
    body: JSON.stringify(body),
    headers: {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...headers,
    },
  });
  const text = await response.text();
  if (!response.headers.get("content-type")?.includes("event-stream")) throw new Error(`${path}: ${text}`);
  createParser({ onEvent: ({ data }) => data === "[DONE]" || receive(JSON.parse(data)) }).feed(text);
}

const rpc = (method: string, params: object, id = 1): object => ({ jsonrpc: "2.0", id, method, params });

export async function openAiTalker(
  server: BenchServer,
  messages: { role: string; content: string }[] = [],
): Promise<Talker> {
  type Chunk = { choices: { delta: { content?: string } }[] };
  return {
    async say(content) {
      const answer = { role: "assistant", content: "" };
      messages.push({ role: "user", content });
      await post<Chunk>(
        server,
        "/v1/chat/completions",
        { model: "bench", messages, stream: true },
        (chunk) => {
          answer.content += chunk.choices[0]?.delta.content ?? "";
        },
      );
      messages.push(answer);
      return answer.content;
    },
    close() {},
  };
}

export async function mcpTalker(server: BenchServer, version: string, sessionId?: string): Promise<Talker> {
  type Output = { answer: string; sessionId?: string };
  const headers = { "mcp-protocol-version": version, "mcp-method": "tools/call", "mcp-name": "chat" };
  const envelope = version.startsWith("2026") && {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const _meta = { progressToken: 1, ...envelope };
  let last: Output = { answer: "", sessionId };
  return {
    async say(message) {
      const call = rpc("tools/call", {
        name: "chat",
        arguments: { message, sessionId: last.sessionId },
        _meta,
      });
      const receive = ({ result }: { result?: { structuredContent?: Output } }): void => {
        last = result?.structuredContent ?? { answer: "" };
      };
      await post(server, "/mcp", call, receive, headers);
      return last.answer;
    },
    close() {},
  };
}

export async function a2aTalker(server: BenchServer, sessionId?: string): Promise<Talker> {
  type Artifact = { parts: { text: string }[] };
  type Result = {
    task?: { contextId: string; artifacts?: Artifact[] };
    artifactUpdate?: { artifact: Artifact };
  };
  let contextId = sessionId;
  return {
    async say(text) {
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], contextId };
      let answer = "";
      const receive = ({ result: { task, artifactUpdate } }: { result: Result }): void => {
        contextId ??= task?.contextId;
        answer += (artifactUpdate?.artifact ?? task?.artifacts?.[0])?.parts[0]?.text ?? "";
      };
      await post(server, "/a2a", rpc("SendStreamingMessage", { message }), receive, { "a2a-version": "1.0" });
      return answer;
    },
    close() {},
  };
}

export async function agUiTalker(
  server: BenchServer,
  history: { role: string; content: string }[] = [],
): Promise<Talker> {
  const threadId = crypto.randomUUID();
  const messages = history.map((message) => ({ id: crypto.randomUUID(), ...message }));
  return {
    async say(content) {
      const answer = { id: crypto.randomUUID(), role: "assistant", content: "" };
      messages.push({ id: crypto.randomUUID(), role: "user", content });
      const input = { threadId, runId: crypto.randomUUID(), messages };
      await post<{ type: string; delta?: string }>(server, "/ag-ui", input, ({ type, delta }) => {
        if (type === "TEXT_MESSAGE_CONTENT") answer.content += delta;
      });
      messages.push(answer);
      return answer.content;
    },
    close() {},
  };
}

interface Target extends AsyncDisposable {
  pid: number;
  open(): Promise<Talker>;
}

interface Editor extends Target {
  load(sessionId: string): Promise<unknown>;
}

export async function startEditorAgent(mock: Mock, bundle: string): Promise<Editor> {
  const { client, ndJsonStream, PROTOCOL_VERSION } = await import("@agentclientprotocol/sdk");
  const cwd = scratch();
  const child = spawnAb(["agent", "--acp", "--bundle", bundle], { env: mock.env, cwd, stdin: "pipe" });
  const input = new WritableStream({ write: (line) => void child.stdin.write(line) });
  const { agent } = client().connect(ndJsonStream(input, child.stdout));
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
  return {
    pid: child.pid,
    load: (sessionId) => agent.request("session/load", { sessionId, cwd, mcpServers: [] }),
    async open() {
      const session = await agent.buildSession(cwd).start();
      return {
        say: async (prompt) => (await Promise.all([session.prompt(prompt), session.readText()]))[1],
        close: () => session.dispose(),
      };
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
    },
  };
}

const served =
  (talker: (server: BenchServer) => Promise<Talker>) =>
  async (mock: Mock, bundle: string): Promise<Target> => {
    const server = await startServer(mock, bundle);
    return { ...server, open: () => talker(server) };
  };

const TARGETS: Record<string, (mock: Mock, bundle: string) => Promise<Target>> = {
  WebSocket: served(socketTalker),
  OpenAI: served(openAiTalker),
  "MCP 2025-11-25": served((server) => mcpTalker(server, "2025-11-25")),
  "MCP 2026-07-28": served((server) => mcpTalker(server, "2026-07-28")),
  A2A: served(a2aTalker),
  "AG-UI": served(agUiTalker),
  ACP: startEditorAgent,
};

export default async function* frontEnds(): AsyncGenerator<Row> {
  using mock = await spawnMock();
  const bundle = benchBundle();
  await using stack = new AsyncDisposableStack();
  const targets: Target[] = [];
  for (const start of Object.values(TARGETS)) targets.push(stack.use(await start(mock, bundle)));

  /** They take turns, so that a busy moment on the machine falls on all of them. */
  async function cpuAfter(rounds: number): Promise<number[]> {
    for (let round = 0; round < rounds; round++) {
      for (const { open } of targets) await runLoad(open, SESSIONS, TURNS);
    }
    return targets.map(({ pid }) => cpuMs(pid));
  }
  const before = await cpuAfter(WARM_UP_ROUNDS);
  const after = await cpuAfter(ROUNDS);
  const costs = after.map((total, index) => (total - (before[index] ?? 0)) / (ROUNDS * SESSIONS * TURNS));
  for (const [index, name] of Object.keys(TARGETS).entries()) {
    const goal = index > 0 ? 2 * (costs[0] ?? 0) : undefined;
    yield { name: `${name}, CPU per turn`, value: costs[index] ?? 0, unit: "ms", goal };
  }
}
