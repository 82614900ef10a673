import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { coerce } from "../../src/agent/pipeline/coerce.ts";
import { inputProblem, meantInput } from "../../src/agent/pipeline/input-check.ts";
import { callTool } from "../../src/agent/pipeline/pipeline.ts";
import { textOf, textResult } from "../../src/wire/content.ts";
import { SCRIPTED } from "../mcp/support.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { served } from "../support/socket.ts";

const [STRING, INTEGER, NUMBER, BOOLEAN, NULL] = ["string", "integer", "number", "boolean", "null"].map(
  (type) => ({ type }),
);
const listOf = (items) => ({ type: "array", items });
const objectOf = (properties, required = []) => ({ type: "object", properties, required });
const $defs = { count: INTEGER, nest: listOf({ $ref: "#/$defs/nest" }), loop: { $ref: "#/$defs/loop" } };
const field = (schema, value) => coerce({ ...objectOf({ a: schema }, ["a"]), $defs }, { a: value }).a;

test.each([
  [INTEGER, "2", 2],
  [NUMBER, "-10.50", -10.5],
  [INTEGER, "9007199254740991", 9007199254740991],
  [BOOLEAN, "False", false],
  [{ enum: [1, 2] }, "2", 2],
  [{ $ref: "#/$defs/count" }, "2", 2],
  [{ anyOf: [INTEGER, NULL] }, "2", 2],
  [{ type: ["integer", "null"] }, "null", null],
  [{ anyOf: [listOf(INTEGER), INTEGER] }, "2", 2],
  [listOf(STRING), '["a", "2"]', ["a", "2"]],
  [listOf(STRING), "2", ["2"]],
  [listOf(INTEGER), "2", [2]],
  [listOf(objectOf({ n: INTEGER })), { n: "2" }, [{ n: 2 }]],
  [{ type: "array", prefixItems: [STRING, INTEGER] }, ["1", "2"], ["1", 2]],
  [objectOf({ n: INTEGER, s: STRING }), '{"n": "2", "s": null}', { n: 2 }],
  [{ type: "object", additionalProperties: INTEGER }, { n: "2" }, { n: 2 }],
])("where %j is asked for, %j means %j", (schema, given, meant) => {
  expect(field(schema, given)).toEqual(meant);
});

test.each(
  [
    [INTEGER, "9007199254740993"],
    [NUMBER, "0.12345678901234567890"],
    [NUMBER, "1e-999"],
    [INTEGER, "007"],
    [INTEGER, "0x10"],
    [INTEGER, ""],
    [INTEGER, true],
    [INTEGER, null],
    [INTEGER, [2]],
    [BOOLEAN, "yes"],
    [BOOLEAN, 1],
    [STRING, "2"],
    [STRING, 1.1],
    [STRING, { a: 1 }],
    [{ anyOf: [INTEGER, { ...STRING, minLength: 5 }] }, "2"],
    [listOf(STRING), "a,b"],
    [listOf(STRING), "git status"],
    [listOf(STRING), '["a"'],
    [listOf(STRING), "null"],
    [listOf(INTEGER), "[1234567890123456789]"],
    [objectOf({ s: { type: ["string", "null"] } }), { s: null }],
    [objectOf({}), { other: null, constructor: "2" }],
    [{ $ref: "#/$defs/nest" }, "a"],
    [{ $ref: "#/$defs/loop" }, "2"],
  ].map(([schema, given]) => ({ schema, given })),
)("where $schema is asked for, $given stays as it is", ({ schema, given }) => {
  expect(field(schema, given)).toEqual(given);
});

