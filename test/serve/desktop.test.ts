import { expect, test } from "bun:test";
import { join } from "node:path";
import { AB, makeBundle, runAb } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { served } from "../support/socket.ts";

test("a Node program drives the three bundle channels and a full turn over stdio", async () => {
  const model = startMockModel([
    { calls: [{ tool: "write", args: { path: "a", content: "b" } }] },
    "Written.",
  ]);
  const good = makeBundle({ "AGENTS.md": "Be brief." });
  const broken = makeBundle({ "policies/approval.json": "{" });
  const { stdout } = await runAb([join(import.meta.dir, "desktop-parent.mjs"), AB, good, broken], {
    binary: "node",
    env: { ...model.env, AB_MODEL: MODELS.anthropic },
  });
  model.stop();
  const data = { bundle: { agentsMd: "Be brief." }, resolved: { systemPrompt: "Be brief." } };
  expect(JSON.parse(stdout)).toMatchObject({
    before: { type: "bundle:info", ok: true, data: null },
    loaded: { type: "bundle:load", ok: true, data },
    refused: { ok: false, error: expect.stringContaining("policies/approval.json") },
    info: { ok: true, data: { ...data, loadedAt: expect.any(Number) } },
    end: { type: "assistant.final", payload: { content: "Written." } },
    unloaded: [{ data: { unloaded: true } }, { data: { unloaded: false } }],
    after: { payload: { code: "NO_BUNDLE" } },
    exitCode: 0,
  });
});

test("over stdio, an oversized line is refused and the next is read", async () => {
  const input = `${"x".repeat(9 * 2 ** 20)}\r\n\n{"id":1,"type":"ping"}`;
  const { stdout, code } = await runAb(["serve", "--stdio"], { input });
  const frames = stdout.trim().split("\n").map(JSON.parse);
  expect([code, ...frames]).toMatchObject([0, { code: "TOO_LARGE" }, { id: 1, type: "pong" }]);
});

const instructions = ({ system }) => system.split("\n")[0];

test("a running turn finishes on the bundle that it began with", async () => {
  await using s = await served(
    [{ calls: [{ tool: "write", args: { path: "a", content: "b" } }] }, instructions],
    {
      files: { "AGENTS.md": "Old" },
    },
  );
  const turn = s.client.say(s.sessionId, "Go");
  const question = await s.client.next("question");
  expect((await s.client.request("bundle:load", { bundlePath: makeBundle({ "AGENTS.md": "New" }) })).ok).toBe(
    true,
  );
  await s.client.answer(question, true);
  expect((await turn).payload.content).toBe("Old");
  expect((await s.client.say(s.sessionId, "Again")).payload.content).toBe("New");
});

test("a bundle that is loaded for a session stays with it", async () => {
  await using s = await served(instructions);
  const named = (id) => makeBundle({ "chainless-agent.toml": `id = "${id}"`, "AGENTS.md": id });
  expect((await s.client.request("bundle:load")).error).toContain("bundlePath");
  expect((await s.client.request("bundle:load", { bundlePath: named("x"), sessionId: "ses_none" })).ok).toBe(
    false,
  );
  await s.client.request("bundle:load", { bundlePath: named("bound"), sessionId: s.sessionId });
  await s.client.request("bundle:load", { bundlePath: named("later") });
  expect((await s.client.say(s.sessionId, "Hi")).payload.content).toBe("bound");
  expect((await s.client.say(await s.client.create(), "Hi")).payload.content).toBe("later");
});
