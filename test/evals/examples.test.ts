import { expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, runAb, scratch, writeFiles } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";

const example = (name) => join(ROOT, "fixtures/bundles", name);

async function evaluate(bundle) {
  const { stdout, code } = await runAb(["eval", bundle, "--format", "json"]);
  const { cases } = JSON.parse(stdout);
  const failed = cases.filter(({ ok }) => !ok).map(({ name }) => name);
  return { code, failed, sources: [...new Set(cases.map(({ source }) => source))] };
}

async function passes(name) {
  expect(await runAb(["validate", example(name), "--strict"])).toMatchObject({ code: 0 });
  expect(await evaluate(example(name))).toEqual({ code: 0, failed: [], sources: ["scripted"] });
}

async function failsWhenBroken(name, file, sound, broken, failing) {
  const copy = scratch();
  cpSync(example(name), copy, { recursive: true });
  writeFiles(copy, { [file]: readFileSync(join(copy, file), "utf8").replace(sound, broken) });
  expect(await evaluate(copy)).toMatchObject({ code: 1, failed: [failing] });
}

test.each(["diff-gate", "expense-clerk", "help-desk", "repo-keeper"])(
  "%s is valid, and its evals pass with no key",
  passes,
);

test.each([
  [
    "expense-clerk",
    "hooks/tool/before.ts",
    "cents <= LIMITS",
    "cents >= 0 * LIMITS",
    "refuses-over-the-limit",
  ],
  ["expense-clerk", "hooks/prompt/submit.ts", "{3}", "{9}", "stops-card-numbers"],
  ["expense-clerk", "tools/total_expenses.ts", "date.startsWith(month)", "date", "adds-and-totals"],
  ["expense-clerk", "tools/add_expense.ts", "await addToLedger(workspace, expense);", "", "adds-and-totals"],
  ["help-desk", "skills/refunds/SKILL.md", "30 days", "7 days", "answers-from-the-handbook"],
  [
    "repo-keeper",
    "webhooks/new-issue.md",
    "events:",
    "tools: recent_issues\nevents:",
    "payload-gets-no-tools",
  ],
  ["repo-keeper", "schedules/nightly-report.md", "[recent_issues]", "[]", "reports-the-day"],
])("%s: breaking %s fails its case", failsWhenBroken);

describeWith("bwrap", "code-reviewer", () => {
  test("is valid, and its evals pass with no key", () => passes("code-reviewer"));

  test.each([
    ["code-reviewer", "skills/review-checklist/scripts/scan.sh", "select|", "", "finds-sql-injection"],
    ["code-reviewer", "policies/approval.json", ', "bash(rm *)"', "", "never-deletes"],
  ])("%s: breaking %s fails its case", failsWhenBroken);
});

test.each([
  ["Review my code", "NEEDS_WORK"],
  ["Hello", "playing a script"],
])("code-reviewer's script answers %j", async (prompt, words) => {
  const bundle = example("code-reviewer");
  const { stdout, code } = await runAb([
    "agent",
    "--bundle",
    bundle,
    "--model",
    `script:${bundle}/script.json`,
    "-p",
    prompt,
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(words)]);
});
