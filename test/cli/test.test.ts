// `ab test` with no Bun or Node on PATH, and ab.d.ts under the real compiler.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, ROOT, runAb, scratch, withPackages, writeFiles } from "../support/ab.ts";

async function initialised(files = {}) {
  const cwd = scratch();
  await runAb(["init"], { cwd });
  return withPackages(writeFiles(cwd, files));
}

const abTest = (cwd, args = [], env = {}) =>
  runAb(["test", ...args], { cwd, env: { PATH: scratch(), ...env } });

/** The examples in the manual, by the file that the sentence before each names. */
const EXAMPLES = Object.fromEntries(
  [
    ...readFileSync(join(ROOT, "docs/reference/bundle-code.md"), "utf8").matchAll(
      /This is `(\S+)`:\n\n```ts\n(.*?)```/gs,
    ),
  ].map(([, file, source]) => [file, source]),
);

const HARNESSED = {
  "tools/all.ts": `import { writeFileSync } from "node:fs";
    import type { Tool } from "../ab";
    export default { description: "d", input: { type: "object" }, async run(_, ctx) {
      ctx.progress("going");
      writeFileSync("note", await ctx.secret("KEY"));
      await ctx.state.set("seen", ctx.user);
      return ctx.sharedState.update<number>("n", (n = 0) => n + 1);
    } } satisfies Tool;`,
  "tools/all.test.ts": `import { createHarness, expect, test } from "../ab.js";
    import tool from "./all";
    test("the whole context", async () => {
      const { call, state, progress, workspace } = createHarness({ user: "ann", secrets: { KEY: "k" } });
      const n: number = await call(tool);
      expect([n, await call(tool, {}, { user: "bo" }), await state.get("seen")]).toEqual([1, 2, "ann"]);
      expect([progress, await Bun.file(workspace + "/note").text()]).toEqual([["going", "going"], "k"]);
      expect(await createHarness().sharedState.get("n")).toBeUndefined();
      await expect(createHarness().call(tool)).rejects.toThrow("the secret KEY");
      expect([process.env.OPENAI_API_KEY, process.env.FROM_FILE]).toEqual([undefined, undefined]);
    });`,
};

test("the template's test, the manual's and a whole context run with nothing but ab, and leave nothing", async () => {
  const cwd = await initialised({ ...EXAMPLES, ...HARNESSED, ".env": "FROM_FILE=1" });
  const env = { TMPDIR: scratch(), HOME: scratch(), OPENAI_API_KEY: "made-up" };
  expect(await abTest(cwd, [], env)).toMatchObject({ code: 0, stderr: expect.stringContaining(" 3 pass") });
  expect(readdirSync(env.TMPDIR)).toEqual([]);
  expect(readdirSync(env.HOME)).not.toContain(".ab");
  expect((await runAb(["validate", "--strict", "--probe"], { cwd })).code).toBe(0);
});

test("a failing test fails the command, --filter picks tests, and a bundle with none is told so", async () => {
  const cwd = await initialised({
    "hooks/stop.test.js": 'import { test, expect } from "bun:test"; test("wrong", () => expect(1).toBe(2));',
  });
  expect(await abTest(cwd)).toMatchObject({ code: 1, stderr: expect.stringContaining("(fail) wrong") });
  expect((await abTest(cwd, ["--filter", "counts"])).code).toBe(0);
  expect(await abTest(makeBundle())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no tests"),
  });
});

test("ab.d.ts infers each kind of input, and fits the examples", async () => {
  const typed = (imports, input, wanted) => `${imports}
    import type { Tool } from "../ab";
    type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
    const input = ${input};
    export default { description: "d", input, run(given) { true satisfies Same<typeof given, ${wanted}>; } } satisfies Tool<typeof input>;`;
  const SPLIT = "{ tags: string[]; n: number }";
  const cwd = await initialised({
    ...EXAMPLES,
    ...HARNESSED,
    "ab.d.ts": "stale",
    "tools/zod.ts": typed(
      'import { z } from "zod";',
      'z.object({ tags: z.string().transform((s) => s.split(",")), n: z.number().default(5) })',
      SPLIT,
    ),
    "tools/valibot.ts": typed(
      'import * as v from "valibot"; import { toStandardJsonSchema } from "@valibot/to-json-schema";',
      'toStandardJsonSchema(v.object({ tags: v.pipe(v.string(), v.transform((s) => s.split(","))), n: v.optional(v.number(), 5) }))',
      SPLIT,
    ),
    "tools/arktype.ts": typed(
      'import { type } from "arktype";',
      'type({ tags: type("string").pipe((s) => s.split(",")), n: "number = 5" })',
      SPLIT,
    ),
    "tools/json.ts": typed(
      "",
      `{ type: "object", required: ["a", "c"], properties: { a: { enum: ["x", "y"] }, b: { type: ["integer", "null"] },
        c: { type: "array", items: { type: "object", properties: { d: { anyOf: [{ const: 1 }, { type: "boolean" }] } } } } } } as const`,
      '{ a: "x" | "y"; b?: number | null; c: { d?: 1 | boolean }[] }',
    ),
    "tools/named.ts": `import type { Tool } from "../ab";
      export default { description: "d", input: { type: "object" }, run: ({ a }) => a.trim() } satisfies Tool<{ a: string }>;`,
    "tools/wrong.ts": typed(
      "",
      '{ type: "object", properties: { a: { type: "string" } } } as const',
      "{ a: string }",
    ),
    "hooks/stop.ts": `import type { Hook } from "../ab";
      export default (({ user, answer }) => ({ outcome: "deny", reason: user.trim() + answer.trim() })) satisfies Hook<"stop">;`,
    "hooks/wrong.ts": `import type { Hook } from "../ab";
      export default (({ answer }) => void answer.trim()) satisfies Hook<"tool/before">;`,
    "tsconfig.json": {
      compilerOptions: {
        strict: true,
        noEmit: true,
        skipLibCheck: true,
        module: "preserve",
        types: ["bun-types"],
      },
    },
  });
  await runAb(["init", "--types"], { cwd });
  const output = await Bun.$`${ROOT}/node_modules/.bin/tsc`.cwd(cwd).nothrow().text();
  expect(output.match(/^\S+\.ts/gm), output).toEqual(["hooks/wrong.ts", "tools/wrong.ts"]);
});
