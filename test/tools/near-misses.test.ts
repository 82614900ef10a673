import { afterEach, expect, test } from "bun:test";
import * as fc from "fast-check";
import { replaceText } from "../../src/tools/builtin/files/replace-text.ts";
import { makeBundle } from "../support/ab.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const CODE = "function total(items) {\n\tif (items.length) {\n\t\treturn sum(items[0]);\n\t}\n}\n";
const TREE = {
  "src/lib/total.ts": CODE,
  "README.md": "Hello",
  "cafe\u0301 9\u202fAM.txt": "",
  ".env": "API_TOKEN=canary\n",
  latin1: Buffer.from("Größe old\n", "latin1"),
  gbk: Buffer.from("d6d0cec40a", "hex"),
  utf16: Buffer.from("\ufeffwide\r\n", "utf16le"),
  utf32: Buffer.from("fffe000061000000", "hex"),
  decomposed: "Die Gro\u0308ße",
  honest: "\ufffd kept",
};
const edit = (old, path = "src/lib/total.ts") => ["edit", { path, old, new: "x" }];

test.each([
  ["read", { path: "readme.md" }, "Did you mean README.md?"],
  ["read", { path: "total.ts" }, "Did you mean src/lib/total.ts?"],
  ["read", { path: "src/lib/totla.ts" }, "Did you mean src/lib/total.ts?"],
  ["read", { path: "README.txt" }, "Did you mean README.md?"],
  ["read", { path: "src\\lib\\total.ts" }, "Did you mean src/lib/total.ts?"],
  ["read", { path: "café 9 AM.txt" }, "Did you mean cafe\u0301 9\u202fAM.txt?"],
  [...edit("a", "lib/total.ts"), "Did you mean src/lib/total.ts?"],
  ["glob", { pattern: "src/libs/*" }, "Did you mean src/lib?"],
  ["grep", { pattern: "a", path: "scr" }, "Did you mean src?"],
  ["grep", { pattern: "a", path: "lib" }, "Did you mean src/lib?"],
  ["glob", { pattern: "*.TS" }, "would match src/lib/total.ts]"],
  ["grep", { pattern: "sum", glob: "lib/*.ts" }, "would match src/lib/total.ts]"],
  ["grep", { pattern: "hello" }, "(?i)hello would match README.md:1:Hello]"],
  ["grep", { pattern: "sum(items[0])" }, "sum\\(items\\[0\\]\\) would match src/lib/total.ts:3:"],
  ["grep", { pattern: "Hello\\|Bye" }, "Hello|Bye would match README.md"],
  ["grep", { pattern: "sum(" }, "use sum\\("],
  ["grep", { pattern: "api_token" }, /^\[Nothing matches.\]$/],
  [
    ...edit("if (item.length) {\n  return sum(items[1]);"),
    /\n2\t\tif \(items.length\) {\n3\t\t\treturn sum\(items\[0\]\);$/,
  ],
  [...edit("3\t\t\treturn sum(items[0]);"), /\n3\t\t\treturn sum\(items\[0\]\);$/],
  [...edit("items.lenght"), /\n2\t\tif/],
  [...edit("nothing of the kind"), /without line numbers.$/],
  [...edit("items"), "first in line 1 and last in 3"],
  [...edit("API_TOKEN=canarx", ".env"), /without line numbers.$/],
  ["read", { path: "latin1" }, /^latin1 is not UTF-8.*\n.*iconv -f ENCODING -t UTF-8 latin1/],
  [...edit("Größe", "decomposed"), "Replaced 1 occurrence"],
  ["grep", { pattern: "Größe" }, "would match decomposed:1:"],
  ["read", { path: "gbk" }, "gbk is not UTF-8"],
  ["read", { path: "utf16" }, /^1\twide$/],
  ["read", { path: "utf32" }, "utf32 is not UTF-8"],
  [...edit("wide", "utf16"), /^utf16 is not UTF-8.*\n.*iconv/],
  ["read", { path: "honest" }, "1\t\ufffd kept"],
  ["grep", { pattern: "^wide$", path: "utf16" }, /^utf16:1:wide$/],
  ["grep", { pattern: "a", path: "utf32" }, "utf32 is not UTF-8"],
  ["grep", { pattern: "Größe", path: "latin1" }, "[latin1 is not UTF-8"],
  ["grep", { pattern: "old" }, /^latin1:1:.*\n\[latin1 is not UTF-8[^\n]*$/],
  ["grep", { pattern: "kept" }, /^honest:1:\ufffd kept$/],
])("%s %j", async (tool, input, expected) => {
  const { call } = await inProject(TREE);
  expect((await call(tool, input, { conversation: () => [] })).text).toMatch(expected);
});

test("an edit quotes nothing from a file that a rule keeps from read", async () => {
  const bundle = makeBundle({ "policies/approval.json": { ask: ["read(src/*)"] } });
  const { call } = await inProject(TREE, { bundle });
  expect((await call(...edit("return sum(items[1]);"))).text).toEndWith("without line numbers.");
});

test("tabs and spaces stand for each other, and the new lines take the file's", () => {
  const depths = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 5 });
  const spaces = fc.constantFrom("  ", "    ");
  fc.assert(
    fc.property(
      depths,
      depths,
      spaces,
      fc.boolean(),
      fc.constantFrom("\n", "\r\n"),
      (was, is, wide, hasTabs, end) => {
        const [ours, theirs] = hasTabs ? ["\t", wide] : [wide, "\t"];
        const block = (lines, word, unit) =>
          lines.map((depth, n) => `${unit.repeat(depth)}${word}${n};`).join("\n");
        const file = (lines, word) => `{\n${block(lines, word, ours)}\n}\n`.replaceAll("\n", end);
        const change = { old: block(was, "old", theirs), new: block(is, "new", theirs) };
        expect(replaceText(file(was, "old"), change, { mayRespell: true }).text).toBe(file(is, "new"));
      },
    ),
    { seed: 16 },
  );
});

test("indentation that fits two places is not guessed at", () => {
  const change = { old: "    x", new: "    y" };
  for (const file of ["\tx\n\t\tx\n", "\tx\n\tx\n"]) {
    expect(() => replaceText(file, change, { mayRespell: true })).toThrow("not in the file");
  }
});
