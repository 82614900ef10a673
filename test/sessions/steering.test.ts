import { afterAll, beforeAll, expect, test } from "bun:test";
import * as fc from "fast-check";
import { scratch, until } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment, served } from "../support/socket.ts";

const files = {
  "hooks/prompt/submit.ts": `export default ({ prompt }) =>
    prompt.includes("hunter2") ? { outcome: "deny", reason: "a password" }
    : prompt === "noted" ? { outcome: "continue", additionalContext: "From the hook" } : undefined;`,
  "subagents/scout.md": "---\ndescription: Looks\n---\nYou scout.",
};

const TODO = calling("todo", { list: "- [ ] one" });
let gate = Promise.withResolvers();

/** The first prompt chooses the first reply. Later ones quote what the user has said. */
function reply({ messages, system }) {
  const said = messages.filter(({ role }) => role === "user").map(({ text }) => text);
  if (messages.some(({ role }) => role === "assistant")) return said.join("|");
  if (system.includes("You scout.")) return { text: "Looking.", ...TODO };
  const steps = {
    call: { ...TODO, hold: gate.promise },
    answer: { text: "First answer", hold: gate.promise },
    fail: { text: "Half", hold: gate.promise, stop: "refusal" },
    hang: { text: "Half", hold: FOREVER },
    delegate: calling("task", { agent: "scout", prompt: "look" }),
  };
  return steps[said[0]] ?? said.join("|");
}

async function begin(client, content, model) {
  gate = Promise.withResolvers();
  const sessionId = await client.create();
  const asked = model.requests.length;
  const id = client.send("session-message", { sessionId, content });
  await until(() => model.requests.length > asked);
  return { sessionId, id };
}

async function prompts(client, sessionId) {
  const { history } = (await client.request("session-history", { sessionId })).payload;
  return history.filter(({ role }) => role === "user").map(({ content }) => content);
}

let s = null;
beforeAll(async () => {
  s = await served(reply, { files, args: ["--allow", "task"] });
});
afterAll(() => s[Symbol.asyncDispose]());
const steer = (sessionId, content, client = s.client) =>
  client.request("session-steer", { sessionId, content });

test("a steer passes the hook, and reaches the model after the step's calls", async () => {
  const { sessionId, id } = await begin(s.client, "call", s.model);
  expect((await steer(sessionId, "it is hunter2")).payload.code).toBe("PROMPT_DENIED");
  expect((await steer(sessionId, " ")).payload.code).toBe("EMPTY_MESSAGE");
  expect((await steer(sessionId, "noted")).payload.steerId).toStartWith("steer");
  gate.resolve();
  expect((await s.client.end(id)).payload.content).toMatch(/^call\|noted\W+From the hook$/);
  expect(await prompts(s.client, sessionId)).toEqual(["call", "noted"]);
});

test("one that comes during the answer is answered in the same turn", async () => {
  const { sessionId, id } = await begin(s.client, "answer", s.model);
  await steer(sessionId, "also");
  gate.resolve();
  expect((await s.client.end(id)).payload.content).toBe("answer|also");
  expect(s.client.all("turn.steered").at(-1).payload).toMatchObject({
    content: "also",
    reply: "First answer",
  });
});

test("a stopped turn keeps it for the next, and with no turn it starts one", async () => {
  const { sessionId } = await begin(s.client, "hang", s.model);
  await s.client.next((frame) => frame.sessionId === sessionId && frame.type === "assistant.delta");
  await steer(sessionId, "kept");
  await s.client.request("session-interrupt", { sessionId });
  const end = await s.client.end(s.client.send("session-steer", { sessionId, content: "next" }));
  expect(end.payload.content).toMatch(/^hang\|kept\W+next$/);
  expect(await prompts(s.client, sessionId)).toEqual(["hang", "kept", "next"]);
});

test("however it races with the end of a turn, each is in the history once and in order", async () => {
  const other = await connect(s.server);
  const races = fc.tuple(fc.constantFrom("call", "answer", "fail", "hang"), fc.nat(3));
  const check = fc.asyncProperty(races, async ([first, endAfter]) => {
    const { sessionId } = await begin(s.client, first, s.model);
    const texts = ["a", "b", "c", "d"];
    for (const [at, text] of texts.entries()) {
      const steering = steer(sessionId, text);
      if (at === endAfter && first === "hang") other.send("session-interrupt", { sessionId });
      if (at === endAfter) gate.resolve();
      expect((await steering).type).not.toBe("error");
    }
    await other.request("session-interrupt", { sessionId });
    expect(await prompts(s.client, sessionId)).toEqual([first, ...texts]);
  });
  await fc.assert(check, { seed: 16, numRuns: 12 });
});

test("a subagent's steps come under its call, and are stored", async () => {
  const { sessionId, id } = await begin(s.client, "delegate", s.model);
  await s.client.end(id);
  const { callId } = s.client.all("tool.call.started").find((frame) => frame.sessionId === sessionId).payload;
  expect(s.client.all("subagent.step").map(({ payload }) => payload)).toMatchObject([
    { callId, agent: "scout", step: { type: "assistant.message", payload: { content: "Looking." } } },
    { callId, step: { type: "tool.call.started", payload: { tool: "todo" } } },
    { callId, step: { type: "tool.call.completed", payload: { result: "0 of 1 done.\n- [ ] one" } } },
  ]);
  const { payload } = await s.client.request("session-history", { sessionId, events: true });
  expect(payload.events.filter(({ type }) => type === "subagent.step")).toHaveLength(3);
});

describeWith("initdb", "replicas", () => {
  test("a steer reaches another replica's turn, and outlives that replica", async () => {
    const postgres = await startPostgres();
    const env = { AB_STORE: await postgres.createDatabase(), AB_WORKSPACES: scratch(), AB_TOKEN: "shared" };
    const { start, model } = deployment(reply, { env, files });
    const servers = await Promise.all([start(), start()]);
    try {
      const [one, two] = await Promise.all(servers.map((server) => connect(server)));
      const live = await begin(one, "call", model);
      expect((await steer(live.sessionId, "hunter2", two)).payload.code).toBe("PROMPT_DENIED");
      await steer(live.sessionId, "afar", two);
      gate.resolve();
      expect((await one.end(live.id)).payload.content).toBe("call|afar");

      const { sessionId, id } = await begin(one, "hang", model);
      await steer(sessionId, "survives", two);
      await servers[0].stop("SIGKILL");
      await two.end(id);
      expect(await prompts(two, sessionId)).toEqual(["hang", "survives"]);
    } finally {
      await Promise.all([...servers.map((server) => server.stop("SIGKILL")), model.stop()]);
      await postgres.remove();
    }
  });
});
