import { expect, test } from "bun:test";
import { inputProblem } from "../../src/agent/pipeline/input-check.ts";

const SCHEMA = {
  type: "object",
  properties: {
    path: { type: "string" },
    名字: { enum: ["a"] },
    rows: { type: "array", items: { type: "object", properties: { size: { minimum: 1 } } } },
  },
  required: ["path"],
  additionalProperties: false,
};

test.each([
  [{ path: "a" }, undefined],
  [{ file: "a" }, 'it does not have required property "path". "file" is not allowed.'],
  [{ path: 3 }, '"path" has the type "number". Expected "string".'],
  [{ path: "a", 名字: "b" }, '"名字" does not match any of ["a"].'],
  [{ path: "a", rows: [{ size: 0 }] }, '"rows.0.size": 0 is less than 1.'],
  [{ path: "a", "100%": 1 }, '"100%" is not allowed.'],
])("the problem with %j names the field once", async (input, problem) => {
  expect(await inputProblem(SCHEMA, input)).toBe(problem);
});
