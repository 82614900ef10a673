import { expect, test } from "bun:test";
import { join } from "node:path";
import { BUILTIN_NAMES, builtinOf } from "../../src/wire/tools/builtin-tools.ts";
import { ROOT, runAb } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";

/** Too many skills to list, a subagent and a document, so that every built-in tool is offered. */
const LARGE = {
  "knowledge/a.md": "A fact.",
  "subagents/helper.md": "---\ndescription: Helps\n---\nHelp.",
  ...Object.fromEntries(
    Array.from({ length: 30 }, (_, index) => [
      `skills/s${index}/SKILL.md`,
      `---\nname: s${index}\ndescription: ${"Does a thing. ".repeat(70)}\n---\nBody`,
    ]),
  ),
};

async function firstRequest(files) {
  using s = oneShot([{ text: "Hello" }], { ...LARGE, ...files });
  expect(await s.run("Go")).toMatchObject({ code: 0, stderr: "" });
  expect((await runAb(["validate", s.bundle])).stderr).not.toContain("search_catalogue");
  const [{ tools, system }] = s.model.requests;
  return { tools, system, names: tools.map(({ name }) => name) };
}

test.concurrent("each record has its tool, whose schema requires the record's subject", async () => {
  const { tools, names } = await firstRequest({});
  expect(names).toEqual(BUILTIN_NAMES);
  for (const { name, input } of tools) expect(input.required).toContain(builtinOf(name).subject);
});

test.concurrent("the manifest may name search_catalogue, and need not", async () => {
  for (const list of ['["skill", "search_catalogue"]', '["skill"]']) {
    const { names } = await firstRequest({ "chainless-agent.toml": `id = "a"\ntools = ${list}\n` });
    expect(names).toEqual(["skill", "search_catalogue"]);
  }
});

test.concurrent("where a rule denies search_catalogue, everything is listed", async () => {
  const { names, system } = await firstRequest({ "policies/approval.json": { deny: ["search_catalogue"] } });
  expect(names).not.toContain("search_catalogue");
  expect(system).not.toContain("search_catalogue");
  expect(system).toContain("- s29: Does a thing.");
});

test("no other file lists the built-in tools", async () => {
  // The other names are also kinds of call, intents or decisions.
  const telling = BUILTIN_NAMES.filter((name) => !/^(read|write|edit|fetch|ask)$/.test(name));
  const listing = [];
  for (const file of new Bun.Glob("src/**/*.{ts,tsx}").scanSync(ROOT)) {
    const source = await Bun.file(join(ROOT, file)).text();
    const named = telling.filter((name) =>
      new RegExp(`(?<!name: )"${name}"|^ +${name}: ["{]`, "m").test(source),
    );
    if (named.length > 2) listing.push(file);
  }
  // A host's adapter says which of them each of its own tools amounts to. Claude Code's is the loader's too.
  const adapter = /^src\/(hosts\/\w+\/host|bundle\/plugin\/(vocabulary|tool-names))\.ts$/;
  expect(listing.filter((file) => !adapter.test(file))).toEqual(["src/wire/tools/builtin-tools.ts"]);
});
