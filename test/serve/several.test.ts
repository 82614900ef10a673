// Several bundles on one server.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import OpenAI from "openai";
import { makeBundle, runAb, scratch, startAb, writeFiles } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { connect } from "../support/socket.ts";
import { call, post, reply } from "./front-ends-support.ts";

const filesOf = (id) => ({
  "chainless-agent.toml": `id = "${id}"\nname = "Agent ${id}"`,
  "AGENTS.md": `I am ${id}.`,
  "policies/approval.json": { policy: "trusted" },
  "policies/sandbox.json": { scope: "assistant" },
});
const named = (id, files) => makeBundle({ ...filesOf(id), ...files });
const model = startMockModel((request) =>
  request.last.text === "Who?" ? /I am (\w+)/.exec(request.system)[1] : reply(request),
);
const flagsOf = (bundles) => [...bundles.flatMap((path) => ["--bundle", path]), "--model", MODELS.anthropic];
const serve = (bundles, ...more) => startAb(["serve", ...flagsOf(bundles), ...more], { env: model.env });
const open = async (client, agent) => (await client.request("session-create", { agent })).sessionId;
const answer = async (client, sessionId, prompt) => (await client.say(sessionId, prompt)).payload.content;

let server = null;
let client = null;
beforeAll(async () => {
  server = await serve([named("a"), named("b")]);
  client = await connect(server);
});
afterAll(() => Promise.all([server.stop("SIGKILL"), model.stop()]));

test("a session is with the agent that it names, or the first, and the list says which", async () => {
  const [a, b] = [await client.create(), await open(client, "b")];
  expect([await answer(client, a, "Who?"), await answer(client, b, "Who?")]).toEqual(["a", "b"]);
  expect((await client.request("session-list")).payload).toMatchObject({
    agent: { id: "a", name: "Agent a" },
    agents: [{ id: "a" }, { id: "b", name: "Agent b" }],
    sessions: [
      { id: b, agent: "b" },
      { id: a, agent: "a" },
    ],
  });
  expect((await client.request("session-create", { agent: "c" })).payload).toEqual({
    code: "AGENT_NOT_FOUND",
    message: expect.stringContaining('"a", "b"'),
  });
  const metrics = await fetch(`${server.url}/metrics`, {
    headers: { authorization: `Bearer ${server.token}` },
  });
  expect(await metrics.text()).toContain('ab_turns_total{outcome="answered"} 2');
});

test("each is a model", async () => {
  const openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: server.token });
  expect((await openai.models.list()).data.map(({ id }) => id)).toEqual(["a", "b"]);
  for (const id of ["a", "b"]) {
    const messages = [{ role: "user", content: "Who?" }];
    expect((await openai.chat.completions.create({ model: id, messages })).choices[0].message.content).toBe(
      id,
    );
  }
});

test("each has MCP and A2A below its own path, where no other's session exists", async () => {
  const headers = { authorization: `Bearer ${server.token}` };
  async function chat(path, input) {
    const mcp = new Client({ name: "test", version: "1" });
    await mcp.connect(
      new StreamableHTTPClientTransport(new URL(path, server.url), { requestInit: { headers } }),
    );
    return mcp
      .callTool({ name: "chat", arguments: { message: "Who?", ...input } })
      .finally(() => mcp.close());
  }
  const { answer, sessionId } = (await chat("/agents/b/mcp")).structuredContent;
  expect([answer, (await chat("/mcp")).structuredContent.answer]).toEqual(["b", "a"]);
  for (const path of ["/mcp", "/agents/a/mcp"]) {
    expect((await chat(path, { sessionId })).content[0].text).toBe(`There is no session ${sessionId}.`);
  }

  const card = await (await fetch(`${server.url}/agents/b/.well-known/agent-card.json`, { headers })).json();
  expect(card).toMatchObject({ name: "Agent b", url: `${server.url}/agents/b/a2a` });
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "Who?" }] };
  const request = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } };
  const { result } = await (await post(card.url, server.token, request)).json();
  expect(result.task.artifacts[0].parts[0].text).toBe("b");
  expect((await post(`${server.url}/agents/c/a2a`, server.token, request)).status).toBe(404);
  expect((await post(`${server.url}/agents/c/a2a`, "wrong", request)).status).toBe(401);
});

test("one user's files and memories with one agent are not there with another", async () => {
  const [a, alsoA, b] = [await open(client, "a"), await open(client, "a"), await open(client, "b")];
  await answer(client, a, call("write", { path: "note.txt", content: "plum" }));
  await answer(client, a, call("remember", { content: "The password is quince." }));
  const read = call("read", { path: "note.txt" });
  expect(await answer(client, alsoA, read)).toContain("plum");
  expect(JSON.stringify(model.requests.at(-1))).toContain("quince");
  expect(await answer(client, b, read)).not.toContain("plum");
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("quince");
});

test("in a project, an agent can neither read nor change another's bundle; readiness and consent cover each", async () => {
  const project = scratch();
  const a = writeFiles(join(project, "a"), filesOf("a"));
  const down = { mcpServers: { down: { command: "false" } } };
  const b = writeFiles(join(project, "b"), { ...filesOf("b"), "mcp.json": down });
  const shared = await serve([a, b], "--project", project);
  const user = await connect(shared);
  const sessionId = await user.create();
  expect(await answer(user, sessionId, call("read", { path: "a/AGENTS.md" }))).toContain("I am a");
  expect(await answer(user, sessionId, call("read", { path: "b/AGENTS.md" }))).not.toContain("I am b");
  await answer(user, sessionId, call("write", { path: "b/tools/x.ts", content: "planted" }));
  expect(await Bun.file(join(b, "tools/x.ts")).exists()).toBe(false);
  expect((await fetch(`${shared.url}/readyz`)).status).toBe(503);
  expect(shared.stderr()).toContain(`The bundle at ${b}`);
  await shared.stop("SIGKILL");
});

test("two bundles with one id are refused, and so is a project that is one of them", async () => {
  const [a, b, alsoA] = [named("a"), named("b"), named("a")];
  const refusal = (bundles, ...more) => runAb(["serve", "--port", "0", ...flagsOf(bundles), ...more]);
  expect(await refusal([a, b, alsoA])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${a} and ${alsoA} both have the id "a"`),
  });
  expect((await refusal([a, b], "--project", b)).stderr).toContain("is a bundle");
});

test("a command that takes one bundle refuses two", async () => {
  expect(await runAb(["validate", "--bundle", "a", "--bundle", "b"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--bundle takes one value"),
  });
});

test("a bundle loaded for one session leaves the others be, and a plain load says why they are gone", async () => {
  const [x, y, b] = [await client.create(), await client.create(), await open(client, "b")];
  await client.request("bundle:load", { bundlePath: named("c"), sessionId: x });
  expect([await answer(client, x, "Who?"), await answer(client, y, "Who?")]).toEqual(["c", "a"]);
  const loaded = async (sessionId) => (await client.request("bundle:info", { sessionId })).data.resolved.key;
  expect([await loaded(x), await loaded()]).toEqual(["c", "a"]);

  await client.request("bundle:load", { bundlePath: named("d") });
  expect((await client.say(y, "Who?")).payload).toEqual({
    code: "SESSION_NOT_FOUND",
    message: expect.stringContaining("bundle has changed"),
  });
  expect([await answer(client, x, "Who?"), await answer(client, b, "Who?")]).toEqual(["c", "b"]);
});
