// Every built-in tool as a whole turn, and the socket's other requests. One server has all the inputs at once.
import { openStore } from "../../../src/store/open.ts";
import { OPERATOR } from "../../../src/store/types.ts";
import { scratch } from "../../../test/support/ab.ts";
import { connect } from "../../../test/support/socket.ts";
import { timed } from "../measure.ts";
import { ANSWER } from "../mock.ts";
import { type BenchServer, startServer } from "../server.ts";
import type { Case, Inputs, Quantity } from "./inputs.ts";

interface Site {
  server: BenchServer;
  /** The address of a web page. */
  page: string;
}

async function startSite({ mock, size, stack, skilled, stored, workspace }: Inputs): Promise<Site> {
  const html = `<body>${"<p>One of the <b>lines</b> here.</p>\n".repeat(size.lines)}</body>`;
  const answer = (): Response => new Response(html, { headers: { "content-type": "text/html" } });
  const { url } = stack.use(Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer }));
  const args = ["--project", workspace(), "--allow", "fetch", "--allow-fetch", url.host];
  return {
    server: stack.use(await startServer(mock, skilled(), (await stored()).HOME, args)),
    page: url.href,
  };
}

const sites = new Map<Inputs, Promise<Site>>();
const siteOf = (inputs: Inputs): Promise<Site> => sites.getOrInsertComputed(inputs, startSite);

/** Opens a session, and gives a function that times a turn. `expect` is text from the tool's result. */
async function turns(server: BenchServer): Promise<(prompt: string, expect?: string) => Promise<number>> {
  const client = await connect(server);
  const sessionId = await client.create();
  client.socket.addEventListener("message", ({ data }: MessageEvent) => {
    const frame = JSON.parse(data);
    if (frame.type === "question") client.answer(frame, "Tea").catch(() => {});
  });
  return async (prompt, expect) => {
    client.frames.length = 0;
    const started = performance.now();
    const { payload } = await client.say(sessionId, prompt);
    const ms = performance.now() - started;
    const result = JSON.stringify(client.all("tool.call.completed").at(-1)?.payload.result ?? "");
    if (payload.content !== ANSWER || !result.includes(expect ?? ""))
      throw new Error(`${prompt.slice(0, 200)} gave ${result.slice(0, 500)} and ${JSON.stringify(payload)}`);
    return ms;
  };
}

const call = (tool: string, args: object): string => `call ${JSON.stringify({ tool, args })}`;

function tool(
  name: string,
  by: Quantity | undefined,
  expect: string,
  args: (context: Inputs & Site, round: number) => object | Promise<object>,
  { isFirst = false } = {},
): Case {
  return {
    name: `${isFirst ? "First turn" : "Turn"} with \`${name}\``,
    by,
    async prepare(inputs) {
      const site = await siteOf(inputs);
      const shared = await turns(site.server);
      return async (round) => {
        const say = isFirst ? await turns(site.server) : shared;
        return say(call(name, await args({ ...inputs, ...site }, round)), expect);
      };
    },
  };
}

function request(type: string, by: Quantity, reply: string, fields: object = {}): Case {
  return {
    name: `\`${type}\``,
    by,
    async prepare(inputs) {
      const client = await connect((await siteOf(inputs)).server);
      const sessionId = by === "messages" ? (await inputs.stored()).session : undefined;
      return () =>
        timed(async () => {
          const frame = await client.request(type, { sessionId, ...fields });
          if (frame.type !== reply) throw new Error(`${type} gave ${JSON.stringify(frame)}`);
        });
    },
  };
}

async function addMemory({ stored }: Inputs): Promise<string> {
  const store = await openStore({ home: `${(await stored()).HOME}/.ab` });
  const { id } = await store.memories.add(
    { bundle: "bench", user: OPERATOR },
    { scope: "user", content: "Tea" },
  );
  await store.close();
  return id;
}

const catalogue = tool("search_catalogue", "skills", "skill-4242", () => ({ query: "jobs of skill-4242" }));

export const SOCKET: Case[] = [
  request("session-create", "sessions", "session.started"),
  request("session-list", "sessions", "session.list"),
  request("session-resume", "messages", "session.resumed"),
  request("session-history", "messages", "session.history", { limit: 50 }),
  request("session-search", "sessions", "session.matches", { query: "never said" }),
  request("memory-list", "memories", "memory.list"),
  {
    name: "Turn with no call",
    by: "skills",
    async prepare(inputs) {
      const say = await turns((await siteOf(inputs)).server);
      return () => say("Hello");
    },
  },
  tool("read", "lines", "Edit", ({ size }) => ({ path: "long.txt", offset: size.lines - 50 })),
  // In one session these would add up to a compaction.
  tool(
    "write",
    "KB",
    "new.txt",
    ({ size }, round) => ({ path: `${round}/new.txt`, content: "123456789\n".repeat(size.KB * 100) }),
    { isFirst: true },
  ),
  tool("edit", "lines", "long.txt", (_, round) => ({
    path: "long.txt",
    old: `Edit ${round}`,
    new: `Edit ${round + 1}`,
  })),
  tool("glob", "files", "needle.js", () => ({ pattern: "**/needle.*" })),
  tool("grep", "files", "needle.js:26", () => ({ pattern: "needle\\(" })),
  tool("bash", "files", "hello", () => ({ command: "echo hello" })),
  tool("bash", "files", "hello", () => ({ command: "echo hello" }), { isFirst: true }),
  tool("fetch", "lines", "lines", ({ page }) => ({ url: page })),
  tool("skill", "skills", "Steps", () => ({ name: "skill-9" })),
  // The tool is offered only when there are too many skills to list.
  {
    ...catalogue,
    prepare: async (inputs) => (inputs.size.skills > 4242 ? catalogue.prepare(inputs) : undefined),
  },
  {
    name: "Turn with `search_knowledge`",
    by: "documents",
    async prepare({ mock, learned, stack }) {
      const server = stack.use(await startServer(mock, learned(), scratch()));
      const search = async (round: number): Promise<number> => {
        const query = `w5 w30 w${200 + round} w${1000 + round} w${9000 + round}`;
        return (await turns(server))(call("search_knowledge", { query }), "knowledge/");
      };
      // The first search waits for the index.
      await search(0);
      return search;
    },
  },
  tool("remember", "memories", "mem_", (_, round) => ({ content: `Likes tea number ${round}` })),
  tool("recall", "memories", "p43", () => ({ query: "Which tool does project p43 use for invoices?" })),
  tool("forget", "memories", "", async (inputs) => ({ id: await addMemory(inputs) })),
  tool("ask", undefined, "Tea", () => ({ question: "Tea or coffee?" })),
  tool("task", "skills", ANSWER, () => ({ agent: "helper", prompt: "Hello" })),
  { ...tool("echo", undefined, "echo", () => ({})), name: "Turn with a bundle's tool" },
  {
    name: "Turn with an MCP tool",
    by: "MCP servers",
    async prepare({ mock, connected, stack }) {
      const say = await turns(
        stack.use(await startServer(mock, connected(), scratch(), ["--allow", "mcp__*"])),
      );
      return () => say(call("mcp__server-0__pid", {}));
    },
  },
];
