import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { createMcpTools } from "../../src/tools/mcp/tools.ts";
import { scratch, until, writeFiles } from "../support/ab.ts";
import { isRunning } from "../support/processes.ts";
import { closeAfterEach, scripted, setUp } from "./support.ts";

closeAfterEach();

const pidOf = (mcp, server, scope) =>
  mcp.use(server, scope, async (connection) => {
    const { content } = await connection.request("tools/call", { name: "pid" });
    return content[0].text;
  });

test("a new version of a bundle keeps the servers whose entry and files did not change", async () => {
  const sourceRoot = scratch({ "rules.json": "1" });
  const named = scripted("file");
  named.args.push("--rules=${BUNDLE_ROOT}/rules.json");
  const servers = (banner) => [scripted("same"), scripted("entry", { banner }), named];
  const { pool, bundle, scope, mcp: first, call } = setUp(servers("one"), { sourceRoot });
  const pids = (mcp) => Promise.all(["same", "entry", "file"].map((server) => pidOf(mcp, server, scope)));
  const before = await pids(first);
  expect(await call("mcp__same__cwd")).toBe(sourceRoot);

  writeFiles(sourceRoot, { "rules.json": "22" });
  const second = createMcpTools(pool, { ...bundle, root: scratch(), mcpServers: servers("two") });
  const after = await pids(second);
  expect(after.map((pid, index) => pid === before[index])).toEqual([true, false, false]);

  await first.close();
  await first.close();
  expect(before.map(isRunning)).toEqual([true, false, false]);
  await second.close();
  expect(after.map(isRunning)).toEqual([false, false, false]);
  await expect(pidOf(second, "same", scope)).rejects.toThrow("stopped");
});

test("a server that uses ${USER_ID} has an instance per user, whichever user's tool is called", async () => {
  const { mcp, scope, call } = setUp([scripted("s", {}, { env: { WHO: "${USER_ID}" } })]);
  const who = async (context) => JSON.parse(await call("mcp__s__env", {}, context)).WHO;
  expect([await who({ user: "ann" }), await who({ user: "bob" })]).toEqual(["ann", "bob"]);
  expect(await call("mcp__s__pid", {}, { sessionId: "s2" })).toBe(await call("mcp__s__pid"));

  const { tools } = await mcp.load({ ...scope, user: "ann" });
  expect((await mcp.load({ ...scope, user: "bob" })).tools).toBe(tools);
  const { content } = await tools
    .find(({ name }) => name === "mcp__s__env")
    .run({}, { ...scope, user: "bob" });
  expect(JSON.parse(content[0].text).WHO).toBe("bob");
});

test("a user's instance stops when idle, but not during a call, and starts again when needed", async () => {
  const { call } = setUp([scripted("s")], { served: {}, idleMs: 300 });
  expect(await call("mcp__s__slow", { steps: 1, ms: 800 })).toBe("done");
  const pid = await call("mcp__s__pid");
  await until(() => !isRunning(pid));
  const [note, next] = (await call("mcp__s__pid")).split(/\n+/);
  expect(note).toContain("Whatever earlier calls left in its memory is gone");
  expect([next === pid, await call("mcp__s__pid")]).toEqual([false, next]);
});

test("a dedicated connection is a process of its own, with a tap, and ends with the pool", async () => {
  const { pool, bundle, call } = setUp([scripted("s", { banner: "hello" })]);
  const events = [];
  const connection = await pool.open(bundle, bundle.mcpServers[0], { tap: (event) => events.push(event) });
  const { content } = await connection.request("tools/call", { name: "pid" });
  expect(content[0].text).not.toBe(await call("mcp__s__pid"));
  await pool.close();
  expect(isRunning(content[0].text)).toBe(false);
  expect(events.map((event) => event.message?.method ?? event.direction ?? event.type)).toEqual([
    "initialize",
    "stdout",
    "received",
    "notifications/initialized",
    "opened",
    "tools/call",
    "received",
    "closed",
  ]);
});

test("another client can speak over a raw transport", async () => {
  const { pool, bundle } = setUp([scripted("s", { banner: "hello" })]);
  const lines = [];
  const client = new Client({ name: "host", version: "1" });
  await client.connect(
    await pool.transport(bundle, bundle.mcpServers[0], { onStderr: (line) => lines.push(line) }),
  );
  const { content } = await client.callTool({ name: "pid" });
  await client.close();
  expect([lines, isRunning(content[0].text)]).toEqual([["hello"], false]);
});

test("closing the pool stops a server that is still starting", async () => {
  const starts = join(scratch({ starts: "" }), "starts");
  const { pool, mcp } = setUp([scripted("s", { mute: true, starts })]);
  const loading = mcp.load();
  const pid = await until(() => readFileSync(starts, "utf8").trim());
  await pool.close();
  expect(isRunning(pid)).toBe(false);
  expect((await loading).failures).toHaveLength(1);
});

test("every page of a list is read, and a changed list reaches the next turn", async () => {
  const { mcp, call } = setUp([scripted("s", { pageSize: 2 })]);
  const before = await mcp.load();
  expect(before.tools.at(-1).name).toBe("mcp__s__release");
  expect(await mcp.load()).toBe(before);
  await call("mcp__s__grow", { name: "late" });
  await until(async () => (await mcp.load()).tools.at(-1).name === "mcp__s__late");
});
