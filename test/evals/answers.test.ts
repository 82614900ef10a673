import { describe, expect, test } from "bun:test";
import { runAb, writeFiles } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";

const SCHEMA = { "chainless-agent.toml": '[outputSchema]\ntype = "object"' };
const withCase = (expectations) => ({ "evals/a.toml": `prompt = "Go"\n[expect]\n${expectations}` });
const evaluate = ({ bundle, env }, ...args) => runAb(["eval", bundle, ...args], { env });

describe.concurrent("evals", () => {
  test.each([
    ["{ ok = false, notes = [{ line = 2 }] }", 0],
    ["{ ok = true }", 1],
    ["{ notes = [] }", 1],
    ["{ notes = [{ line = 3 }] }", 1],
    ["{ missing = false }", 1],
  ])("output = %s exits with %i", async (output, code) => {
    const answer = '{"ok": false, "notes": [{"line": 1}, {"line": 2, "text": "a"}]}';
    using s = oneShot(answer, { ...SCHEMA, ...withCase(`output = ${output}`) });
    const stdout = expect.stringContaining(code ? "the output should include" : "1 passed");
    expect(await evaluate(s, "--live")).toMatchObject({ code, stdout });
  });

  test("a cut-off answer fails a case, unless the case expects that", async () => {
    using s = oneShot({ text: "Hello", stop: "length" }, withCase('contains = "Hello"'));
    expect(await evaluate(s, "--live")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("cut off"),
    });
    writeFiles(s.bundle, withCase('error = "cut off"'));
    expect((await evaluate(s, "--live")).code).toBe(0);
  });

  test("a judge that is cut off gives no pass", async () => {
    const reply = ({ system }) => (system.includes("You grade") ? { text: "PASS", stop: "length" } : "Hello");
    using s = oneShot(reply, withCase('rubric = "It greets."'));
    expect(await evaluate(s, "--live")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("no verdict"),
    });
  });

  test("a run that needed asking again is recorded, and holds until the schema changes", async () => {
    const replies = [{ text: "" }, "Words", '{"ok": true}'];
    using s = oneShot(() => replies.shift(), { ...SCHEMA, ...withCase("output = { ok = true }") });
    expect((await evaluate(s, "--record")).code).toBe(0);
    expect((await evaluate(s)).code).toBe(0);
    writeFiles(s.bundle, { "chainless-agent.toml": 'outputSchema = { type = "object", required = ["ok"] }' });
    expect((await evaluate(s)).stdout).toContain("the output schema has changed");
  });

  test("limits apply, and --timeout is still for the run", async () => {
    using s = oneShot("Hello", withCase('contains = "Hello"'));
    expect((await evaluate(s, "--live", "--max-tokens", "5")).stdout).toContain("limit of 5 tokens");
    using slow = oneShot(() => new Promise(() => {}), withCase('contains = "Hello"'));
    expect((await evaluate(slow, "--live", "--timeout", "1")).stdout).toContain("longer than --timeout");
  });
});
