import { describe, expect, test } from "bun:test";
import { Validator } from "@cfworker/json-schema";
import * as fc from "fast-check";
import { toolResult } from "../../src/tools/mcp/content.ts";
import { serverPrefixes, toolNames } from "../../src/tools/mcp/names.ts";
import { adaptSchema } from "../../src/tools/mcp/schema.ts";
import { closeAfterEach, scripted, setUp } from "../mcp/support.ts";

closeAfterEach();

const SEEDED = { seed: 20270102, numRuns: 300 };
const string = { type: "string" };
const object = (properties, required) => ({ type: "object", properties, ...(required && { required }) });

describe("names", () => {
  const fullNames = (servers, tools) =>
    [...serverPrefixes(servers).values()].flatMap((prefix) => [...toolNames(prefix, tools).values()]);

  test("ordinary ones stay as they are, and others are made legal", () => {
    expect(fullNames(["github", "@acme/my server"], ["get-issue", "a.b"]).sort()).toEqual([
      "mcp__acme_my_server__a_b",
      "mcp__acme_my_server__get-issue",
      "mcp__github__a_b",
      "mcp__github__get-issue",
    ]);
  });

  test("a 30-character server keeps its prefix, and a 40-character tool is cut the same way every time", () => {
    expect(fullNames(["s".repeat(30)], ["t".repeat(40)])).toEqual([
      `mcp__${"s".repeat(30)}__${"t".repeat(18)}-6a87499e`,
    ]);
  });

  test("any names become legal and distinct, in any order, and no server's prefix starts another's", () => {
    const unit = fc.constantFrom("a", "_", "__", "-", ".", " ", "字", "\ud800", "x".repeat(29));
    const names = fc.uniqueArray(fc.string({ unit, maxLength: 4 }), { maxLength: 8 });
    const property = fc.property(names, names, (servers, tools) => {
      const full = fullNames(servers, tools);
      for (const name of full) expect(name).toMatch(/^[\w-]{1,64}$/);
      expect(new Set(full).size).toBe(servers.length * tools.length);
      expect(fullNames(servers.toReversed(), tools.toReversed())).toEqual(full);
      for (const prefix of serverPrefixes(servers).values()) {
        expect(full.filter((name) => name.startsWith(prefix))).toHaveLength(tools.length);
      }
    });
    fc.assert(property, SEEDED);
  });
});

