// What happens while a slow database is still giving a session's claim.
import { expect, test } from "bun:test";
import { openBundle } from "../../src/bundle/open.ts";
import { closeRuntime } from "../../src/cli/runtime.ts";
import { createMcpPool } from "../../src/mcp/pool.ts";
import { Registry } from "../../src/sessions/registry.ts";
import { Sessions } from "../../src/sessions/sessions.ts";
import { openStore } from "../../src/store/open.ts";
import { textContent } from "../../src/wire/content.ts";
import { makeBundle, scratch } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

async function whileClaiming() {
  const [home, model] = [scratch(), startMockModel("Done.")];
  const store = await openStore({ home });
  const [reached, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  const { claim } = store.sessions;
  store.sessions.claim = async (id) => {
    reached.resolve();
    await gate.promise;
    return claim(id);
  };
  const runtime = {
    ...{ home, store, env: model.env, log() {}, hide: [], allowFetch: [] },
    pool: createMcpPool({ env: {}, allowEnv: [], home, log() {} }),
    models: { name: MODELS.anthropic },
    policy: { maxApproval: "trusted", allow: [] },
  };
  const agents = new Registry(runtime);
  const agent = agents.activate(agents.load((await openBundle(makeBundle())).resolved));
  const sessions = new Sessions(agents);
  const owner = { user: "alice", sessionId: (await sessions.create("alice")).id };
  const sent = sessions.send(owner, textContent("Hi"), { requestId: "1", attended: false });
  await reached.promise;
  return {
    ...{ agent, sessions, model, sent },
    giveClaim: gate.resolve,
    [Symbol.asyncDispose]: () => Promise.all([closeRuntime(runtime), model.stop()]),
  };
}

test("no turn begins behind a drain that has finished", async () => {
  await using s = await whileClaiming();
  await s.sessions.drain(1000);
  s.giveClaim();
  await expect(s.sent).rejects.toMatchObject({ code: "SHUTTING_DOWN" });
});

test("an agent that is replaced closes only after that turn", async () => {
  await using s = await whileClaiming();
  const requestsAtClose = s.agent.close().then(() => s.model.requests.length);
  s.giveClaim();
  expect((await (await s.sent).ended).type).toBe("assistant.final");
  expect(await requestsAtClose).toBe(1);
});
