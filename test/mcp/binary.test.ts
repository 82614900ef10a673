// MCP through the compiled `ab agent -p` and `ab serve`.

import { expect, test } from "bun:test";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, spawnAb, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { isRunning } from "../support/processes.ts";
import { connect, served } from "../support/socket.ts";
import {
  closeAfterEach,
  closeLater,
  countingServer,
  EVERYTHING,
  FILESYSTEM,
  listen,
  SCRIPTED,
  startEverything,
} from "./support.ts";

closeAfterEach();

/** A model that makes one call and answers with its result. */
function prepare(mcpServers, call, { model = MODELS.anthropic, env, cwd } = {}) {
  const mock = startMockModel([{ calls: [call] }, ({ last }) => `Result: ${last.text}`]);
  closeLater(() => void mock.stop());
  const bundle = makeBundle({ "mcp.json": { mcpServers } });
  const args = ["agent", "-p", "Go", "--bundle", bundle, "--model", model, "--allow", "mcp__*"];
  return { mock, command: [args, { cwd, env: { ...mock.env, ...env } }] };
}

const ECHO = { tool: "mcp__all__echo", args: { message: "你好" } };

test.each([
  ["stdio", MODELS.anthropic],
  ["sse", MODELS.responses],
  ["streamable-http", MODELS.chat],
])("server-everything over %s, with no type in its entry, serves %s", async (transport, model) => {
  const entry =
    transport === "stdio" ? { command: EVERYTHING } : { url: (await startEverything(transport)).url };
  const { mock, command } = prepare({ all: entry }, ECHO, { model });
  expect(await runAb(...command)).toMatchObject({ code: 0, stdout: "Result: Echo: 你好\n" });
  expect(mock.refusals).toEqual([]);
});

test("server-filesystem reads a file of the workspace", async () => {
  const cwd = scratch({ "notes.txt": "the canary sings" });
  const call = { tool: "mcp__fs__read_text_file", args: { path: join(cwd, "notes.txt") } };
  const { command } = prepare({ fs: { command: FILESYSTEM, args: ["${WORKSPACE}"] } }, call, { cwd });
  expect(await runAb(...command)).toMatchObject({ code: 0, stdout: "Result: the canary sings\n" });
});

const scripted = (script, rest) => ({
  command: process.execPath,
  args: [SCRIPTED, JSON.stringify(script)],
  ...rest,
});

test("with one user, the process that listed a server's tools also takes the calls", async () => {
  const starts = join(scratch(), "starts");
  const { stdout } = await runAb(
    ...prepare({ s: scripted({ starts }) }, { tool: "mcp__s__pid", args: {} }).command,
  );
  expect(stdout).toBe(`Result: ${readFileSync(starts, "utf8")}`);
});

test.each(Object.values(MODELS))("long names and a root anyOf are accepted by %s", async (model) => {
  const tools = [
    { name: "t".repeat(40), inputSchema: { anyOf: [{ properties: { a: { type: "array" } } }] } },
  ];
  const { mock, command } = prepare(
    { ["s".repeat(30)]: scripted({ tools }), s: scripted({}) },
    { tool: "mcp__s__pid", args: {} },
    { model },
  );
  expect((await runAb(...command)).stdout).toMatch(/^Result: \d+/);
  expect(mock.requests[0].tools.filter(({ name }) => name.length === 64)).toHaveLength(1);
});

test("a required server that is down fails the run, and an optional one is only reported", async () => {
  const run = (optional) =>
    runAb(
      ...prepare(
        { down: scripted({ crash: "no database" }, { optional }), s: scripted({}) },
        { tool: "mcp__s__pid", args: {} },
      ).command,
    );
  const stderr = expect.stringMatching(/"down" is not available.*\n +no database/);
  expect(await run(false)).toMatchObject({ code: 1, stdout: "", stderr });
  expect(await run(true)).toMatchObject({ code: 0, stderr });
});

test.each(["no signal", "SIGINT", "SIGTERM", "SIGKILL"])(
  "no server is left behind a shell after %s",
  async (signal) => {
    const starts = join(scratch({ starts: "" }), "starts");
    const line = `${process.execPath} ${SCRIPTED} '${JSON.stringify({ stubborn: true, starts })}'; true`;
    const call = { tool: signal === "no signal" ? "mcp__s__pid" : "mcp__s__hang", args: {} };
    const { mock, command } = prepare({ s: { command: "sh", args: ["-c", line] } }, call);
    const child = spawnAb(...command);
    await until(() => mock.requests.length > 0);
    if (signal !== "no signal") child.kill(signal);
    await child.exited;
    const pid = readFileSync(starts, "utf8").trim();
    expect(pid).toMatch(/^\d+$/);
    await until(() => !isRunning(pid));
  },
);

test("HTTP_PROXY and no_proxy are honoured", async () => {
  const direct = listen(countingServer().handle);
  const behindProxy = countingServer();
  behindProxy.state.count = 100;
  const proxy = listen(behindProxy.handle);
  const run = async (no_proxy) => {
    const servers = { c: { url: `http://localhost:${direct.port}/mcp` } };
    const env = { HTTP_PROXY: proxy.url.origin, no_proxy };
    return (await runAb(...prepare(servers, { tool: "mcp__c__count", args: {} }, { env }).command)).stdout;
  };
  expect(await run("127.0.0.1")).toBe("Result: 101\n");
  expect(await run("127.0.0.1,localhost")).toBe("Result: 1\n");
});

test("under serve, a server's question reaches the client whose turn made the call, and no other", async () => {
  const replies = [{ calls: [{ tool: "mcp__s__ask", args: { message: "Who?" } }] }, ({ last }) => last.text];
  const files = { "mcp.json": { mcpServers: { s: scripted({}) } } };
  await using running = await served(replies, { files, args: ["--allow", "mcp__*"] });
  const { client, server, sessionId } = running;
  const bystander = await connect(server);
  await bystander.create();
  const ended = client.say(sessionId, "Go");
  await client.answer(await client.next("question"), true);
  await client.answer(await client.next("question"), "Ann");
  expect(JSON.parse((await ended).payload.content)).toEqual({ action: "accept", content: { name: "Ann" } });
  await bystander.request("ping");
  expect(bystander.all("question")).toEqual([]);
});

test("serve becomes ready when a required server that was down comes up", async () => {
  const broken = join(scratch({ broken: "" }), "broken");
  const files = { "mcp.json": { mcpServers: { s: scripted({ crash: "not yet", crashWhile: broken }) } } };
  await using running = await served("ok", { files });
  const readiness = async () => (await fetch(new URL("/readyz", running.server.url))).status;
  expect(await readiness()).toBe(503);
  rmSync(broken);
  await until(async () => (await readiness()) === 200);
});
