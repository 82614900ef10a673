import { describe, expect, test } from "bun:test";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { served } from "../support/socket.ts";

const helper = (frontmatter = "") => ({
  "AGENTS.md": "You are the lead.",
  "subagents/helper.md": `---\ndescription: Helps\n${frontmatter}\n---\nYou are the helper.`,
});
// Empty, so that the next subagent need not read it first.
const WRITE = calling("write", { path: "a", content: "" });

/** The lead delegates once, the helper takes `step`, and each then quotes what it got. */
const delegating = (step) => (request) => {
  if (request.last.role === "tool") return quoteResults(request);
  return request.system.includes("the helper.")
    ? step
    : calling("task", { agent: "helper", prompt: "Do it" });
};

describe.concurrent("subagents", () => {
  test("one has its own context, only the tools that it lists, and no subagents of its own", async () => {
    using s = oneShot(
      delegating({ ...WRITE, usage: { input: 100_000 } }),
      helper("tools: [read, task, bash]"),
    );
    const { stdout } = await s.run("A private prompt", ["--allow", "task", "--output-format", "json"]);
    const { content, usage } = JSON.parse(stdout);
    expect(content).toContain('no tool named "write"');
    expect(usage.inputTokens).toBeGreaterThan(100_000);
    const { system, messages, tools } = s.model.requests[1];
    expect(system).not.toContain("the lead");
    expect([messages.map(({ text }) => text), tools.map(({ name }) => name).sort()]).toEqual([
      ["Do it"],
      ["bash", "read"],
    ]);
  });

  test("it has no rights that its parent lacks, and its denial is the run's", async () => {
    using s = oneShot(delegating(WRITE), {
      ...helper("tools: [write, bash]"),
      "chainless-agent.toml": 'tools = ["task", "write"]',
    });
    const { code, stdout } = await s.run("Go", ["--allow", "task"]);
    expect([code, stdout]).toEqual([3, expect.stringContaining("Denied")]);
    expect(s.model.requests[1].tools.map(({ name }) => name)).toEqual(["write"]);
  });

  test.each([
    ["anthropic/claude-haiku-4-5", "claude-haiku-4-5"],
    ["openai/gpt-5.5", "claude-sonnet-4-6"],
  ])("its model %s is used only with the operator's provider", async (preferred, used) => {
    using s = oneShot(delegating("Done"), helper(`model: ${preferred}`));
    await s.run("Go", ["--allow", "task"]);
    expect(s.model.requests[1].model).toBe(used);
  });

  test("its question reaches the root session, and an interrupt withdraws it", async () => {
    await using s = await served(delegating(WRITE), { files: helper(), args: ["--allow", "task"] });
    const first = s.client.say(s.sessionId, "Go");
    const question = await s.client.next("question");
    expect(question).toMatchObject({ sessionId: s.sessionId, agent: "helper", approval: { tool: "write" } });
    await s.client.answer(question, true);
    expect((await first).payload.content).not.toContain("Denied");

    const second = s.client.say(s.sessionId, "Again");
    const withdrawn = await s.client.next("question");
    await s.client.request("session-interrupt", { sessionId: s.sessionId });
    expect([(await second).type, (await s.client.answer(withdrawn, true)).payload.success]).toEqual([
      "session.interrupted",
      false,
    ]);
  });
});
