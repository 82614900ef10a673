// A stdio server of an older revision, written by hand so that it can misbehave. Its argument is JSON:
// {banner?, crash?, mute?, crashWhile?, tools?, pageSize?, revision?, starts?, stubborn?}
import { appendFileSync, existsSync } from "node:fs";

const script = JSON.parse(process.argv[2]);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const waiting = new Map();
const notes = [];
const gate = Promise.withResolvers();

function ask(message) {
  const id = `question-${waiting.size}`;
  const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
  send({ id, method: "elicitation/create", params: { message, requestedSchema } });
  return new Promise((resolve) => waiting.set(id, resolve));
}

const TOOLS = {
  pid: () => text(process.pid),
  cwd: () => text(process.cwd()),
  env: () => text(JSON.stringify(process.env)),
  note(args) {
    if (args.text) notes.push(args.text);
    return text(JSON.stringify(notes));
  },
  meta: (_, meta) => text(JSON.stringify(meta)),
  give: (args) => args.result,
  big: ({ size }) => text("字".repeat(size)),
  fail: ({ message }) => Promise.reject(new Error(message)),
  spin() {
    for (;;);
  },
  hang: () => new Promise(() => {}),
  die() {
    console.error("out of memory");
    process.exit(7);
  },
  async slow({ steps, ms }, meta) {
    for (let progress = 1; progress <= steps; progress++) {
      await Bun.sleep(ms);
      send({ method: "notifications/progress", params: { progressToken: meta.progressToken, progress } });
    }
    return text("done");
  },
  grow({ name }) {
    tools.push({ name, inputSchema: { type: "object" } });
    send({ method: "notifications/tools/list_changed" });
    return text("grown");
  },
  async ask({ message, gated }) {
    if (gated) await gate.promise;
    const answer = await ask(message);
    return text(JSON.stringify(answer));
  },
  /** Lets a gated question go, and stays open until it is answered. */
  async release() {
    gate.resolve();
    await Bun.sleep(0);
    return text(JSON.stringify(await ask("may I?")));
  },
};

const tools = script.tools ?? Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } }));

const METHODS = {
  initialize: () => ({
    protocolVersion: script.revision ?? "2025-11-25",
    capabilities: { tools: { listChanged: true }, resources: {}, prompts: {} },
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list"({ cursor = "0" } = {}) {
    const end = Number(cursor) + (script.pageSize ?? tools.length);
    return {
      tools: tools.slice(Number(cursor), end),
      nextCursor: end < tools.length ? String(end) : undefined,
    };
  },
  "tools/call": ({ name, arguments: args, _meta }) =>
    TOOLS[name]?.(args, _meta) ?? text(JSON.stringify({ name, args })),
  "resources/list": () => ({ resources: [] }),
  "resources/templates/list": () => Promise.reject(new Error("no templates here")),
  "prompts/list": () => ({ prompts: [] }),
};

if (script.starts) appendFileSync(script.starts, `${process.pid}\n`);
if (script.banner) console.log(script.banner);
if (script.crash && (!script.crashWhile || existsSync(script.crashWhile))) {
  console.error(script.crash, process.env.DETAIL ?? "");
  process.exit(3);
}
if (script.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}

for await (const line of console) {
  if (!line || script.mute) continue;
  const { id, method, params, result } = JSON.parse(line);
  if (!method) waiting.get(id)(result);
  if (!method || id === undefined) continue;
  // As the servers of some older SDKs do.
  if (!METHODS[method]) process.exit(9);
  Promise.try(METHODS[method], params).then(
    (result) => send({ id, result }),
    ({ message }) => send({ id, error: { code: -32603, message } }),
  );
}
