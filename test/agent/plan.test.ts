import { expect, test } from "bun:test";
import { assessCommand } from "../../src/tools/builtin/shell/line.ts";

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
