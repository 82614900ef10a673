import { expect, test } from "bun:test";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { findFailures } from "../../src/evals/expectations.ts";
import { makeBundle, runAb, scratch, spawnAb, until } from "../support/ab.ts";

const script = (...replies) => ({ version: 1, turns: [{ replies }] });
const call = (tool, args) => ({ calls: [{ tool, args }] });
const DONE = { text: "Done." };

/** A bundle with the given `{name: [toml, script]}` cases. */
function bundleOf(cases, files = {}) {
  const entries = Object.entries(cases).flatMap(([name, [toml, replies = script(DONE)]]) => [
    [`evals/${name}.toml`, toml],
    [`evals/${name}.script.json`, replies],
  ]);
  return makeBundle({ ...Object.fromEntries(entries), ...files });
}

const OBSERVED = {
  answer: "The total is 42.",
  calls: [
    { tool: "bash", args: { command: 'grep "x" a.txt', timeout: 5 }, outcome: "ok", result: "3 lines" },
    { tool: "mcp__db__drop", args: {}, outcome: "denied", result: "Denied: a rule" },
  ],
};

test.each([
  [
    { contains: ["TOTAL", "42"] },
    { contains: "43" },
    'the answer should contain "43", but it is "The total is 42."',
  ],
  [{ excludes: "43" }, { excludes: ["Total"] }, 'should not contain "Total"'],
  [{ matches: "\\d+\\.$" }, { matches: "^\\d" }, "should match /^\\d/"],
  [{ equals: "The total is 42." }, { equals: "" }, 'should be ""'],
  [{}, { error: "refused" }, 'should have failed with "refused"'],
  [{ calls: [{ tool: "bash" }] }, { calls: [{ tool: "read" }] }, "the calls were to bash, mcp__db__drop"],
  [
    { calls: [{ tool: "bash", args: { timeout: 5 } }] },
    { calls: [{ tool: "bash", args: { timeout: 6 } }] },
    "should include",
  ],
  [
    { calls: [{ tool: "bash", argsContain: '"x"' }] },
    { calls: [{ tool: "bash", argsContain: "rm" }] },
    'should contain "rm"',
  ],
  [
    { calls: [{ tool: "bash", result: "3" }] },
    { calls: [{ tool: "bash", result: "4" }] },
    'its result should contain "4"',
  ],
  [
    { calls: [{ tool: "mcp__*", outcome: "denied" }] },
    { calls: [{ tool: "mcp__*" }] },
    "should be ok, but it is denied",
  ],
  [{ notCalled: "write" }, { notCalled: ["mcp__db__*"] }, "mcp__db__drop should not have been called"],
  [{ files: [{ path: "a.txt" }] }, { files: [{ path: "b.txt" }] }, "b.txt should exist"],
  [
    { files: [{ path: "b.txt", exists: false }] },
    { files: [{ path: "a.txt", exists: false }] },
    "a.txt should not exist",
  ],
  [
    { files: [{ path: "a.txt", equals: "x" }] },
    { files: [{ path: "a.txt", contains: "y" }] },
    'a.txt should contain "y"',
  ],
  [{}, { files: [{ path: "link", contains: "y" }] }, "link should be a file in the workspace"],
])("%j is met, and %j is not", (met, unmet, words) => {
  const workspace = scratch({ "a.txt": "x" });
  symlinkSync(join(scratch({ other: "outside" }), "other"), join(workspace, "link"));
  expect([...findFailures(met, { ...OBSERVED, workspace })]).toEqual([]);
  expect([...findFailures(unmet, { ...OBSERVED, workspace })]).toEqual([expect.stringContaining(words)]);
});

