// Runs in this process, where a test can stand in for a channel or hold a process up.
import { expect, test } from "bun:test";
import { openBundle } from "../../src/bundle/open.ts";
import { closeRuntime } from "../../src/cli/runtime.ts";
import { createMcpPool } from "../../src/mcp/pool.ts";
import { Registry } from "../../src/sessions/registry.ts";
import { Sessions } from "../../src/sessions/sessions.ts";
import { openStore } from "../../src/store/open.ts";
import { finishRun, takeRun } from "../../src/triggers/run.ts";
import { Triggers } from "../../src/triggers/triggers.ts";
import { textContent } from "../../src/wire/content.ts";
import { failureOf, makeBundle, scratch, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { webhook } from "./support.ts";

async function queued(replies) {
  const [home, model] = [scratch(), startMockModel(replies)];
  const runtime = {
    ...{ home, store: await openStore({ home }), env: model.env, log() {}, hide: [], allowFetch: [] },
    pool: createMcpPool({ env: {}, allowEnv: [], home, log() {} }),
    models: { name: MODELS.anthropic },
    policy: { maxApproval: "trusted", allow: [] },
  };
  const { resolved } = await openBundle(
    makeBundle({
      "channels/team.toml": "",
      "webhooks/hook.md": webhook("token", "tools: write\ndeliver: team:C1\napprovers: U1"),
    }),
  );
  const agents = new Registry(runtime);
  const agent = agents.activate(agents.load(resolved));
  const { store } = runtime;
  await store.runs.add({ bundle: resolved.key, trigger: "hook", key: "k", prompt: "Go" }, { maxOpen: 1 });
  return {
    ...{ agent, store, model, bundle: resolved, sessions: new Sessions(agents) },
    [Symbol.asyncDispose]: () =>
      agents.close().then(() => Promise.all([closeRuntime(runtime), model.stop()])),
  };
}

test("a channel hears of a question and the answer, and only an approver can answer from it", async () => {
  await using s = await queued([
    { calls: [{ tool: "write", args: { path: "a", content: "b" } }] },
    "Written",
  ]);
  const triggers = new Triggers(s.sessions);
  const heard = [];
  triggers.connect(
    s.bundle.key,
    "team",
    async (conversation, report) => void heard.push({ conversation, ...report }),
  );
  triggers.serve(s.agent, new AbortController().signal);
  const { run, question } = await until(() => heard[0]);
  const answer = (channel, person) =>
    triggers.answer(run.id, channel, person, { ...question, answer: true, by: `chat:${person}` });
  expect((await failureOf(answer("team", "U2"))).code).toBe("FORBIDDEN");
  expect((await failureOf(answer("other", "U1"))).code).toBe("FORBIDDEN");
  expect([await answer("team", "U1"), await answer("team", "U1")]).toEqual([true, false]);
  await until(() => heard.length === 3);
  await triggers.stop(s.sessions.drain(1000));
  expect(heard).toMatchObject([
    { type: "question" },
    { type: "question.closed" },
    { conversation: "C1", answer: "Written" },
  ]);
  const audit = (await Array.fromAsync(s.store.audit.read({}))).flat();
  expect(audit.find(({ kind }) => kind === "approval").details.approver).toBe("chat:U1");
});

test("an answer is taken although the question's process is found dead only meanwhile", async () => {
  await using s = await queued([
    { calls: [{ tool: "write", args: { path: "a", content: "b" } }] },
    "Written",
  ]);
  const owner = { user: "ann", sessionId: (await s.sessions.create("ann")).id };
  await s.sessions.send(owner, textContent("Go"), { requestId: 1, protocol: "channel", attended: true });
  const isQuestion = ({ type }) => type === "question";
  const question = await until(async () =>
    (await Array.fromAsync(s.store.sessions.read(owner.sessionId))).find(isQuestion),
  );
  await s.sessions.drain(1000);
  const next = new Sessions(s.sessions.agents);
  const { get } = s.store.sessions;
  s.store.sessions.get = async (id) => {
    s.store.sessions.get = get;
    return { ...(await get(id)), state: "running" };
  };
  expect(await next.answer(owner, { ...question, answer: true })).toBe(true);
  await next.drain(10_000);
  expect(s.model.requests.at(-1).last.text).toContain("Wrote");
});

test("a process that was held up does not repeat a run that another has done meanwhile", async () => {
  await using s = await queued("Done");
  const [trigger] = s.bundle.triggers;
  const run = await takeRun(s.store, (await s.store.runs.ready(s.bundle.key))[0], trigger);
  const setup = { sessions: s.sessions, trigger, attended: false, async deliver() {}, onEvent() {} };
  const { claim } = s.store.sessions;
  s.store.sessions.claim = async (id) => {
    s.store.sessions.claim = claim;
    await finishRun(run, setup);
    return claim(id);
  };
  expect(await finishRun(run, setup)).toMatchObject({ status: "answered", answer: "Done" });
  expect(s.model.requests).toHaveLength(1);
});
