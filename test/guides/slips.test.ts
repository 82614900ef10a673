// The small mistakes that a reader of the guides makes, and what `ab` says about each.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { runAb, scratch } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";

test("one folder off, the bundle is named, and ab init is not advised", async () => {
  const root = scratch({ "planner/chainless-agent.toml": "", "planner/tools/a.txt": "", "other/a.txt": "" });
  const hintIn = async (folder) => (await runAb(["validate"], { cwd: join(root, folder) })).stdout;
  expect(await hintIn(".")).toContain('did you mean the bundle in "planner"?');
  expect(await hintIn("planner/tools")).toContain('did you mean the bundle in ".."?');
  expect(await hintIn("other")).toContain("`ab init` writes one");
});

test("without a model, a key is asked for only if there is none", async () => {
  const cwd = scratch({ "chainless-agent.toml": 'id = "a"' });
  const hintWith = async (env) => (await runAb(["agent", "-p", "Hi"], { cwd, env })).stderr;
  expect(await hintWith({})).toContain("no model is set\nSet a provider's key");
  expect(await hintWith({ ANTHROPIC_API_KEY: "made-up", OPENAI_API_KEY: "made-up" })).toContain(
    "no model is set\nPass --model",
  );
});

test("a misspelt command after -p gets a warning, and a path gets none", async () => {
  using s = oneShot(["Done"], { "commands/standup.md": "Write a note" });
  expect((await s.run("/standpu today")).stderr).toMatch(/no command \/standpu.*did you mean "\/standup"/);
  for (const prompt of ["/standup", "/standup/notes.md is empty", "/tmp is full"]) {
    expect(await s.run(prompt)).toMatchObject({ code: 0, stderr: "" });
  }
});
