// Starts each product's server in the same way, and talks to it in its own protocol.
import { AB, scratch, spawnAb } from "../../../test/support/ab.ts";
import { freePort } from "../../../test/support/processes.ts";
import { runLoad, socketTalker, type Talker } from "../load.ts";
import { memory } from "../measure.ts";
import { ANSWER } from "../mock.ts";
import type { Peers } from "./install.ts";

const SETTLE_MS = 500;
const READY_DEADLINE_MS = 60_000;

export interface Server {
  command(port: number): string[];
  /** Given the server's address and standard output, gives the way to open a session. */
  connect(url: string, stdout: ReadableStream<Uint8Array>): Promise<() => Promise<Talker>>;
}

export type Served = Record<"ready" | "idle" | "turnsPerSecond" | "firstTokenP99" | "after", number>;

async function codexTalker(url: string): Promise<Talker> {
  const socket = new WebSocket(url.replace("http", "ws"));
  let pending = Promise.withResolvers<string>();
  let listener: ((text: string) => void) | undefined;
  let answer = "";
  let count = 0;
  const send = (method: string, params: object): void =>
    socket.send(JSON.stringify({ id: ++count, method, params }));
  socket.onopen = () => send("initialize", { clientInfo: { name: "bench", version: "1" } });
  socket.onclose = ({ code }) => pending.reject(new Error(`Codex closed the socket with ${code}`));
  socket.onmessage = ({ data }) => {
    const { id, method, params, result, error } = JSON.parse(data);
    if (error || method === "error") pending.reject(new Error(data));
    else if (id === 1) {
      socket.send(JSON.stringify({ method: "initialized" }));
      send("thread/start", {});
    } else if (id === 2) pending.resolve(result.thread.id);
    else if (method === "turn/completed") pending.resolve(answer);
    else if (method === "item/agentMessage/delta") {
      answer += params.delta;
      listener?.(params.delta);
    }
  };
  const threadId = await pending.promise;
  return {
    say(text, onText) {
      pending = Promise.withResolvers();
      listener = onText;
      answer = "";
      send("turn/start", { threadId, input: [{ type: "text", text }] });
      return pending.promise;
    },
    close: () => socket.close(),
  };
}

async function httpTalker(url: string): Promise<Talker> {
  const thread = `${url}/${crypto.randomUUID()}`;
  return {
    async say(body, onText) {
      const response = await fetch(thread, { method: "POST", body });
      let answer = "";
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        answer += text;
        onText?.(text);
      }
      return answer;
    },
    close() {},
  };
}

export const servers = (peers: Peers, bundle: string): Record<string, Server> => ({
  ab: {
    command: (port) => [AB, "serve", "--bundle", bundle, "--port", `${port}`, "--json"],
    async connect(_, stdout) {
      const { value } = await stdout.getReader().read();
      const address = JSON.parse(new TextDecoder().decode(value));
      return () => socketTalker(address);
    },
  },
  Codex: {
    command: (port) => [...peers.codex, "app-server", "--listen", `ws://127.0.0.1:${port}`],
    connect: async (url) => () => codexTalker(url),
  },
  "Deep Agents": {
    command: (port) => [...peers.deepagents, `${port}`],
    connect: async (url) => () => httpTalker(url),
  },
});

/** Both the pieces that were streamed and the final answer must be the model's text. */
const checked = ({ say, close }: Talker): Talker => ({
  close,
  async say(prompt, onText) {
    let streamed = "";
    const answer = await say(prompt, (text) => {
      streamed += text;
      onText?.(text);
    });
    if (answer !== ANSWER || streamed !== ANSWER) throw new Error(`The answer is not whole: ${streamed}`);
    return answer;
  },
});

const isReady = (url: string): Promise<boolean> =>
  fetch(`${url}/readyz`).then(
    ({ ok }) => ok,
    () => false,
  );

/** One life of a server: it starts, idles, takes four turns in each session, and is killed. */
export async function serve(server: Server, env: object, cwd: string, sessions: number): Promise<Served> {
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  const [binary, ...args] = server.command(port);
  const log = Bun.file(`${scratch()}/stderr`);
  const started = performance.now();
  const child = spawnAb(args, { binary, env, cwd, stderr: log });
  try {
    while (!(await isReady(url))) {
      const isLost = child.exitCode !== null || performance.now() - started > READY_DEADLINE_MS;
      if (isLost) throw new Error(`${binary} did not start:\n${await log.text()}`);
      await Bun.sleep(1);
    }
    const ready = performance.now() - started;
    const open = await server.connect(url, child.stdout);
    await Bun.sleep(SETTLE_MS);
    const idle = memory(child.pid);
    const load = await runLoad(async () => checked(await open()), sessions, 4);
    return { ready, idle, ...load, after: memory(child.pid) };
  } finally {
    child.kill("SIGKILL");
    await child.exited;
  }
}
