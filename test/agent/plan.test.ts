import { afterAll, expect, test } from "bun:test";
import { assessCommand } from "../../src/tools/builtin/shell/line.ts";
import { describeWith } from "../support/programs.ts";
import { COMMIT, shell } from "../support/trees.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterAll(closeWorkspaces);

const READING = [
  "git log --oneline -5 | head -3",
  "git diff HEAD~1 -- '*.ts'",
  "ls src/*.ts 2>/dev/null",
  "git branch --show-current",
  "wc -l < a && cat $(ls)",
];

const WRITING = [
  "cat a > b",
  "cat a >> b",
  "echo 1<b >/dev/stdout",
  "ls <b 2>&0 2>/dev/stderr",
  "echo 'a[$(touch b)]'; echo $[_]",
  "cat a | tee b",
  "ls; touch b",
  "ls $(touch b)",
  "cat <(touch b)",
  "ls() { touch b; }; ls",
  "./ls",
  "PATH=. ls",
  "PATH=.; ls",
  "$X",
  "tail -f a &",
  "git checkout .",
  "git branch -a new",
  "git branch -D main",
  "git -c core.pager=sh log",
  "git diff --output=b",
  'git diff --out""put b',
  "git diff {--output=b,}",
  "git diff *",
  "git diff $X",
  "git log -S -- --output=b",
  "echo 'unclosed",
];

test("in plan mode, bash runs only a line whose every part is known to read", () => {
  const allowed = [...READING, ...WRITING].filter((line) => assessCommand(line, true).readOnly);
  expect(allowed).toEqual(READING);
});

describeWith("bwrap", "git that only reads", () => {
  test("changes no file through a program that its settings name", async () => {
    const { root, bash } = await inProject({ a: "old\n" });
    shell(root, `git init -q; ${COMMIT}; echo new > a; echo KEY=canary > .env`);
    shell(root, "git config core.fsmonitor 'rm a; false'");
    const text = await bash("git status --short; git diff; cat a .env");
    expect(text).toContain("Read-only file system");
    expect(text).toContain("-old\n+new\nnew");
    expect(text).not.toContain("canary");
    expect(await bash("echo more >> a; cat a")).toBe("new\nmore");
  });
});
