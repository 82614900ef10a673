import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratch, writeFiles } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";

const FLAG = "--project-instructions";

/** What the model is told in a repository with these files and links. */
async function told(files, { links = {}, folder = ".", bundle = {}, args = [FLAG] } = {}) {
  using setup = oneShot("Fine.", bundle, files);
  Bun.spawnSync(["git", "init", "-q"], { cwd: setup.cwd });
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(setup.cwd, name));
  const { code, stderr } = await setup.run("Go", ["--trust", ...args], { cwd: join(setup.cwd, folder) });
  expect(code).toBe(0);
  const { system } = setup.model.requests[0];
  return { words: system.match(/WORD_\w+/g) ?? [], system, stderr };
}

test.concurrent.each([
  ["nothing without a terminal or the flag", { "AGENTS.md": "WORD_a" }, { args: [] }, []],
  ["AGENTS.md before CLAUDE.md", { "AGENTS.md": "WORD_a", "CLAUDE.md": "WORD_c" }, {}, ["WORD_a"]],
  [
    "each folder from the repository's top, and each file once",
    {
      "AGENTS.md": "WORD_top",
      "a/CLAUDE.md": "@../AGENTS.md",
      "a/b/CLAUDE.md": "WORD_own",
      "z/AGENTS.md": "WORD_z",
    },
    { folder: "a/b" },
    ["WORD_top", "WORD_own"],
  ],
  [
    "imports, but not in code or in a circle",
    {
      "CLAUDE.md": "WORD_c, see @docs/a.md. Not `@b.md`\n```\n@b.md\n```",
      "docs/a.md": "WORD_a @../CLAUDE.md",
      "b.md": "WORD_b",
    },
    {},
    ["WORD_c", "WORD_a"],
  ],
])("the model gets %s", async (_, files, options, words) => {
  expect((await told(files, options)).words).toEqual(words);
});

test.concurrent("what read would refuse or ask about is left out, and named", async () => {
  const outside = join(scratch({ "x.md": "WORD_outside" }), "x.md");
  const files = {
    "key.txt": "WORD_above",
    "app/CLAUDE.md": `WORD_own @.env @denied.md @asked.md @../key.txt @${outside}`,
    "app/.env": "WORD_secret",
    "app/denied.md": "WORD_denied",
    "app/asked.md": "WORD_asked",
  };
  const bundle = { "policies/approval.json": { deny: ["read(denied.md)"], ask: ["read(asked.md)"] } };
  const { words, stderr } = await told(files, { folder: "app", bundle, links: { "AGENTS.md": outside } });
  expect(words).toEqual(["WORD_own"]);
  expect(stderr.match(/is left out/g)).toHaveLength(5);
});

test.concurrent("a long file is cut, and the nearest folder's is kept whole", async () => {
  const files = { "AGENTS.md": `WORD_top ${"x ".repeat(50_000)} WORD_end`, "a/AGENTS.md": "WORD_own" };
  const { words, stderr } = await told(files, { folder: "a" });
  expect(words).toEqual(["WORD_top", "WORD_own"]);
  expect(stderr).toContain("../AGENTS.md is cut short");
});

test.concurrent("a bundle that is the project is told its AGENTS.md once", async () => {
  using setup = oneShot("Fine.", { "AGENTS.md": "WORD_a", "CLAUDE.md": "@AGENTS.md" });
  await setup.run("Go", [FLAG], { cwd: setup.bundle });
  expect(setup.model.requests[0].system.match(/WORD_a/g)).toHaveLength(1);
});

test.concurrent("a change arrives as a later message, and only once", async () => {
  using setup = oneShot("Fine.", {}, { "AGENTS.md": "WORD_old" });
  await setup.run("one", [FLAG]);
  writeFiles(setup.cwd, { "AGENTS.md": "WORD_new" });
  await setup.run("two", [FLAG, "--continue"]);
  await setup.run("three", [FLAG, "--continue"]);
  const [first, , last] = setup.model.requests;
  expect(last.system).toBe(first.system);
  expect(JSON.stringify(last.messages).match(/WORD_\w+/g)).toEqual(["WORD_new"]);
});
