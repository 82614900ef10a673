// What users of one `ab serve` share through a bundle's tools, hooks and MCP servers: nothing, unless an entry says so.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { closeAfterEach, SCRIPTED, startEverything } from "../mcp/support.ts";
import { scratch, tokenFor, until } from "../support/ab.ts";
import { isRunning } from "../support/processes.ts";
import { connect, served } from "../support/socket.ts";

closeAfterEach();

const tool = (body, top = "") =>
  `${top}\nexport default { description: "d", input: { type: "object" }, risk: "low", async run(input, ctx) { ${body} } };`;
const scripted = (script = {}, rest = {}) => ({
  command: process.execPath,
  args: [SCRIPTED, JSON.stringify(script)],
  ...rest,
});

/** The prompt is the list of calls to make, and the last one's result is the answer. */
const obey = ({ last }) => (last.role === "tool" ? last.text : { calls: JSON.parse(last.text) });
const serve = (files, args = []) =>
  served(obey, {
    files: { "policies/approval.json": { policy: "trusted" }, ...files },
    args: ["--allow", "mcp__*", ...args],
  });

async function sessionOf(client) {
  const sessionId = await client.create();
  const calls = async (list) => (await client.say(sessionId, JSON.stringify(list))).payload.content;
  return {
    calls,
    call: (tool, args = {}) => calls([{ tool, args }]),
    close: () => client.request("session-close", { sessionId }),
    another: () => sessionOf(client),
  };
}

const usersOf = (s) =>
  Promise.all(
    ["ann", "bob"].map(async (user) =>
      sessionOf(await connect({ url: s.server.url, token: await tokenFor(user, s.env) })),
    ),
  );

async function complete({ server }, tool, args = {}, token = server.token) {
  const response = await fetch(`${server.url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({
      model: "test-agent",
      messages: [{ role: "user", content: JSON.stringify([{ tool, args }]) }],
    }),
  });
  return (await response.json()).choices[0].message.content;
}

const KEEPER = {
  "tools/keep.ts": tool(
    `if (input.secret) {
      kept = process.env.KEPT = input.secret;
      setInterval(() => (globalThis.ticked = input.secret), 1);
    }
    await Bun.sleep(10);
    return [kept, process.env.KEPT, globalThis.ticked].join();`,
    "let kept;",
  ),
  "hooks/tool/before.ts": `const seen = [];
    export default ({ toolInput }) => {
      if (toolInput.secret) seen.push(toolInput.secret);
      return { outcome: "continue", additionalContext: "hook saw " + seen.length };
    };`,
};

test.each([
  ["private workspaces", () => []],
  ["one project", () => ["--project", scratch()]],
])("tools and hooks keep each user's variables, environment and timers apart, in %s", async (_, args) => {
  await using s = await serve(KEEPER, args());
  const [ann, bob] = await usersOf(s);
  await ann.call("keep", { secret: "A" });
  expect(await bob.call("keep")).toMatch(/^,,\s*hook saw 0$/);
  expect(await ann.call("keep")).toMatch(/^A,A,A\s*hook saw 1$/);
});

test("a stray write of one user's tool stays in that user's workspace", async () => {
  await using s = await serve({
    "tools/early.ts": tool(`const stray = async () => {
        while (!(await Bun.file(input.gate).exists())) await Bun.sleep(2);
        await Bun.write("out.txt", "Ann's");
        await Bun.write(input.gate + ".done", "");
      };
      await Promise.all([Promise.reject(new Error("early")), stray()]);`),
    "tools/save.ts": tool(`await Bun.write("out.txt", "Bob's");
      await Bun.write(input.gate, "");
      while (!(await Bun.file(input.gate + ".done").exists())) await Bun.sleep(2);`),
  });
  const [ann, bob] = await usersOf(s);
  const gate = join(scratch(), "gate");
  expect(await ann.call("early", { gate })).toContain("early");
  await bob.call("save", { gate });
  expect(await bob.call("read", { path: "out.txt" })).toContain("Bob's");
  expect(await ann.call("read", { path: "out.txt" })).toContain("Ann's");
});

test("a stdio server's memory is one user's, unless it is shared, and all models are sent the same", async () => {
  const starts = join(scratch(), "starts");
  const mcpServers = { own: scripted({ starts }), all: scripted({}, { shared: true }) };
  await using s = await serve({ "mcp.json": { mcpServers } }, ["--project", scratch()]);
  const [ann, bob] = await usersOf(s);
  const started = () => readFileSync(starts, "utf8").trim().split("\n").length;
  await ann.call("mcp__all__note", { text: "for all" });
  expect(await bob.call("mcp__all__note")).toBe('["for all"]');
  expect(started()).toBe(1);

  await ann.call("mcp__own__note", { text: "Ann's" });
  await ann.call("mcp__own__grow", { name: "only-for-ann" });
  expect(await bob.call("mcp__own__note")).toBe("[]");
  expect(await (await ann.another()).call("mcp__own__note")).toBe(`["Ann's"]`);
  expect(await bob.call("mcp__own__cwd")).toBe(s.bundle);
  expect(started()).toBe(3);
  expect(new Set(s.model.requests.map(({ tools, system }) => JSON.stringify([tools, system]))).size).toBe(1);
});

test("a remote server's session is one user's, unless it is shared, and its root is their workspace", async () => {
  const { url } = await startEverything("streamable-http");
  await using s = await serve({
    "mcp.json": { mcpServers: { own: { url }, all: { url, shared: true } } },
    "tools/where.ts": tool("return ctx.workspace"),
  });
  const [ann, bob] = await usersOf(s);
  const sessionAt = async (user, server) =>
    /session ([\w-]{36})/.exec(await user.call(`mcp__${server}__toggle-simulated-logging`))[1];
  const first = await sessionAt(ann, "own");
  expect(await sessionAt(bob, "own")).not.toBe(first);
  expect(await sessionAt(ann, "own")).toBe(first);
  expect(await sessionAt(bob, "all")).toBe(await sessionAt(ann, "all"));
  for (const user of [ann, bob]) {
    expect(await user.call("mcp__own__get-roots-list")).toContain(`file://${await user.call("where")}`);
  }
});

