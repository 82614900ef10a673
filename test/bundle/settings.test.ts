import { expect, test } from "bun:test";
import { SCHEMAS } from "../../scripts/schemas.ts";
import { loadBundle, resolveBundle, validateManifest } from "../../src/index.ts";
import { schemaFaults } from "../../src/wire/tools/json-schema.ts";
import { makeBundle, ROOT, runAb } from "../support/ab.ts";

const load = async (manifest, files) =>
  resolveBundle(await loadBundle(makeBundle({ "chainless-agent.toml": manifest, ...files })));

test.each([
  ['effort = "hihg"', "1:10", 'did you mean "high"'],
  ["temperature = 3", "1:15", "from 0 to 2"],
  ['fallbackModels = "a/b"', "1:18", "a list of strings"],
  ["limits = 5", "1:10", "a table"],
  ["[limit]\ncost = 1", "1:1", 'did you mean "limits"'],
  ["[limits]\ncosts = 1", "2:1", 'did you mean "cost"'],
  ["[limits]\ncost = 0", "2:8", "above 0"],
  ["[limits]\ncost = nan", "2:8", "above 0"],
  ['output_schema = "s.json"', "1:1", 'did you mean "outputSchema"'],
  ['outputSchema = "none.json"', "1:16", "no file"],
  ['outputSchema = "../s.json"', "1:16", "no file"],
  ['outputSchema = "/s.json"', "1:16", "no file"],
  ['[outputSchema.properties.a]\ntype = "text"', "2:1", '"type" must be'],
  ["[outputSchema]\npropertys = {}", "2:1", 'did you mean "properties"'],
  ['[outputSchema]\npattern = "("', "2:1", "regular expression"],
  ['[outputSchema.items]\n"$ref" = "#/$defs/a"', "2:1", "a place in this schema"],
  ['[outputSchema]\n"$ref" = "other.json"', "2:1", "a place in this schema"],
])("%j is an error at %s", async (manifest, place, words) => {
  const { diagnostics } = await load(manifest, { "s.json": {} });
  const found = diagnostics.map((d) => [d.severity, `${d.line}:${d.column}`, `${d.message} ${d.hint}`]);
  expect(found).toEqual([["error", place, expect.stringContaining(words)]]);
});

test("a schema's file is read, and its faults are shown there", async () => {
  const manifest = 'outputSchema = "./s.json"';
  expect((await load(manifest, { "s.json": { type: "array" } })).outputSchema).toEqual({ type: "array" });
  const { diagnostics } = await load(manifest, { "s.json": '{\n  "required": "a"\n}' });
  expect(diagnostics).toMatchObject([{ file: "s.json", line: 2, severity: "error" }]);
});

test("sound schemas have no faults", () => {
  for (const schema of Object.values(SCHEMAS)) expect([...schemaFaults(schema)]).toEqual([]);
});

test("the library checks limits key by key", () => {
  expect(validateManifest({ limits: { steps: 1.5, cost: 1 } })).toEqual([expect.stringContaining('"steps"')]);
});

test("a subagent's unknown effort is only a warning", async () => {
  const { diagnostics, subagents } = await load("", {
    "subagents/a.md": "---\ndescription: A\neffort: xhigh\n---\nA",
  });
  expect([diagnostics, subagents[0].effort]).toMatchObject([[{ severity: "warning", line: 3 }], undefined]);
});

test("inspect shows the settings", async () => {
  const { stdout } = await runAb(["inspect", `${ROOT}/fixtures/bundles/diff-gate`]);
  expect(stdout).toMatch(/fallback +anthropic.*effort medium.*cost 1, seconds 600.*review\.schema\.json/s);
});

test("a bundle is not packed without its schema", async () => {
  const manifest = 'id = "a"\noutputSchema = "s.json"';
  const bundle = makeBundle({ "chainless-agent.toml": manifest, "s.json": {}, ".abignore": "s.json" });
  expect(await runAb(["pack", bundle])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("s.json is ignored"),
  });
});
