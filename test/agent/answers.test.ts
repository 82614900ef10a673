import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/ab.ts";
import { calling, oneShot, quoteResults, resultOf } from "../support/agent.ts";
import { MODELS } from "../support/mocks/mock-model.ts";

const WRITE = calling("write", { path: "a.txt", content: "b" });
const SCHEMA = {
  type: "object",
  properties: { score: { type: "integer", minimum: 1 } },
  required: ["score"],
  additionalProperties: false,
};
const SCORER = { "chainless-agent.toml": 'outputSchema = "s/score.json"', "s/score.json": SCHEMA };

describe.concurrent("what is no answer", () => {
  const cases = Object.values(MODELS).flatMap((model) => ["length", "refusal"].map((stop) => [model, stop]));
  test.each(cases)("%s, %s: no call runs, and the session goes on", async (model, stop) => {
    using s = oneShot([{ ...WRITE, reasoning: "Hm.", text: "Half", stop }, "Whole"]);
    const args = ["--model", model, "--allow", "write"];
    const result = await resultOf(s, args);
    expect(result).toMatchObject({ exit: 1, status: "incomplete", stop, reason: expect.any(String), model });
    expect(result.stderr).toContain(result.reason);
    expect(readdirSync(s.cwd)).toEqual([]);

    expect(await resultOf(s, [...args, "--continue"])).toMatchObject({ exit: 0, content: "Whole" });
    expect(s.model.refusals).toEqual([]);
    expect(JSON.stringify(s.model.requests[1].messages)).toContain("none of its tool calls ran");
  });

  test("an empty reply is asked for again, twice at most", async () => {
    using late = oneShot(({ last }) => (last.text.includes("was empty") ? "Here" : { text: " " }));
    expect(await resultOf(late)).toMatchObject({ exit: 0, content: "Here" });
    using never = oneShot({ reasoning: "Only thoughts." });
    expect(await resultOf(never)).toMatchObject({ exit: 1, status: "incomplete", stop: "empty" });
    expect([never.model.requests.length, never.model.refusals]).toEqual([3, []]);
  });

  test("a subagent's cut-off answer fails its call", async () => {
    using s = oneShot(
      (request) => {
        if (request.system.includes("You help.")) return { text: "No faults in", stop: "length" };
        return request.last.role === "tool"
          ? quoteResults(request)
          : calling("task", { agent: "helper", prompt: "Look" });
      },
      { "subagents/helper.md": "---\ndescription: Helps\n---\nYou help." },
    );
    const { content } = await resultOf(s, ["--allow", "task"]);
    expect(content).toMatch(/did not finish.*cut off.*No faults in/s);
    expect(s.model.requests.at(-1).last.isError).toBe(true);
  });

  test.each(["length", "refusal"])("a summary that ends with %s replaces nothing", async (stop) => {
    using s = oneShot(({ system }) =>
      system.includes("Summarise") ? { text: "The user", stop } : "word ".repeat(8000),
    );
    await s.run("Remember 1234");
    const failed = await resultOf(s, ["--continue", "--context-window", "8000"]);
    expect(failed).toMatchObject({ exit: 1, message: expect.stringContaining("nothing was compacted") });
    await s.run("Again", ["--continue"]);
    expect(s.model.requests.at(-1).messages[0].text).toContain("1234");
  });
});

describe.concurrent("structured output", () => {
  test("the schema goes with every step, but not to a subagent", async () => {
    using s = oneShot(
      ({ system, last }) => {
        if (system.includes("You help.")) return "Plain words";
        return last.role === "tool" ? '{"score": 3}' : calling("task", { agent: "helper", prompt: "Look" });
      },
      { ...SCORER, "subagents/helper.md": "---\ndescription: Helps\n---\nYou help." },
    );
    expect(await resultOf(s, ["--allow", "task"])).toMatchObject({ exit: 0, output: { score: 3 } });
    const seen = s.model.requests.map(({ body, system }) => [
      body.output_config?.format?.schema.required,
      system.includes(JSON.stringify(SCHEMA)),
    ]);
    expect(seen).toEqual([
      [["score"], true],
      [undefined, false],
      [["score"], true],
    ]);
  });

  test("the model is told each fault, and stdout has only the JSON that fits", async () => {
    using s = oneShot(["Three", '{"score": 0, "x": 1}', 'Here it is:\n```json\n{"score": 3}\n```'], SCORER);
    expect(await s.run("Rate")).toMatchObject({ code: 0, stdout: '{"score": 3}\n' });
    const [, first, second] = s.model.requests.map(({ last }) => last.text);
    expect(first).toContain("not JSON");
    expect(second).toContain('"score": 0 is less than 1. "x" is not allowed.');
  });

  test.each([
    '{"score": "3"}',
    'I could not look. An answer would be\n```json\n{"score": 3}\n```',
    '```json\n{"score": 3}\n```\nBut that is a guess.',
    '```json\n{"score": 3}\n```\n```json\n{"score": 4}\n```',
  ])("%j fails the turn after two corrections", async (text) => {
    using s = oneShot(text, SCORER);
    expect(await resultOf(s)).toMatchObject({ exit: 1, status: "failed", code: "OUTPUT_INVALID" });
    expect(s.model.requests).toHaveLength(3);
  });

  test("a schema that comes or goes later leaves the start of the request as it was", async () => {
    using s = oneShot(["Words", "[]", "Words"]);
    const file = join(scratch({ "list.json": { type: "array" } }), "list.json");
    await s.run("One");
    expect(await resultOf(s, ["--continue", "--output-schema", file])).toMatchObject({ output: [] });
    expect((await s.run("Three", ["--continue"])).stdout).toBe("Words\n");
    const [first, second, third] = s.model.requests;
    expect([second.system, third.system]).toEqual([first.system, first.system]);
    expect(third.messages.slice(0, second.messages.length)).toEqual(second.messages);
    expect(JSON.stringify(third.messages)).toMatch(/fits this JSON Schema.*no longer have to be JSON/);
  });

  test("the operator's schema is checked at start", async () => {
    using s = oneShot("unused");
    const file = join(scratch({ "s.json": { type: "object", requried: ["a"] } }), "s.json");
    const { code, stderr } = await s.run("Go", ["--output-schema", file]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/s\.json:1:\d+.*did you mean "required"/)]);
    expect((await s.run("Go", ["--output-schema", "/dev/null"])).stderr).toContain("is not a regular file");
  });
});
