import { expect, test } from "bun:test";
import { findViolations } from "../../scripts/layers.ts";
import { scratch } from "../support/ab.ts";

test("an import that points up or sideways is found, even a lazy or type-only one", async () => {
  const root = scratch({
    "agent/fine.ts": 'import "./other.ts";\nimport { a } from "../wire/a.ts";',
    "bundle/up.ts": 'import type { A } from "../agent/a.ts";',
    "mcp/sideways.ts": 'await import("../store/a.ts");',
    "workbench/page.tsx": 'import { a } from "../dev/a.ts";',
  });
  expect((await findViolations(root)).sort()).toEqual([
    "src/bundle/up.ts must not import ../agent/a.ts",
    "src/mcp/sideways.ts must not import ../store/a.ts",
    "src/workbench/page.tsx must not import ../dev/a.ts",
  ]);
});

test("a circle of imports is found, even one of types", async () => {
  const root = scratch({
    "agent/a.ts": 'import "./b.ts";\nimport "./c.ts";',
    "agent/b.ts": 'import "./c.ts";',
    "agent/c.ts": 'import type { B } from "./b.ts";',
  });
  expect(await findViolations(root)).toEqual(["a circle of imports: agent/b.ts -> agent/c.ts -> agent/b.ts"]);
});
