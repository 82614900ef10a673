// Runs the review step of docs/reference/ci.md as GitHub Actions would, with the example bundle.

import { expect, test } from "bun:test";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { AB, ROOT, runAb, scratch } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";

const page = readFileSync(join(ROOT, "docs/reference/ci.md"), "utf8");
const workflow = Bun.YAML.parse(/```yaml\n(name: Review\n.*?)```/s.exec(page)[1]);
const { run } = workflow.jobs.review.steps.find(({ name }) => name === "Review");

const DIFF = "--- a/users.js\n+++ b/users.js\n@@ -1 +1 @@\n-safe()\n+unsafe()\n";
const READ = calling("read", { path: "users.js" });
const FINDING = { file: "users.js", line: 1, problem: "It is ![unsafe](x).", fix: "Call safe()." };
const review = (...findings) => JSON.stringify({ summary: "Changes a call.", findings });

async function job(replies) {
  const model = startMockModel(replies);
  const cwd = scratch({ "users.js": "safe()\n" });
  cpSync(join(ROOT, "fixtures/bundles/diff-gate"), join(cwd, "agent"), { recursive: true });
  const temp = scratch({ "change.diff": DIFF, "summary.md": "" });
  symlinkSync(AB, join(temp, "agent-bundle"));
  const summary = join(temp, "summary.md");
  const PATH = temp + delimiter + process.env.PATH;
  const env = { ...model.env, PATH, RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: summary };
  const result = await runAb(["-ec", run], { binary: "bash", cwd, env });
  await model.stop();
  return { ...result, requests: model.requests, summary: readFileSync(summary, "utf8") };
}

describeWith("jq", "the review job", () => {
  test("passes a change with no findings", async () => {
    const { code, summary, requests } = await job([READ, review()]);
    expect([code, JSON.parse(summary).findings]).toEqual([0, []]);
    expect(requests.map(({ last }) => last.text)).toEqual([
      expect.stringContaining("+unsafe()"),
      expect.stringContaining("safe()"),
    ]);
  });

  test("fails on a finding, which the summary shows as code", async () => {
    const { code, summary } = await job(review(FINDING));
    expect([code, JSON.parse(summary).findings]).toEqual([1, [FINDING]]);
    expect(summary).toMatch(/^( {4}.*\n)+$/);
  });

  // The text of the first two would pass, were it believed.
  test.each([
    ["a refusal", { text: review(), stop: "refusal" }, "declined"],
    ["a cut-off reply", { text: review(), stop: "length" }, "cut off"],
    ["an empty reply", { text: "" }, "empty"],
    ["an answer that does not fit", '{"findings": []}', "does not fit"],
  ])("fails on %s", async (_, reply, cause) => {
    expect(await job(reply)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause), summary: "" });
  });

  test("stops at its budget", async () => {
    const { code, stderr, requests } = await job({ ...READ, usage: { input: 1000, output: 60_000 } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("limit of $1,")]);
    expect(requests).toHaveLength(2);
  });
});
