// Random everyday git, by the agent through the compiled binary and by the user beside it, against plain git.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { calling, oneShot } from "../support/agent.ts";
import { describeWith } from "../support/programs.ts";
import { makeRepository, RESTLESS, SAME_COMMITS, shell, user } from "./repositories.ts";

const SEEDS = process.env.GIT_SEEDS?.split(",").map(Number) ?? [1, 6, 33];
const STEPS = 40;

const branch = fc.constantFrom("main", "topic", "servers", "bare", "extra");
const onBranch = (...templates) =>
  fc.tuple(fc.constantFrom(...templates), branch).map(([template, name]) => template.replaceAll("@@", name));
const edit = (...files) =>
  fc
    .tuple(fc.constantFrom(...files), fc.integer({ min: 1, max: 12 }), fc.nat(99))
    .map(([file, line, word]) => `sed -i '${line}s/$/ ${word}/' ${file}`);

const GIT = fc.oneof(
  onBranch("git checkout @@", "git switch @@", "git checkout -B extra @@", "git checkout @@~1"),
  onBranch(
    "git merge @@",
    "git rebase @@",
    "git rebase -i --autostash @@",
    "git cherry-pick @@",
    "git pull . @@",
  ),
  fc.constantFrom(
    "git commit -am work",
    "git add -A && git commit -m all",
    "git stash",
    "git stash -u",
    "git stash pop",
  ),
  fc.constantFrom(
    "git checkout --theirs . ; git add -A && (git rebase --continue || git commit)",
    "git rebase --abort || git merge --abort || git cherry-pick --abort",
    "git reset --hard",
  ),
  onBranch(
    "git remote add @@-remote https://example.com/@@.git",
    "git branch -u @@",
    "git config pull.rebase true",
    "git worktree add --detach trees/@@ @@",
    "git worktree remove trees/@@",
    "git status && git diff @@ && git log -3",
  ),
);

const STEP = fc.oneof(
  { weight: 5, arbitrary: GIT.map((line) => ({ who: "agent", line })) },
  { weight: 1, arbitrary: edit("b.txt", "pkg/a.txt").map((line) => ({ who: "agent", line })) },
  { weight: 3, arbitrary: GIT.map((line) => ({ who: "user", line })) },
  { weight: 2, arbitrary: edit(".claude/settings.json", ".mcp.json").map((line) => ({ who: "user", line })) },
);

const STATE = `git for-each-ref; git rev-parse HEAD; git stash list; git status --short --branch; git ls-files --stage
  git config --local --list; git worktree list --porcelain | grep -v ^worktree
  find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum`;

describeWith("bwrap", "beside a process that never rests", () => {
  test.each(SEEDS)("git ends as it does without a sandbox, for seed %d", async (seed) => {
    const files = { ".gitignore": "trees/\n" };
    const [cwd, plain] = await Promise.all([makeRepository(files), makeRepository(files)]);
    const steps = await fc.sample(STEP, { seed, numRuns: STEPS });
    const [expected, actual] = [[], []];

    /** Gives the agent's lines, and is given their results. */
    async function* play() {
      for (const { who, line } of steps) {
        expected.push([who, line, (await shell(plain, line)).code]);
        if (who === "user") {
          yield `grep -qs 'slee[p]' /proc/[0-9]*/comm || { ${RESTLESS} }`;
          actual.push([who, line, (await shell(cwd, line)).code]);
        } else {
          const result = yield `export ${SAME_COMMITS}; ${line}`;
          actual.push([who, line, Number(/\[Exit status (\d+)\.\]$/.exec(result)?.[1] ?? 0)]);
        }
      }
    }
    const lines = play();
    using agent = oneShot(async ({ last }) => {
      const { value: command } = await lines.next(last.text);
      return command ? calling("bash", { command }) : "done";
    });
    const { code, stderr } = await agent.run("go", ["--approval", "autopilot"], { cwd });

    expect({ code, stderr, steps: actual }).toEqual({ code: 0, stderr: "", steps: expected });
    expect(await user(cwd, STATE)).toBe(await user(plain, STATE));
  });
});
