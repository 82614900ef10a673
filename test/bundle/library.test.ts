import { expect, test } from "bun:test";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { SCHEMAS } from "../../scripts/schemas.ts";
import * as library from "../../src/index.ts";
import { makeBundle, ROOT, runAb, scratch, withPackages } from "../support/ab.ts";

test("the specification's debugging script works", async () => {
  const root = makeBundle({ "AGENTS.md": "Be brief.\n", "USER.md": "## A\nx", "policies/sandbox.json": {} });
  const bundle = await library.loadBundle(root);
  expect(JSON.parse(JSON.stringify(bundle))).toMatchObject({
    manifest: { id: "test-agent" },
    agentsMd: "Be brief.\n",
    userMd: "## A\nx",
    mcpConfig: null,
    approvalPolicy: null,
    sandboxPolicy: {},
    diagnostics: [],
  });
  expect(library.resolveBundle(bundle)).toMatchObject({
    systemPrompt: library.compileAgentsMd(bundle.agentsMd),
    memorySeed: [{ heading: "A", content: "x" }],
    mcpServers: [],
    policies: { approval: { policy: "strict" } },
  });
});

test("loadBundle rejects a folder that is no bundle", async () => {
  await expect(library.loadBundle(scratch())).rejects.toThrow("manifest not found");
  await expect(library.loadBundle(join(scratch(), "absent"))).rejects.toThrow("no bundle at");
});

test("the validators list what is wrong", () => {
  expect(library.validateManifest({ mode: "lan", author: "me" })).toEqual([]);
  expect(library.validateManifest({ mode: "cloud", id: 1 })).toHaveLength(2);
  expect(library.validateManifest(null)).toHaveLength(1);
  expect(library.validateMcpServerConfig({ name: "a", command: "x" })).toEqual([]);
  expect(library.validateMcpServerConfig({ name: "a" })).toEqual([expect.stringContaining('"command"')]);
});

test("applyUserMemorySeed writes each heading once for each user", async () => {
  const memories = [];
  const store = {
    add: (memory) => memories.push(memory),
    recall: ({ scopeId }) => memories.filter((memory) => memory.scopeId === scopeId),
  };
  const apply = (text, userId) =>
    library.applyUserMemorySeed(library.parseUserMdSeed(text), store, { userId });
  expect(await apply("## A\nx")).toEqual({ seeded: 1, skipped: 0 });
  expect(await apply("## A\nchanged\n## B\ny")).toEqual({ seeded: 1, skipped: 1 });
  expect(await apply("## A\nz", "bo")).toEqual({ seeded: 1, skipped: 0 });
  expect(memories.map(({ scope, content }) => `${scope} ${content}`)).toEqual(["user x", "user y", "user z"]);
});

test.each(Object.keys(SCHEMAS))("%s is current (if not: bun scripts/schemas.ts)", async (path) => {
  expect(await Bun.file(join(ROOT, path)).json()).toEqual(SCHEMAS[path]);
});

test("an editor's validator takes each dialect of mcp.json, and spots a misspelt key", () => {
  const validator = new Validator(SCHEMAS["schemas/mcp.schema.json"], "7");
  const dialects = (entry) => [{ servers: [entry] }, { mcpServers: { s: entry } }, { s: entry }];
  const verdicts = (entry) => dialects(entry).map((file) => validator.validate(file).valid);
  expect(verdicts({ command: "x", env: { A: "b" } })).toEqual([true, true, true]);
  expect(verdicts({ comand: "x" })).toEqual([false, false, false]);
});

test("under Node, every export is there and gives what it gives under Bun", async () => {
  const cwd = scratch({
    "bunfig.toml": 'preload = ["./absent.ts"]',
    "b/chainless-agent.toml": 'mode = "hosted"',
    "b/USER.md": "## 喜好\nx",
    "b/skills/s/SKILL.md": "---\nname: s\ndescription: d\n---\n",
    "b/tools/t.ts": "export default {",
  });
  const use = async (library) => {
    const bundle = await library.loadBundle("b");
    const seeds = library.parseUserMdSeed(bundle.userMd);
    return JSON.stringify([
      Object.keys(library)
        .filter((name) => !["default", "module.exports"].includes(name))
        .sort(),
      library.resolveBundle(bundle),
      library.validateManifest({ mdoe: 1, limits: { cost: "x" } }),
      library.validateMcpServerConfig({ name: "a", transport: "sse", headers: 1 }),
      await library.applyUserMemorySeed(seeds, { add() {}, recall: () => [] }),
      await library.loadBundle(".").catch(({ code, message }) => [code, message]),
    ]);
  };
  const script = (file) => `console.log(await (${use})(await import(${JSON.stringify(join(ROOT, file))})))`;
  const inNode = await runAb(["--input-type=module", "-e", script("lib/index.cjs")], { binary: "node", cwd });
  const inBun = await runAb(["-e", `process.chdir("${cwd}"); ${script("src/index.ts")}`], {
    binary: process.execPath,
  });
  expect(inBun.stdout).toContain("BUNDLE_NOT_FOUND");
  expect(inNode).toEqual(inBun);
});

test("the published types are the source's", async () => {
  const cwd = scratch({
    "check.ts": `import * as source from "${ROOT}/src/index.ts";
      import type * as published from "${ROOT}/lib/index.cjs";
      ({ ${Object.keys(library).map((name) => `${name}: source.${name}`)} }) satisfies Partial<typeof published>;`,
    "tsconfig.json": { extends: `${ROOT}/tsconfig.json`, include: ["check.ts"] },
  });
  expect(await Bun.$`${ROOT}/node_modules/.bin/tsc`.cwd(withPackages(cwd)).nothrow().text()).toBe("");
});
