import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { runAb, scratch } from "../support/ab.ts";
import { calling, oneShot, resultOf } from "../support/agent.ts";
import { FOREVER, MODELS } from "../support/mocks/mock-model.ts";
import { connect, deployment } from "../support/socket.ts";

const usage = { input: 1000, output: 100 };
const LOOK = { ...calling("glob", { pattern: "*" }), usage };
const WRITE = { ...calling("write", { path: "a.txt", content: "b" }), usage };
const TASK = { tool: "task", args: { agent: "helper", prompt: "Look" } };
const ALLOW = ["--approval", "autopilot"];
const limits = (lines) => ({ "chainless-agent.toml": `id = "limited"\n[limits]\n${lines}` });
const helper = (line = "") => ({ "subagents/helper.md": `---\ndescription: Helps\n${line}\n---\nYou help.` });

describe.concurrent("budgets", () => {
  test.each([
    ["tokens = 2500", []],
    ["tokens = 2500", ["--max-tokens", "90000"]],
    ["tokens = 90000", ["--max-tokens", "2500"]],
    ["cost = 0.003", ["--price", "input=1,output=2"]],
    ["steps = 9", ["--price", "input=1,output=2", "--max-cost", ".003"]],
  ])("with %s and %j, the third reply's call does not run", async (limit, args) => {
    using s = oneShot([LOOK, LOOK, WRITE, "Done"], limits(limit));
    const result = await resultOf(s, [...ALLOW, ...args]);
    expect(result).toMatchObject({ exit: 1, status: "failed", code: "BUDGET", usage: { inputTokens: 3000 } });
    expect([s.model.requests.length, readdirSync(s.cwd)]).toEqual([3, []]);
    // The next turn has a budget of its own, and a history that the provider takes.
    expect(await resultOf(s, ["--continue", ...args])).toMatchObject({ exit: 0, content: "Done" });
  });

  test("an answer that passes the limit fails, and one that meets it does not", async () => {
    using s = oneShot({ text: "Done", usage });
    expect((await resultOf(s, ["--max-tokens", "1099"])).code).toBe("BUDGET");
    expect((await resultOf(s, ["--max-tokens", "1100"])).status).toBe("done");
  });

  test("a subagent spends its parent's budget, and the parent's next call does not start", async () => {
    const lead = { calls: [TASK, ...WRITE.calls], usage };
    using s = oneShot(({ system }) => (system.includes("You help.") ? LOOK : lead), helper());
    expect((await resultOf(s, [...ALLOW, "--max-tokens", "2500"])).code).toBe("BUDGET");
    expect([s.model.requests.length, readdirSync(s.cwd)]).toEqual([3, []]);
  });

  test("subagents that run side by side share the steps", async () => {
    const lead = { calls: [TASK, TASK, TASK, TASK] };
    using s = oneShot(({ system }) => (system.includes("You help.") ? LOOK : lead), {
      ...helper(),
      ...limits("steps = 3"),
    });
    expect((await resultOf(s, ALLOW)).code).toBe("MAX_TURNS");
    expect(s.model.requests).toHaveLength(3);
  });

  test("a compaction counts", async () => {
    using s = oneShot(({ system }) =>
      system.includes("Summarise") ? { text: "Summary", usage } : "word ".repeat(8000),
    );
    await s.run("One");
    const result = await resultOf(s, ["--continue", "--context-window", "8000", "--max-tokens", "1000"]);
    expect([result.code, s.model.requests.length]).toEqual(["BUDGET", 2]);
  });

  test("a server that counts nothing is estimated", async () => {
    using s = oneShot({ ...LOOK, usage: { input: 0, output: 0 } });
    const result = await resultOf(s, [...ALLOW, "--model", MODELS.chat, "--max-tokens", "500"]);
    expect([result.code, result.usage.inputTokens, s.model.requests.length]).toEqual(["BUDGET", 0, 1]);
  });

  test("time that is up stops a reply that never ends", async () => {
    using s = oneShot({ text: "On and on", hold: FOREVER });
    const result = await resultOf(s, ["--timeout", "1"]);
    expect(result).toMatchObject({ exit: 1, code: "BUDGET", message: expect.stringContaining("1 second") });
  });

  test.each([
    ["the main model", ["--model", MODELS.chat], {}, MODELS.chat],
    ["a fallback", ["--fallback-model", MODELS.chat], {}, MODELS.chat],
    ["a subagent's model", [], helper("model: anthropic/claude-new"), "anthropic/claude-new"],
  ])("a cost limit needs the price of %s", async (_, args, files, model) => {
    using s = oneShot("unused", { ...files, ...limits("cost = 1") });
    const refusal = { code: 1, stderr: expect.stringContaining(`the price of ${model} is not known`) };
    expect(await s.run("Go", args)).toMatchObject(refusal);
    expect(
      await runAb(["serve", "--bundle", s.bundle, "--port", "0", ...args], { env: s.env }),
    ).toMatchObject(refusal);
    expect(s.model.requests).toEqual([]);
  });

  test("each model can be given a price of its own", async () => {
    const reply = ({ system, last }) =>
      system.includes("You help.") || last.role === "tool"
        ? { text: "Done.", usage }
        : { calls: [TASK], usage };
    using s = oneShot(reply, { ...helper("model: anthropic/claude-new"), ...limits("cost = 1") });
    const prices = ["model=claude-new,input=100,output=0", "input=1,output=0"];
    const flags = prices.flatMap((price) => ["--price", price]);
    expect((await resultOf(s, [...flags, ...ALLOW])).usage.costUsd).toBeCloseTo(0.102, 6);
    s.env.AB_PRICE = prices.join("; ");
    expect((await resultOf(s, ALLOW)).usage.costUsd).toBeCloseTo(0.102, 6);
  });

  test.each([
    ["--max-cost", "0"],
    ["--max-cost", "$1"],
    ["--max-tokens", "0"],
    ["--timeout", "1.5"],
  ])("%s %s is refused", async (flag, value) => {
    expect(await runAb(["agent", "-p", "Go", flag, value])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(flag),
    });
  });
});

describe.concurrent("across a restart during an approval", () => {
  /** The second server is given no limit. */
  async function restarted(limit, meanwhile = async () => {}) {
    const project = scratch();
    const { model, start } = deployment([WRITE, { text: "Done", usage }], { args: ["--project", project] });
    const first = await start(limit);
    const before = await connect(first);
    const sessionId = await before.create();
    const requestId = before.send("session-message", { sessionId, content: "Go" });
    const question = await before.next("question");
    await first.stop("SIGKILL");
    await meanwhile();
    const second = await start();
    const client = await connect(second);
    await client.request("session-resume", { sessionId, after: 0 });
    await client.answer(question, true);
    const { payload } = await client.end(requestId);
    await Promise.all([second.stop(), model.stop()]);
    return [payload.code, readdirSync(project)];
  }

  test("the limit and what was spent both hold", async () => {
    expect(await restarted(["--max-tokens", "1500"])).toEqual(["BUDGET", ["a.txt"]]);
  });

  test("time that ran out meanwhile keeps the call from running", async () => {
    expect(await restarted(["--timeout", "3"], () => Bun.sleep(3000))).toEqual(["BUDGET", []]);
  });
});