test("every fault of every case is shown with its place, and no case runs", async () => {
  const bundle = bundleOf(
    {
      a: [
        'prompt = "x"\n[expect]\ncontain = "x"\n[[expect.calls]]\ntool = "a"\n[[expect.calls]]\noutcome = "deny"\n',
      ],
      b: ['prompt = "x"\n[files]\n"../up" = ""\n[expect]\nmatches = "("\n'],
      c: ['prompt = "x"\n[expect]\n', { version: 3, turns: [{ replies: [{ txt: "" }] }] }],
      d: ["prompt = Hello\n"],
      e: ['approve = "bash(git *)"\nexpect.contains = "x"\n'],
    },
    { "evals/f.yaml": "" },
  );
  const { code, stdout, stderr } = await runAb(["eval", bundle]);
  expect([code, stdout]).toEqual([1, ""]);
  for (const [place, words] of [
    ["a.toml:3:1", 'unknown key "contain"'],
    ["a.toml:6:", '"tool" is missing'],
    ["a.toml:7:11", "must be ok, error or denied"],
    ["b.toml:3:", "inside the workspace"],
    ["b.toml:5:11", "regular expression"],
    ["c.toml:2:", "expects nothing"],
    ["c.script.json:1:", "newer ab"],
    ["c.script.json:1:", 'unknown key "txt"'],
    ["d.toml:1:", "invalid TOML"],
    ["e.toml", 'needs either "prompt" or "prompts"'],
    ["e.toml:1:11", "not a tool's name"],
    ["f.yaml", "neither a case"],
  ]) {
    expect(stderr).toMatch(new RegExp(`${RegExp.escape(words)}.*\\n *--> evals/${RegExp.escape(place)}`));
  }
});

test("a case saved by Windows means the same, and a bare date is text", async () => {
  const toml = `\ufeffprompt = "x"\n[files]\n"a" = """\n1\n"""\n[[expect.files]]\npath = "a"\nequals = "1\\n"
[[expect.calls]]\ntool = "none"\noutcome = "error"\nargs = { on = 2027-03-09 }\n`;
  const bundle = bundleOf({
    a: [toml.replaceAll("\n", "\r\n"), script(call("none", { on: "2027-03-09" }), DONE)],
  });
  expect((await runAb(["eval", bundle])).stdout).toStartWith("pass  a (scripted)");
});

test("each case has its own workspace and memory, and nothing is left behind", async () => {
  const [home, temporary] = [scratch(), scratch()];
  const bundle = bundleOf({
    a: [
      'prompt = "x"\napprove = "*"\nexpect.calls = [{ tool = "write" }, { tool = "recall", result = "Likes tea" }]',
      script(
        call("write", { path: "a", content: "" }),
        call("remember", { content: "Likes tea" }),
        call("recall", { query: "tea" }),
        DONE,
      ),
    ],
    b: [
      'prompt = "x"\napprove = "*"\nexpect.files = [{ path = "a", exists = false }]\nexpect.calls = [{ tool = "recall" }]',
      script(call("recall", { query: "tea" }), DONE),
    ],
  });
  const { code, stdout } = await runAb(["eval", bundle, "--concurrency", "1", "--format", "json"], {
    env: { HOME: home, TMPDIR: temporary },
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).cases[1].runs[0].calls[0].result).not.toContain("Likes tea");
  expect(readdirSync(temporary)).toEqual([]);
  expect(existsSync(join(home, ".ab/store.db"))).toBe(false);
});

test("questions get the case's answers, and a call that it does not approve is denied", async () => {
  const toml =
    'prompt = "x"\nanswers = ["blue"]\nexpect.calls = [{ tool = "ask", result = "blue" }, { tool = "write" }]';
  const bundle = bundleOf({
    a: [toml, script(call("ask", { question: "Colour?" }), call("write", { path: "a", content: "" }), DONE)],
  });
  const { code, stdout } = await runAb(["eval", bundle]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/write was called .* it is denied.*\n.*not in the case's "approve" list/);
  expect(stdout).not.toContain("ask");
});

test("a case cannot approve a high-risk call unless the operator lets it", async () => {
  const tool =
    'export default { description: "d", input: { type: "object" }, risk: "high", run: () => "ran" };';
  const toml = 'prompt = "x"\napprove = "launch"\nexpect.calls = [{ tool = "launch", result = "ran" }]';
  const bundle = bundleOf({ a: [toml, script(call("launch"), DONE)] }, { "tools/launch.ts": tool });
  expect(await runAb(["eval", bundle])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("pass --allow launch"),
  });
  expect((await runAb(["eval", bundle, "--allow", "launch"])).code).toBe(0);
  expect((await runAb(["eval", bundle, "--max-approval", "autopilot"])).code).toBe(0);
});

