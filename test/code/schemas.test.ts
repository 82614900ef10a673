// A tool's `input` from the real Zod, Valibot and ArkType, on the compiled binary.
import { expect, test } from "bun:test";
import { makeBundle, runAb, withPackages } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";

const IMPORTS = {
  z: 'import { z } from "zod";',
  mini: 'import * as z from "zod/mini";',
  z3: 'import { z } from "zod/v3";',
  v: 'import * as v from "valibot"; import { toStandardJsonSchema } from "@valibot/to-json-schema";',
  ark: 'import { type } from "arktype";',
};
const tool = (library, input) => `${IMPORTS[library]}
  export default { description: "d", input: ${input}, run: (input) => input };`;

const SAME = {
  zod: tool(
    "z",
    `z.object({ tags: z.string().describe("Tags").transform((s) => s.split(",")), n: z.number().min(1).default(5) })`,
  ),
  valibot: tool(
    "v",
    `toStandardJsonSchema(v.object({
      tags: v.pipe(v.string(), v.description("Tags"), v.transform((s) => s.split(","))),
      n: v.optional(v.pipe(v.number(), v.minValue(1)), 5) }))`,
  ),
  arktype: tool(
    "ark",
    `type({ tags: type("string").describe("Tags").pipe((s) => s.split(",")), n: "number >= 1 = 5" })`,
  ),
};

/** Makes the calls, and gives the text of each result and the tools as the model was told of them. */
async function call(tools, calls, args = ["--approval", "autopilot"]) {
  const files = Object.entries(tools).map(([name, source]) => [`tools/${name}.ts`, source]);
  using agent = oneShot([{ calls }, "Done."], Object.fromEntries(files));
  withPackages(agent.bundle);
  const { code } = await agent.run("Go", args);
  const { messages, tools: told } = agent.model.requests.at(-1);
  return { code, told, results: messages.flatMap(({ role, text }) => (role === "tool" ? text : [])) };
}

test.each(Object.keys(SAME))(
  "%s: the model gets the input's JSON Schema, and the tool the output",
  async (name) => {
    const inputs = [{ tags: "a,b" }, { tags: "a", n: "2" }, { tags: "a", n: 0 }, {}];
    const { told, results } = await call(
      { [name]: SAME[name] },
      inputs.map((args) => ({ tool: name, args })),
    );
    expect(told.find((offered) => offered.name === name).input).toEqual({
      type: "object",
      properties: {
        tags: { type: "string", description: "Tags" },
        n: { type: "number", minimum: 1, default: 5 },
      },
      required: ["tags"],
    });
    expect(results.slice(0, 2).map((text) => JSON.parse(text))).toEqual([
      { tags: ["a", "b"], n: 5 },
      { tags: ["a"], n: 2 },
    ]);
    expect(results[2]).toStartWith(`Invalid input for ${name}: "n": `);
    expect(results[3]).toStartWith(`Invalid input for ${name}: "tags": `);
  },
);

test("the schema decides, where its JSON Schema says more or less, and before anyone is asked", async () => {
  const input = `z.object({ id: z.string().regex(/^abc/i) }).refine(async ({ id }) => id.length < 5, "too long")`;
  const calls = ["ABC", "abcdef"].map((id) => ({ tool: "t", args: { id } }));
  const { results } = await call({ t: tool("z", input) }, calls, []);
  expect(results).toEqual([expect.stringContaining("needs approval"), "Invalid input for t: too long."]);
});

test("the probe says why a schema cannot be given to a model", async () => {
  const cases = {
    valibot: [tool("v", "v.object({ a: v.string() })"), "toStandardJsonSchema()"],
    zod3: [tool("z3", "z.object({ a: z.string() })"), "Zod 4.2 or later"],
    mini: [tool("mini", "z.object({ a: z.string() })"), '"zod" entry point'],
    date: [tool("z", "z.object({ a: z.date() })"), "cannot give the JSON Schema that a model needs: Date"],
    text: [tool("z", "z.string()"), "a Standard Schema of an object"],
    shape: [tool("z", "{ a: z.string() }"), "input.a is a zod schema"],
    nested: [
      tool("v", '{ type: "object", properties: { a: v.string() } }'),
      "input.properties.a is a valibot schema",
    ],
    written: [tool("z", '{ type: "object", properties: { a: z.toJSONSchema(z.string()) } }')],
    named: [tool("z", 'z.object({ a: z.string() }).meta({ id: "Named" })')],
  };
  const entries = Object.entries(cases).map(([name, [source, said]]) => [`tools/${name}.ts`, source, said]);
  const cwd = withPackages(makeBundle(Object.fromEntries(entries)));
  const { diagnostics } = JSON.parse(
    (await runAb(["validate", "--probe", "--format", "json"], { cwd })).stdout,
  );
  expect(Object.fromEntries(diagnostics.map(({ file, message }) => [file, message]))).toEqual(
    Object.fromEntries(
      entries.flatMap(([file, , said]) => (said ? [[file, expect.stringContaining(said)]] : [])),
    ),
  );
});