describe("for any schema", () => {
  const text = fc.oneof(fc.string(), fc.json(), fc.integer().map(String));
  const leaf = (schema, values) =>
    values.map((value) => ({ schema, value, sloppy: schema === STRING ? value : `${value}` }));
  const each = (fields, key) =>
    Object.fromEntries(Object.entries(fields).map(([name, own]) => [name, own[key]]));
  const asObject = (fields) => ({
    schema: objectOf(each(fields, "schema")),
    value: each(fields, "value"),
    sloppy: each(fields, "sloppy"),
  });
  const quoted = (own) => ({ ...own, sloppy: JSON.stringify(own.sloppy) });
  /** A schema, a value that fits it, and that value with the wrong types. */
  const { object } = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      leaf(STRING, text),
      leaf(INTEGER, fc.maxSafeInteger()),
      leaf(NUMBER, fc.double({ min: 1e-9, max: 1e9, noNaN: true })),
      leaf(BOOLEAN, fc.boolean()),
      tie("object"),
      tie("object").map(quoted),
      tie("any").map((own) =>
        quoted({ schema: listOf(own.schema), value: [own.value], sloppy: [own.sloppy] }),
      ),
      tie("any").map((own) => ({ ...own, schema: { anyOf: [own.schema, NULL] } })),
    ),
    object: fc.dictionary(fc.constantFrom("a", "b", "toString", "名"), tie("any")).map(asObject),
  }));
  const check = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 14, numRuns: 300 });

  test("valid input is never changed", () =>
    check(object, async ({ schema, value }) => {
      expect(await meantInput(schema, value)).toBe(value);
      expect(coerce(schema, value)).toEqual(value);
    }));

  test("values that were written as text come back exactly", () =>
    check(object, async ({ schema, value, sloppy }) => {
      expect(await meantInput(schema, sloppy)).toEqual(value);
      expect(await inputProblem(schema, value)).toBeUndefined();
    }));

  test("any input is left untouched in place, and a second pass changes nothing", () =>
    check(object, object, async ({ schema }, { sloppy }) => {
      const before = structuredClone(sloppy);
      const once = coerce(schema, sloppy);
      expect([sloppy, coerce(schema, once)]).toEqual([before, once]);
    }));
});

describe.concurrent("a call with the wrong types", () => {
  const input = objectOf({ n: INTEGER, tags: listOf(STRING), note: STRING });

  test("runs, for built-in, bundle and MCP tools", async () => {
    const args = { n: "2", tags: "7", note: null };
    const calls = [
      { tool: "read", args: { path: "a.txt", offset: "2", limit: null } },
      { tool: "echo", args },
      { tool: "mcp__s__echo", args },
    ];
    const script = JSON.stringify({ tools: [{ name: "echo", inputSchema: input }] });
    const files = {
      "tools/echo.ts": `export default { description: "Echoes", input: ${JSON.stringify(input)}, run: (input) => input };`,
      "mcp.json": { mcpServers: { s: { command: process.execPath, args: [SCRIPTED, script] } } },
    };
    using s = oneShot([{ calls }, quoteResults], files, { "a.txt": "one\ntwo" });
    const { stdout } = await s.run("Go", ["--approval", "autopilot"]);
    expect(stdout.trim().split("\n")).toEqual([
      expect.stringMatching(/^2\Wtwo$/),
      '{"n":2,"tags":["7"]}',
      '{"name":"echo","args":{"n":2,"tags":["7"]}}',
    ]);
  });

  test("is shown to the hook and the user as it will run", async () => {
    const files = {
      "policies/approval.json": { policy: "strict" },
      "hooks/tool/before.ts": `export default ({ toolInput }) =>
        toolInput.offset === 2 ? undefined : { outcome: "deny", reason: "not a number" };`,
    };
    await using s = await served([calling("read", { path: "a", offset: "2" }), "Done"], { files });
    void s.client.send("session-message", { sessionId: s.sessionId, content: "Go" });
    const frame = await s.client.next(({ type }) => type === "question" || type === "assistant.final");
    expect(frame.question).toBe('Allow read with {"path":"a","offset":2}?');
  });

  test("is refused where a host has already judged it", async () => {
    const tool = { name: "echo", input, assess: () => ({ risk: "low" }), run: async () => textResult("ran") };
    const context = { signal: new AbortController().signal };
    const gate = { policy: { decide: () => ({ decision: "allow" }) } };
    const textFor = async (n) => textOf((await callTool(tool, { n }, context, gate)).result.content);
    expect([await textFor(2), await textFor("2")]).toEqual(["ran", expect.stringContaining("Invalid input")]);
  });

  test("gets all its remaining errors at once", async () => {
    using s = oneShot([calling("edit", { old: [], new: {}, all: "true", extra: 1 }), quoteResults]);
    const { stdout } = await s.run("Go");
    for (const name of ["path", "old", "new", "extra"]) expect(stdout).toContain(`"${name}"`);
    expect(stdout).not.toContain('"all"');
  });
});
