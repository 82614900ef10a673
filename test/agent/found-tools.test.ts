import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { CATALOGUE } from "../support/prefix.ts";
import { served } from "../support/socket.ts";

const TRUSTED = { ...CATALOGUE, "policies/approval.json": { policy: "trusted" } };
const SEARCH = calling("search_catalogue", { query: "topic77x" });
const wrapped = (name, input) => calling("call_found_tool", { name, input });

describe.concurrent("a tool that a search finds", () => {
  test("comes with its schema, and can be called through the fixed tool or by name", async () => {
    const steps = [SEARCH, wrapped("t77", { id: 1 }), wrapped("t77", '{"id": 2}'), calling("t77", { id: 3 })];
    using s = oneShot([...steps, "Done"], TRUSTED);
    await s.run("Go");
    const [found, ...results] = s.model.requests.slice(1).map(({ last }) => last.text);
    expect(JSON.parse(found.split("\n")[1])).toEqual({
      name: "t77",
      description: "Looks up topic77x",
      input: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
    });
    expect(results).toEqual(["t77 got 1", "t77 got 2", "t77 got 3"]);
    expect(new Set(s.model.requests.map(({ tools }) => JSON.stringify(tools))).size).toBe(1);
  });

  test("is named truly to hooks, approvals, events and the history", async () => {
    const before = `export default ({ toolName, toolInput }) =>
      ({ outcome: "continue", additionalContext: JSON.stringify([toolName, toolInput]) });`;
    const files = {
      ...CATALOGUE,
      "policies/approval.json": { policy: "strict" },
      "hooks/tool/before.ts": before,
    };
    await using s = await served([wrapped("t77", '{"id": 1}'), quoteResults], { files });
    const end = s.client.say(s.sessionId, "Go");
    const question = await s.client.next("question");
    expect(JSON.stringify(question)).toContain("Allow t77 with");
    await s.client.answer(question, true);
    expect((await end).payload.content).toBe('t77 got 1\n["t77",{"id":1}]');
    expect(s.client.all("tool.call.started")[0].payload).toMatchObject({ tool: "t77", args: { id: 1 } });
    const shown = await runAb(["sessions", "show", s.sessionId], { env: s.env });
    expect(shown.stdout).toContain("t77");
    expect(shown.stdout + JSON.stringify(s.client.frames)).not.toContain("call_found_tool");
  });

  test("is stopped by a rule on its own name, and a call that is wrapped wrongly runs nothing", async () => {
    const calls = [
      { name: "t77", input: { id: 1 } },
      { name: "t1", input: { id: 1 }, dryRun: true },
      { input: { id: 1 } },
      { name: "t1", input: {} },
    ].map((args) => ({ tool: "call_found_tool", args }));
    const policy = { policy: "trusted", deny: ["t77"] };
    using s = oneShot([{ calls }, quoteResults], { ...CATALOGUE, "policies/approval.json": policy });
    expect((await s.run("Go")).stdout.trim().split("\n")).toEqual([
      "Denied: a rule forbids t77",
      expect.stringContaining('takes only "name"'),
      expect.stringContaining('takes only "name"'),
      expect.stringContaining('Invalid input for t1: it does not have required property "id"'),
    ]);
  });

  test("is never cut in the middle of its schema, however large the matches are", async () => {
    const large = (n) => [
      `tools/big${n}.ts`,
      `export default { description: "Huge", input: { type: "object", title: "${"x".repeat(10_000)}" }, run() {} };`,
    ];
    const files = Object.fromEntries(Array.from({ length: 8 }, (_, n) => large(n)));
    using s = oneShot([calling("search_catalogue", { query: "huge" }), quoteResults], files);
    const lines = (await s.run("Go")).stdout.trim().split("\n").slice(1);
    expect(lines.slice(0, 2).map((line) => JSON.parse(line).input.title.length)).toEqual([10_000, 10_000]);
    expect(lines.slice(2)).toEqual(Array(6).fill(expect.stringContaining("Search for its name")));
  });

  test("is itself in an eval, whose recording notices when the tool changes", async () => {
    const test = 'prompt = "Go"\n[[expect.calls]]\ntool = "t77"\nargs = { id = 1 }\n';
    using s = oneShot([SEARCH, wrapped("t77", { id: 1 }), "Done"], { ...TRUSTED, "evals/a.toml": test });
    const evaluate = (...flags) => runAb(["eval", "--bundle", s.bundle, ...flags], { env: s.env });
    expect(await evaluate("--record")).toMatchObject({ code: 0 });
    expect(readFileSync(join(s.bundle, "evals/a.script.json"), "utf8")).not.toContain("call_found_tool");
    expect(await evaluate()).toMatchObject({ code: 0 });
    writeFiles(s.bundle, { "tools/t77.ts": CATALOGUE["tools/t77.ts"].replace("integer", "number") });
    expect((await evaluate()).stdout).toContain("the tool t77 has changed");
  });

  test("cannot have the fixed tool's name", async () => {
    const bundle = makeBundle({ "tools/call_found_tool.ts": CATALOGUE["tools/t1.ts"] });
    const { stdout, stderr } = await runAb(["validate", bundle]);
    expect(stdout + stderr).toContain('a built-in tool is named "call_found_tool" too');
  });
});
