import { afterEach, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, scratch } from "../support/ab.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const PATHS = [
  "a.ts",
  "src/b.ts",
  "src/b.log",
  "src/keep.log",
  "src/deep/c.md",
  "dist/d.ts",
  ".env",
  "src/.env.local",
  ".git/e",
  "node_modules/f.ts",
];
const TREE = {
  ...Object.fromEntries(PATHS.map((path) => [path, "first\r\nneedle\r\n"])),
  ".gitignore": "\ufeffdist/\r\n*.log\r\n",
  "src/.gitignore": "!keep.log\n",
  binary: "needle\0",
};

test.each([
  ["glob", { pattern: "*.ts" }, "a.ts"],
  ["glob", { pattern: "**/*.{ts,log}" }, "a.ts src/b.ts src/keep.log"],
  ["glob", { pattern: "./src/*" }, "src/.gitignore src/b.ts src/keep.log"],
  ["glob", { pattern: "src/deep/c.md" }, "src/deep/c.md"],
  ["glob", { pattern: "dist/**" }, "dist/d.ts"],
  [
    "grep",
    { pattern: "needle$" },
    "a.ts:2:needle src/b.ts:2:needle src/deep/c.md:2:needle src/keep.log:2:needle",
  ],
  ["grep", { pattern: "(?i)NEEDLE", path: "src", glob: "*.md" }, "src/deep/c.md:2:needle"],
  ["grep", { pattern: "needle", path: "src", glob: "src/**/*.md" }, "src/deep/c.md:2:needle"],
  ["grep", { pattern: "needle", path: "src/b.log" }, "src/b.log:2:needle"],
  ["grep", { pattern: "needle", path: ".env" }, "grep does not search .env files."],
])("%s %j", async (tool, input, expected) => {
  const { call } = await inProject(TREE);
  expect((await call(tool, input)).text.replaceAll("\n", " ")).toBe(expected);
});

test.each([
  [{ context: 1 }, "a:1:x a-2-b a:3:x a-4-c -- a-6-e a:7:x -- b-1-f b:2:x"],
  [{ context: 2, path: "a" }, "a:1:x a-2-b a:3:x a-4-c a-5-d a-6-e a:7:x"],
  [{ output: "files_with_matches" }, "a b"],
  [{ output: "count", context: 1 }, "a:3 b:1"],
])("grep with %j", async (input, expected) => {
  const { call } = await inProject({ a: "x\nb\nx\nc\nd\ne\nx\n", b: "f\nx", c: "g" });
  expect((await call("grep", { pattern: "x", ...input })).text.replaceAll("\n", " ")).toBe(expected);
});

test("no link or pattern leads out, and a FIFO is passed over", async () => {
  const outside = scratch({ secret: "canary" });
  const { call, root } = await inProject();
  symlinkSync(outside, join(root, "folder"));
  symlinkSync(join(outside, "secret"), join(root, "file"));
  Bun.spawnSync(["mkfifo", join(root, "fifo"), join(root, ".gitignore")]);
  expect((await call("grep", { pattern: "canary" })).text).toBe("[Nothing matches.]");
  for (const pattern of ["folder/*", "../*", `${outside}/*`]) {
    expect((await call("glob", { pattern })).text).toContain("not part of the workspace");
  }
  expect((await call("glob", { pattern: "{folder,..}/**" })).text).toBe("[Nothing matches.]");
});

test("grep passes over what a rule keeps from read", async () => {
  const bundle = makeBundle({ "policies/approval.json": { policy: "trusted", deny: ["read(private/*)"] } });
  const { call } = await inProject({ "private/a": "needle", b: "needle" }, { bundle });
  expect((await call("grep", { pattern: "needle" })).text).toBe("b:1:needle");
});

test("long lines and long lists are cut, and say so", async () => {
  const { call } = await inProject({
    long: `${"x".repeat(900_000)}needle${"x".repeat(900)}`,
    many: "hay\n".repeat(999),
  });
  expect((await call("grep", { pattern: "needle" })).text).toMatch(/^long:1:…x{100}needlex{194}…$/);
  expect((await call("grep", { pattern: "hay" })).text).toEndWith(
    "many:200:hay\n[There are more than 200. Narrow the search.]",
  );
});

test("a malformed pattern is an error", async () => {
  const { call } = await inProject();
  expect(await call("grep", { pattern: "(" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("regular expression"),
  });
});

test("a pathological pattern holds up nothing else, and can be interrupted", async () => {
  const { call } = await inProject({ a: `${"a".repeat(60)}!\n`.repeat(100_000) });
  const controller = new AbortController();
  const stuck = call("grep", { pattern: "^(a+)+$" }, controller);
  expect((await call("glob", { pattern: "*" })).text).toBe("a");
  controller.abort();
  expect((await stuck).text).toContain("aborted");
});

test("grep says when a line is too long to search", async () => {
  const { call } = await inProject({ "dump.json": `${"x".repeat(18_000_000)}needle` });
  expect((await call("grep", { pattern: "needle" })).text).toContain("dump.json:1:[This line is too long");
});