test("JUnit output escapes what a model says", async () => {
  const bundle = bundleOf({
    bad: ['prompt = "x"\nexpect.contains = "y"', script({ text: "</failure> & \u001b[2J\uffff" })],
    good: ['prompt = "x"\nexpect.contains = "done"'],
  });
  const { stdout, code } = await runAb(["eval", bundle, "--format", "junit"]);
  expect(code).toBe(1);
  expect(stdout).toContain('<testsuite name="ab eval" tests="2" failures="1">');
  expect(stdout).toContain("&lt;/failure&gt; &amp;");
  expect(stdout.match(/<\/failure>/g)).toHaveLength(1);
  expect(stdout).toMatch(/^[\n -~]*$/);
});

const SLOW = {
  "tools/wait.ts": `export default { description: "d", input: { type: "object" },
    run: (_, { workspace }) => Bun.write(workspace + "/../../waiting", "").then(() => new Promise(() => {})) };`,
};
const WAITS = { a: ['prompt = "x"\napprove = "wait"\nexpect.contains = "done"', script(call("wait"), DONE)] };

test("a run that does not end is stopped by --timeout", async () => {
  const { code, stdout } = await runAb(["eval", bundleOf(WAITS, SLOW), "--timeout", "1"]);
  expect([code, stdout]).toEqual([1, expect.stringContaining("longer than --timeout (1 s)")]);
});

test("a terminal shows progress, and Ctrl-C leaves no folder", async () => {
  const temporary = scratch();
  let screen = "";
  const terminal = { cols: 80, rows: 24, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const child = spawnAb(["eval", bundleOf(WAITS, SLOW), "--trust"], { env: { TMPDIR: temporary }, terminal });
  await until(
    () =>
      screen.includes("0/1 done, running a") && new Bun.Glob("*/waiting").scanSync(temporary).next().value,
  );
  child.kill("SIGINT");
  expect(await child.exited).toBe(130);
  expect(readdirSync(temporary)).toEqual([]);
});

test.each([
  [["--case", "good*"], 0, "1 passed, 0 failed"],
  [["--case", "unplayed"], 1, "there is no evals/unplayed.script.json"],
  [["--case", "goood"], 2, 'did you mean "good"?'],
  [["--repeat", "2"], 2, "--repeat needs --live"],
  [["--concurrency", "0"], 2, "--concurrency must be from 1"],
  [["--live"], 1, "no model is set"],
  [["--record", "--model", "script:x.json"], 2, "need a real model"],
])("ab eval %j exits %d", async (args, status, words) => {
  const toml = 'prompt = "x"\nexpect.contains = "done"';
  const { code, stdout, stderr } = await runAb([
    "eval",
    bundleOf({ good: [toml] }, { "evals/unplayed.toml": toml }),
    ...args,
  ]);
  expect([code, stdout + stderr]).toEqual([status, expect.stringContaining(words)]);
});

test("a bundle without cases does not pass", async () => {
  expect(await runAb(["eval", makeBundle()])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no eval cases"),
  });
});

test.each(["Bash", "bsh"])("notCalled = %j, which could never fail, is an error", async (name) => {
  const cwd = bundleOf({ safe: [`prompt = "Hi"\nexpect.notCalled = "${name}"`] });
  const result = await runAb(["eval"], { cwd });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('did you mean "bash"') });
});
