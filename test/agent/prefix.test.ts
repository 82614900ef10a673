// Each request must start with the one before it, or the provider's cache is lost.
import { describe, expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SCRIPTED } from "../mcp/support.ts";
import { runAb, scratch, until } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { FORMATS, isSummary, measureReuse, playSession, promptOf, ZONES } from "../support/prefix.ts";
import { connect, served } from "../support/socket.ts";

const TRUSTED = { "policies/approval.json": { policy: "trusted" } };
const scripted = (script) => ({ command: process.execPath, args: [SCRIPTED, JSON.stringify(script)] });

function expectStable(requests) {
  expect(requests.length).toBeGreaterThan(1);
  const prompts = requests.map(promptOf);
  for (const [at, prompt] of prompts.slice(1).entries()) expect(prompt).toStartWith(prompts[at]);
}

const command = async (s, ...args) => {
  const { stdout, stderr, code } = await runAb([...args, "--bundle", s.bundle, "--json"], { env: s.env });
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return JSON.parse(stdout);
};

describe.concurrent("the prompt's prefix", () => {
  test.each(Object.entries(FORMATS))(
    "holds over memories, searches, restarts and a new day: %s",
    async (_, model) => {
      const { requests, refusals } = await playSession({ model, turns: 12, contextWindow: 100_000 });
      expectStable(requests);
      expect([refusals, measureReuse(requests).staleThinking]).toEqual([[], 0]);
      const { system, messages } = requests.at(-1);
      const told = messages.flatMap(({ role, text }) => (role === "assistant" ? [] : text)).join("\n");
      expect(told).toContain("t7 got 7");
      expect(told).toMatch(/remembered since\s+\[mem_\S+ user\] Fact number 6/);
      const days = `${system} ${told}`.match(/Today is [\d-]+/g);
      expect([days.length, new Set(days).size]).toEqual([2, 2]);
    },
  );

  test("holds between compactions, when a restart reads the log from a bookmark", async () => {
    const { requests } = await playSession({ model: FORMATS.Messages, turns: 36, contextWindow: 6000 });
    const { compared, extending } = measureReuse(requests);
    expect(requests.filter(isSummary).length).toBeGreaterThan(1);
    expect(compared).toBeGreaterThan(36);
    expect(extending).toBe(compared);
  });

  test("holds after a turn that got no reply, and on the next day", async () => {
    using s = oneShot(({ last }) => (last.text.endsWith("First") ? { status: 400 } : "Fine"));
    expect((await s.run("First", [], { env: { ...s.env, TZ: ZONES[0] } })).code).toBe(1);
    expect((await s.run("Second", ["-c"], { env: { ...s.env, TZ: ZONES[1] } })).code).toBe(0);
    expectStable(s.model.requests);
    expect(s.model.requests[1].last.text).toMatch(/Today is.*Second$/s);
  });

  test("holds when a session is resumed in another folder, of which the model is told", async () => {
    using s = oneShot("Fine");
    const { sessionId } = JSON.parse((await s.run("Here", ["--output-format", "json"])).stdout);
    const cwd = scratch();
    await s.run("There", ["--resume", sessionId], { cwd });
    expectStable(s.model.requests);
    expect(s.model.requests[1].system).toContain(s.cwd);
    expect(s.model.requests[1].last.text).toContain(`is ${cwd}\n`);
  });

  test("a forgotten memory leaves the prompt, and was never copied into the log", async () => {
    using s = oneShot("Fine");
    const first = await command(s, "memory", "add", "The first canary");
    const { sessionId } = JSON.parse((await s.run("One", ["--output-format", "json"])).stdout);
    const second = await command(s, "memory", "add", "The second canary");
    await s.run("Two", ["-c"]);
    expect(promptOf(s.model.requests[1])).toMatch(/first canary.*second canary/s);
    const log = await runAb(["sessions", "show", sessionId, "--json"], { env: s.env });
    expect(log.stdout).toContain(second.id);
    expect(log.stdout).not.toContain("canary");

    for (const { id } of [first, second])
      await runAb(["memory", "forget", id, "--bundle", s.bundle], { env: s.env });
    await s.run("Three", ["-c"]);
    await s.run("Four", ["-c"]);
    expect(promptOf(s.model.requests[2])).not.toMatch(/canary|remembered since/);
    expectStable(s.model.requests.slice(2));
  });

  test("a memory that newer ones push out of the budget stays", async () => {
    using s = oneShot("Fine");
    const add = (word) => command(s, "memory", "add", `${word} `.repeat(2000));
    await add("older");
    await s.run("One");
    await Promise.all(["newer", "later"].map((word) => command(s, "memory", "add", `${word} `.repeat(1900))));
    await s.run("Two", ["-c"]);
    await s.run("A new session");
    const [, resumed, fresh] = s.model.requests.map(promptOf);
    expectStable(s.model.requests.slice(0, 2));
    for (const word of ["older older", "newer newer", "later later"]) expect(resumed).toContain(word);
    expect(fresh).not.toContain("older older");
  });

  test("holds over the turns of one /v1 conversation, with a hook's context in its place", async () => {
    const start = 'export default () => ({ outcome: "continue", additionalContext: "From the hook" });';
    await using s = await served("Fine", { files: { "hooks/session/start.ts": start } });
    const messages = [{ role: "system", content: "Be brief." }];
    for (const content of ["One", "Two", "Three"]) {
      messages.push({ role: "user", content });
      const response = await fetch(`${s.server.url}/v1/chat/completions`, {
        method: "POST",
        headers: { authorization: `Bearer ${s.server.token}`, "content-type": "application/json" },
        body: JSON.stringify({ model: "test-agent", messages }),
      });
      messages.push((await response.json()).choices[0].message);
    }
    expectStable(s.model.requests);
    expect(promptOf(s.model.requests[2]).match(/From the hook/g)).toHaveLength(1);
  });

  test("two users share the tools and the first system block, which has a cache mark", async () => {
    const files = { ...TRUSTED, "AGENTS.md": "Be kind." };
    const remember = ({ last }) => calling("remember", { content: `I am ${last.text}` });
    await using s = await served([remember, "Fine"], { files });
    const bodies = [];
    for (const user of ["ann", "bob"]) {
      const { stdout } = await runAb(["token", "create", user], { env: s.env });
      const client = await connect({ url: s.server.url, token: stdout.trim() });
      await client.say(await client.create(), user);
      await client.say(await client.create(), "again");
      bodies.push(s.model.requests.at(-1).body);
    }
    const [ann, bob] = bodies.map(({ tools, system }) => JSON.stringify([tools, system[0]]));
    expect(ann).toBe(bob);
    expect(bodies[0].system[0]).toMatchObject({ text: "Be kind.", cache_control: {} });
    expect(bodies.map(({ system }) => system[1].text.match(/I am \w+/g))).toEqual([
      ["I am ann"],
      ["I am bob"],
    ]);
  });

  test("holds when a server lists its tools in another order, or fails with other words", async () => {
    const requests = [];
    for (const [names, crash] of [
      ["ab", "port 1 is taken"],
      ["ba", "port 2 is taken"],
    ]) {
      const tools = [...names].map((name) => ({ name, inputSchema: { type: "object" } }));
      const mcpServers = { up: scripted({ tools }), down: scripted({ crash }) };
      await using server = await served("Fine", { files: { "mcp.json": { mcpServers } } });
      await server.client.say(server.sessionId, "Hello");
      requests.push(...server.model.requests);
    }
    expectStable(requests);
    expect(requests[0].system).toContain("needs these MCP servers: down");
  });

  test("holds while a server is down and when it is back, and its calls say why they fail", async () => {
    const broken = join(scratch(), "broken");
    const mcpServers = { s: scripted({ crash: "no database", crashWhile: broken }) };
    const reply = (request) =>
      request.last.role === "tool" ? quoteResults(request) : calling(request.last.text);
    await using s = await served(reply, {
      files: { "mcp.json": { mcpServers } },
      args: ["--allow", "mcp__*"],
    });
    const call = async (tool) => (await s.client.say(s.sessionId, `mcp__s__${tool}`)).payload.content;
    await call("pid");
    writeFileSync(broken, "");
    await call("die");
    expect(await call("pid")).toContain("no database");
    rmSync(broken);
    await until(async () => /^\d+$/.test(await call("pid")) || (await Bun.sleep(250)));
    expectStable(s.model.requests);
  });
});