describe("schemas", () => {
  test.each([
    [
      "an ordinary one is untouched",
      object({ type: string, pattern: string }, ["type"]),
      object({ type: string, pattern: string }, ["type"]),
    ],
    ["an object needs properties", { type: "object" }, object({})],
    ["an array needs items", object({ a: { type: "array" } }), object({ a: { type: "array", items: {} } })],
    [
      "a root anyOf is merged",
      {
        anyOf: [
          object({ kind: { const: "a" }, a: string }, ["kind", "a"]),
          object({ kind: { const: "b" } }, ["kind"]),
        ],
      },
      object({ kind: { anyOf: [{ const: "a" }, { const: "b" }] }, a: string }, ["kind"]),
    ],
    [
      "a root reference is followed, even in a circle",
      { $ref: "#/$defs/a", $defs: { a: { ...object({ a: string }, ["a"]), allOf: [{ $ref: "#" }] } } },
      { ...object({ a: string }, ["a"]), $defs: expect.anything() },
    ],
    [
      "what other drafts and languages allow is left out",
      object({
        a: { type: "int", required: true, minimum: 0, exclusiveMinimum: true },
        b: { type: "string", pattern: "(?P<x>a)" },
        c: { $ref: "https://example.com/schema.json" },
        d: { $ref: "#/$defs/absent" },
        e: { type: "array", items: [string] },
      }),
      object({
        a: { minimum: 0 },
        b: string,
        c: {},
        d: {},
        e: { type: "array", items: { anyOf: [string] } },
      }),
    ],
  ])("%s", (_, schema, expected) => {
    expect(adaptSchema(schema).input).toEqual(expected);
  });

  test("whatever a server accepts for the properties that it declares, the adapted schema accepts", () => {
    const key = fc.constantFrom("a", "b", "c");
    const field = fc.constantFrom(string, { type: "number" }, { const: 1 });
    const branch = fc.tuple(fc.dictionary(key, field), fc.uniqueArray(key)).map((parts) => object(...parts));
    const union = fc.constantFrom("anyOf", "oneOf", "allOf");
    const schema = fc.dictionary(union, fc.array(branch, { minLength: 1, maxLength: 3 }), {
      minKeys: 1,
      maxKeys: 1,
    });
    const value = fc.dictionary(key, fc.constantFrom("x", 1, 2));
    const accepts = (schema, args) => new Validator(structuredClone(schema), "2020-12").validate(args).valid;
    const property = fc.property(schema, value, (schema, args) => {
      const isDeclared = (branch) =>
        accepts(branch, args) && Object.keys(args).every((name) => name in branch.properties);
      fc.pre(accepts(schema, args) && Object.values(schema).flat().some(isDeclared));
      const { input } = adaptSchema(schema);
      expect(Object.keys(input).filter((name) => name.endsWith("Of"))).toEqual([]);
      expect(accepts(input, args)).toBe(true);
    });
    fc.assert(property, SEEDED);
  });

  test("a tool that cannot be saved goes alone, with a warning, and a renamed argument gets its name back", async () => {
    const tools = [
      { name: "union", inputSchema: { anyOf: [object({ $filter: string })] } },
      { name: "bare", description: null },
      { name: "bare", inputSchema: object({}) },
      { name: "odd-output", inputSchema: object({}), outputSchema: { type: "array" } },
      { name: "no-output", inputSchema: object({}), outputSchema: object({}) },
      { name: "scalar", inputSchema: string },
      { name: "nonsense", inputSchema: object({ a: "string" }) },
    ];
    const { mcp, call, logs } = setUp([scripted("s", { tools })]);
    const offered = (await mcp.load()).tools;
    expect(offered.map(({ origin }) => origin.name)).toEqual(["union", "bare", "odd-output", "no-output"]);
    expect(logs.map((line) => /^warn: the tool "(.+?)" is left out/.exec(line)[1])).toEqual([
      "scalar",
      "bare",
      "nonsense",
    ]);
    expect(offered[0].input).toEqual(object({ _filter: string }));
    expect(JSON.parse(await call("mcp__s__union", { _filter: "x" })).args).toEqual({ $filter: "x" });
    expect(await call("mcp__s__no-output")).toContain("no-output");
  });
});

describe("results", () => {
  const text = (text) => ({ type: "text", text });
  const image = { type: "image", mimeType: "image/png", data: "aGk=" };

  test.each([
    ["only structured content", { structuredContent: { a: 1 } }, [text('{"a":1}')]],
    ["only an empty list", { content: [], structuredContent: { items: [] } }, [text('{"items":[]}')]],
    [
      "the same in both forms",
      { content: [text('{ "a": 1 }')], structuredContent: { a: 1 } },
      [text('{ "a": 1 }')],
    ],
    [
      "a wrapped list",
      { content: [text("1"), text("2")], structuredContent: { result: [1, 2] } },
      [text("1"), text("2")],
    ],
    [
      "a summary and data",
      { content: [text("Found 10")], structuredContent: { id: 1 } },
      [text("Found 10"), text('{"id":1}')],
    ],
    ["only an image", { content: [text(" "), image] }, [image]],
    ["an image in both forms", { content: [image], structuredContent: { content: [image] } }, [image]],
    [
      "an image that models refuse",
      { content: [{ ...image, mimeType: "image/tiff" }] },
      [text("[image/tiff, 2 bytes, which cannot be shown]")],
    ],
    [
      "text in a blob",
      { content: [{ type: "resource", resource: { uri: "a://b", mimeType: "text/plain", blob: "aGk=" } }] },
      [text("[Resource a://b]"), text("hi")],
    ],
  ])("%s reaches the model once", (_, result, content) => {
    expect(toolResult(result)).toEqual({ content });
  });

  test("structured content alone survives the trip from a server", async () => {
    const { call } = setUp([scripted("s")]);
    expect(await call("mcp__s__give", { result: { structuredContent: { a: 1 } } })).toBe('{"a":1}');
  });
});