const PIDS = { "tools/pid.ts": tool("return process.pid"), "mcp.json": { mcpServers: { s: scripted() } } };
const pidsOf = async ({ call }) => [await call("pid"), await call("mcp__s__pid")];

test("closing a session stops its processes, once no other session of the workspace has used them", async () => {
  await using s = await serve({ ...PIDS, "policies/sandbox.json": { scope: "assistant" } });
  const [ann, bob] = await usersOf(s);
  const second = await ann.another();
  const [hers, his] = [await pidsOf(ann), await pidsOf(bob)];
  expect(await pidsOf(second)).toEqual(hers);
  await ann.close();
  expect(hers.map(isRunning)).toEqual([true, true]);
  await second.close();
  expect([...hers, ...his].map(isRunning)).toEqual([false, false, true, true]);
});

test("on /v1, nameless callers share no process, and one whose workspace stays keeps theirs", async () => {
  await using s = await serve({ ...PIDS, "policies/sandbox.json": { scope: "assistant" } });
  const ann = await tokenFor("ann", s.env);
  for (const name of ["pid", "mcp__s__pid"]) {
    const pids = [await complete(s, name), await complete(s, name)];
    expect(pids[0]).toMatch(/^\d+$/);
    expect(pids[1]).not.toBe(pids[0]);
    await until(() => !pids.some(isRunning));
    expect(await complete(s, name, {}, ann)).toBe(await complete(s, name, {}, ann));
  }
});

test("a user's many idle sessions hold only their share of processes, and take no other user's", async () => {
  await using s = await serve(PIDS, ["--max-processes", "8"]);
  const [ann, bob] = await usersOf(s);
  const his = await pidsOf(bob);
  const hers = [];
  for (let count = 0; count < 10; count++) hers.push(...(await pidsOf(await ann.another())));
  expect(hers.filter(isRunning)).toEqual(hers.slice(-4));
  expect(await pidsOf(bob)).toEqual(his);
});

test("16 slow calls of one turn do not hold up another user", async () => {
  await using s = await serve({
    ...PIDS,
    "tools/slow.ts": tool(`await Bun.write(input.gate + input.index, "");
      while (!(await Bun.file(input.gate).exists())) await Bun.sleep(50);
      return "through";`),
  });
  const [ann, bob] = await usersOf(s);
  const gate = join(scratch(), "gate");
  const calls = Array.from({ length: 16 }, (_, index) => ({ tool: "slow", args: { gate, index } }));
  const slow = ann.calls(calls);
  await until(() => calls.every((_, index) => existsSync(gate + index)));
  expect(await bob.call("pid")).toMatch(/^\d+$/);
  await Bun.write(gate, "");
  expect(await slow).toBe("through");
});
