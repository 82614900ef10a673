// Follows the guide, and then runs its workflow's review step as GitHub Actions would. The steps before that one
// (the checkout, the download of `ab` and `gh pr diff`) need GitHub.
import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runAb, scratch } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { describeWith } from "../support/programs.ts";
import { follow, installedPath, mockModel, repository } from "./follow.ts";

const DIFF = "--- a/users.js\n+++ b/users.js\n@@ -1 +1 @@\n-safe()\n+unsafe()\n";
const READ = calling("read", { path: "users.js" });
const FINDING = "users.js:1: It is ![unsafe](x).";
const review = (...findings) => JSON.stringify({ findings });

let cwd = "";

async function job(replies) {
  using model = mockModel(replies);
  const workflow = Bun.YAML.parse(readFileSync(join(cwd, ".github/workflows/review.yml"), "utf8"));
  const { run } = workflow.jobs.review.steps.find(({ name }) => name === "Review");
  const temp = scratch({ "change.diff": DIFF, "summary.md": "" });
  const summary = join(temp, "summary.md");
  const env = { ...model.env, PATH: installedPath(), RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: summary };
  const result = await runAb(["-ec", run], { binary: "bash", cwd, env });
  return { ...result, requests: model.requests, summary: readFileSync(summary, "utf8") };
}

describeWith("jq", "a reviewer in CI", () => {
  beforeAll(async () => {
    using model = mockModel(({ last }) =>
      last.text.includes("+safe()") ? review("users.js:2: name goes into the SQL text unescaped") : review(),
    );
    const project = await repository({ "users.js": "safe()\n" }, "Find users");
    cwd = await follow("docs/guides/ci-reviewer.md", { cwd: project, env: model.addresses });
  });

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
    ["an answer that does not fit", '{"findings": [], "bugs": ["One"]}', "does not fit"],
  ])("fails on %s", async (_, reply, cause) => {
    expect(await job(reply)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause), summary: "" });
  });

  test("stops at its budget", async () => {
    const { code, stderr, requests } = await job({ ...READ, usage: { input: 1000, output: 60_000 } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("limit of $1,")]);
    expect(requests).toHaveLength(2);
  });
});
