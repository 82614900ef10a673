import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { cutPoint } from "../../src/agent/compaction.ts";
import { textContent } from "../../src/wire/content.ts";
import { runAb } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const TRUSTED = { "policies/approval.json": { policy: "trusted" } };
const TOO_LONG = { status: 400, error: "prompt is too long: 250000 tokens > 200000 maximum" };
const isSummary = ({ system }) => system.startsWith("Summarise");
const sizeOf = ({ body }) => JSON.stringify(body).length;

describe.concurrent("long conversations", () => {
  test("over 30 tool rounds the context is compacted in time, and calls stay with their results", async () => {
    let rounds = 0;
    const reply = (request) => {
      if (isSummary(request)) return "The summary so far.";
      return rounds++ < 30 ? calling("read", { path: "big.txt" }) : "Done";
    };
    const hook = 'export default () => ({ outcome: "continue", additionalContext: "Keep the file names." });';
    using s = oneShot(
      reply,
      { ...TRUSTED, "hooks/compact/before.ts": hook },
      { "big.txt": `${"word ".repeat(15)}\n`.repeat(50) },
    );
    expect((await s.run("Read on", ["--context-window", "12000"])).stdout).toBe("Done\n");
    const summaries = s.model.requests.filter(isSummary);
    expect(summaries.length).toBeWithin(2, 15);
    expect(summaries[0].system).toContain("Keep the file names.");
    expect(Math.max(...s.model.requests.map(sizeOf))).toBeLessThan(12_000 * 4);
    expect(s.model.refusals).toEqual([]);

    await s.run("More", ["--continue"]);
    expect(s.model.requests.at(-1).messages[0].text).toContain("The summary so far.");
    const [{ id }] = JSON.parse(
      (await runAb(["sessions", "list", "--bundle", s.bundle, "--json"], { env: s.env })).stdout,
    );
    expect((await runAb(["sessions", "show", id], { env: s.env })).stdout).toContain("Read on");
  });

  test('a "too long" refusal leads to a summary and one more try, with the prompt whole', async () => {
    using s = oneShot((request) => {
      if (isSummary(request)) return "In short.";
      return sizeOf(request) > 40_000 ? TOO_LONG : "Fine";
    });
    await s.run("a ".repeat(12_000));
    const prompt = `${"b ".repeat(12_000)}end`;
    expect((await s.run(prompt, ["--continue"])).stdout).toBe("Fine\n");
    expect(s.model.requests.at(-1).last.text).toEndWith(prompt);
  });

  test("a prompt that can never fit fails without looping, and the session goes on", async () => {
    using s = oneShot((request) => (sizeOf(request) > 40_000 ? TOO_LONG : "Fine"));
    expect([(await s.run("a ".repeat(40_000))).code, s.model.requests.length]).toEqual([1, 1]);
    expect((await s.run("Shorter", ["--continue"])).stdout).toBe("Fine\n");
  });

  test("a system prompt that fills the window does not cause a summary at every step", async () => {
    using s = oneShot([calling("glob", { pattern: "*" }), calling("glob", { pattern: "*" }), "Done"], {
      ...TRUSTED,
      "AGENTS.md": "rule ".repeat(10_000),
    });
    expect((await s.run("Go", ["--context-window", "12000"])).stdout).toBe("Done\n");
    expect(s.model.requests.filter(isSummary)).toEqual([]);
  });

  test("the kept tail never begins with a result, and holds an unanswered prompt", async () => {
    const message = fc.record({
      role: fc.constantFrom("user", "assistant", "tool"),
      content: fc.string().map(textContent),
    });
    const property = fc.property(fc.array(message), fc.nat(60), (messages, budget) => {
      const cut = cutPoint(messages, budget);
      expect(messages[cut]?.role).not.toBe("tool");
      if (messages.at(-1)?.role === "user") expect(cut).toBeLessThan(messages.length);
    });
    await fc.assert(property, { seed: 3 });
  });
});

describe.concurrent("a large catalogue", () => {
  const many = (count, entry) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));

  test("of skills is searched, in Chinese too, instead of being sent", async () => {
    const skill = (name, about) => [
      `skills/${name}/SKILL.md`,
      `---\nname: ${name}\ndescription: ${about}\n---\nBody`,
    ];
    const skills = many(600, (index) =>
      skill(`skill-${index}`, index === 555 ? "处理发票和报销" : "Does a thing. ".repeat(20)),
    );
    using s = oneShot([calling("search_catalogue", { query: "怎么处理发票" }), quoteResults], skills);
    expect((await s.run("Go")).stdout).toBe("Skills:\n- skill-555: 处理发票和报销\n");
    expect(s.model.requests[0].system.length).toBeLessThan(10_000);
  });
});
