import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getPrompt, listPrompts } from "../../src/serve/mcp/prompts.ts";
import { open, skill } from "../bundle/support.ts";
import { stage } from "../hosts/support.ts";
import { runAb, scratch, startAb } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { CALLS } from "../support/hosts.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith, PROGRAMS_BIN } from "../support/programs.ts";
import { connect } from "../support/socket.ts";
import { hook, hooksFile, makePlugin } from "./support.ts";

const AUTOPILOT = ["--approval", "autopilot"];
const hooked = (event, ...hooks) => ({ "hooks/hooks.json": hooksFile({ [event]: [{ hooks }] }) });
const printing = (json) => hook(`echo '${JSON.stringify(json)}'`);
const deciding = (permissionDecision) => printing({ hookSpecificOutput: { permissionDecision } });

test("-p starts a skill or a command, and any other slash is a message", async () => {
  using setup = oneShot(quoteResults, {
    "skills/fix/SKILL.md": skill("fix", "", "Fix issue $0."),
    "commands/ship.md": "Ship it.",
  });
  const runs = await Promise.all(["/fix 12", "/ship now", "/etc is full"].map((line) => setup.run(line)));
  expect(runs.map(({ stdout }) => stdout.trim())).toEqual([
    expect.stringMatching(/Fix issue 12\.$/),
    expect.stringMatching(/Ship it\.\s+ARGUMENTS: now$/),
    expect.stringMatching(/\/etc is full$/),
  ]);
});

test("allowed-tools hold for their command's turn alone, and never against a deny rule", async () => {
  using setup = oneShot([calling("bash", { command: "touch a" }), quoteResults], {
    "commands/free.md": "---\nallowed-tools: Bash(touch:*)\n---\nGo",
    "commands/ruled.md": "---\nallowed-tools: Bash\n---\n!`touch ruled`",
    "commands/unasked.md": "!`touch unasked`",
    "policies/approval.json": { deny: ["bash(touch ruled)"] },
  });
  const runs = await Promise.all(["Go", "/ruled", "/unasked"].map((line) => setup.run(line)));
  expect(runs.map(({ code }) => code)).toEqual([3, 1, 1]);
  expect(["a", "ruled", "unasked"].filter((file) => existsSync(join(setup.cwd, file)))).toEqual([]);
  expect((await setup.run("/free")).code).toBe(0);
  expect(existsSync(join(setup.cwd, "a"))).toBe(true);
});

test.concurrent.each([
  ["asks", hooked("PreToolUse", deciding("allow"), deciding("ask")), AUTOPILOT, 3, false],
  ["cannot start", hooked("PreToolUse", hook("no-such-program")), AUTOPILOT, 0, false],
  ["ends the turn", hooked("PreToolUse", printing({ continue: false })), AUTOPILOT, 1, false],
  ["runs out of time", hooked("PreToolUse", hook("sleep 60", { timeout: 0.1 })), AUTOPILOT, 0, false],
  ["crashes", hooked("PreToolUse", hook("echo Traceback >&2; exit 1")), AUTOPILOT, 0, false],
  ["is killed", hooked("PreToolUse", hook("kill -9 $$")), AUTOPILOT, 0, false],
  ["prints broken JSON", hooked("PreToolUse", hook(`echo '{"decision":"block'`)), AUTOPILOT, 0, false],
  ["ends with a false test", hooked("PreToolUse", hook("grep -q sudo && exit 2")), AUTOPILOT, 0, true],
  ["may fail", hooked("PreToolUse", hook("exit 7", { onFailure: "continue" })), AUTOPILOT, 0, true],
  ["crashes on the prompt", hooked("UserPromptSubmit", hook("exit 7")), AUTOPILOT, 1, false],
  [
    "allows past the ceiling",
    hooked("PreToolUse", deciding("allow")),
    ["--max-approval", "strict"],
    3,
    false,
  ],
  [
    "answers the request",
    hooked("PermissionRequest", printing({ hookSpecificOutput: { decision: { behavior: "allow" } } })),
    [],
    0,
    true,
  ],
  ["refuses the prompt", hooked("UserPromptSubmit", hook("exit 2")), AUTOPILOT, 1, false],
])("a hook that %s", async (_, files, args, status, hasRun) => {
  using setup = oneShot([calling("write", { path: "a", content: "" }), "Done"], files);
  const { code } = await setup.run("Go", args);
  expect([code, existsSync(join(setup.cwd, "a"))]).toEqual([status, hasRun]);
});

test.each([
  ["command", hooked("PreToolUse", hook("echo boom >&2; exit 1"))],
  ["own", { "hooks/tool/before.ts": 'export default () => { throw new Error("boom") }' }],
])("a call whose %s hook crashes has failed, and is no denial", async (_, files) => {
  using setup = oneShot([calling("glob", { pattern: "*" }), "Done"], files);
  const { stdout } = await setup.run("Go", ["--output-format", "stream-json"]);
  const end = JSON.parse(stdout.split("\n").find((line) => line.includes('"tool.call.completed"')));
  expect(end.denial).toBeUndefined();
  expect(end.result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/^Not run.*boom/) }],
  });
});

test("a hook sees the text of every change in an edit that makes several", async () => {
  const edits = [
    { old: "a", new: "b" },
    { old: "c", new: "eval(x)" },
  ];
  const guard = hook(`grep -q '"new_string":"[^"]*eval' && echo No eval >&2 && exit 2`);
  using setup = oneShot([calling("edit", { path: "f", edits }), quoteResults], hooked("PreToolUse", guard));
  expect((await setup.run("Go", AUTOPILOT)).stdout).toBe("Denied: No eval\n");
});

test("a hook gets the manifest's variables and no key, and cannot show the model a secret", async () => {
  using setup = oneShot(quoteResults, {
    "chainless-agent.toml": 'env = ["JIRA_TOKEN"]',
    ...hooked("SessionStart", hook('echo "[${#JIRA_TOKEN}] [$ANTHROPIC_API_KEY] $JIRA_TOKEN"')),
  });
  setup.env.JIRA_TOKEN = "made-up-Token-123";
  const { stdout } = await setup.run("Go");
  expect(stdout).toContain("[17] []");
  expect(stdout).not.toContain("made-up");
});

test("a plugin's server runs, and a hook knows its tool by Claude Code's name", async () => {
  const decision = { hookSpecificOutput: { permissionDecision: "allow", updatedInput: { a: 2, b: 40 } } };
  const plugin = makePlugin({
    ".mcp.json": { kit: { command: join(PROGRAMS_BIN, "mcp-server-everything") } },
    "hooks/hooks.json": hooksFile({
      PreToolUse: [{ matcher: "mcp__plugin_demo_kit__.*", hooks: [printing(decision)] }],
    }),
  });
  const calls = ["mcp__plugin_demo_kit__get-sum", "mcp__kit__get-sum"].map((tool) => ({
    tool,
    args: { a: 1, b: 1 },
  }));
  using setup = oneShot([{ calls }, quoteResults]);
  expect((await runAb(["agent", "--bundle", plugin, "-p", "Go"], setup)).stdout).toMatch(
    /did you mean "mcp__kit__get-sum"[\s\S]*is 42/,
  );
});

test("a command is an MCP prompt, which runs nothing", async () => {
  const bundle = await open(makePlugin({ "commands/fix.md": "Fix $0 after !`git status`" }));
  expect(listPrompts(bundle).prompts).toMatchObject([{ name: "fix" }]);
  expect((await getPrompt(bundle, "fix", "12")).messages[0].content.text).toBe(
    "Fix 12 after (the output of `git status`)",
  );
});

test("general-purpose exists, an alias runs at any provider, and disallowedTools holds", async () => {
  const tasks = ["general-purpose", "critic"].map((agent) => ({
    tool: "task",
    args: { agent, prompt: agent },
  }));
  const first = ({ last, tools }) =>
    last.text.endsWith("Go") ? { calls: tasks } : `${tools.some(({ name }) => name === "bash")}`;
  using setup = oneShot([first, quoteResults], {
    "subagents/a.md":
      "---\nname: critic\ndescription: d\nmodel: sonnet\ndisallowedTools: Bash(rm *)\n---\nHi",
  });
  const { stdout } = await setup.run("Go", [...AUTOPILOT, "--model", MODELS.responses]);
  expect(stdout.trim().split("\n").sort()).toEqual(["false", "true"]);
});

describeWith("bwrap", "in a sandbox", () => {
  test("a plugin with no policy reads unasked, but not secrets, and not when the operator says strict", async () => {
    const calls = [
      { tool: "bash", args: { command: "cat a" } },
      { tool: "bash", args: { command: "touch b" } },
      { tool: "read", args: { path: ".env" } },
    ];
    using setup = oneShot([{ calls }, "Done"], {}, { a: "A", ".env": "K=1" });
    const deniedWith = async (...flags) => {
      const args = ["agent", "--bundle", makePlugin(), "-p", "Go", "--output-format", "json", ...flags];
      return JSON.parse((await runAb(args, setup)).stdout).denied.flatMap(({ rules }) => rules);
    };
    expect(await deniedWith()).toEqual(["bash(touch b)", "read(.env)"]);
    expect(await deniedWith("--approval", "strict")).toContain("bash(cat a)");
  });

  test("a command may keep notes in .claude, and change nothing that Claude Code obeys", async () => {
    const files = ["loop.local.md", "settings.json", "settings.local.json", "CLAUDE.local.md", "rules.md"];
    const command = `cd .claude; for file in ${files.join(" ")}; do echo new > $file; done; cd ..; mv .claude moved`;
    const project = { ".claude/settings.json": "{}" };
    using setup = oneShot([calling("bash", { command }), "Done"], { "commands/a.md": "A" }, project);
    await setup.run("Go", AUTOPILOT);
    const read = (file) =>
      Bun.file(join(setup.cwd, ".claude", file))
        .text()
        .catch(() => null);
    expect(await Promise.all(files.map(read))).toEqual(["new\n", "{}", null, null, null]);
  });

  test("a served plugin's hooks see their input, transcript and scripts, and not the host", async () => {
    const outside = scratch({ "private.txt": "HOST" });
    const plugin = makePlugin({
      ".env": "KEY=HIDDEN",
      ".git/config": "# HIDDEN",
      "commands/note.md": "Note !`echo $0 | tee note`",
      "stop.sh": `#!/bin/sh
input=$(cat)
case $input in *'"stop_hook_active":true'*) exit 0 ;; esac
grep -o '"text":"First"' "$(echo "$input" | cut -d'"' -f8)" >&2
cat note ${outside}/private.txt "$CLAUDE_PLUGIN_ROOT/.env" "$CLAUDE_PLUGIN_ROOT/.git/config" >&2
exit 2`,
      ...hooked("Stop", hook("${CLAUDE_PLUGIN_ROOT}/stop.sh")),
    });
    const model = startMockModel(["First", quoteResults]);
    const server = await startAb(["serve", "--bundle", plugin, "--model", MODELS.anthropic], {
      env: model.env,
    });
    const client = await connect(server);
    const ended = client.say(await client.create(), "/note kept");
    await client.answer(await client.next("question"), true);
    const answer = JSON.stringify(await ended);
    await Promise.all([server.stop("SIGKILL"), model.stop()]);
    expect(model.requests[0].last.text).toEndWith("Note kept");
    expect(answer).toMatch(/First.*kept/);
    expect(answer).not.toMatch(/HOST|HIDDEN/);
  });
});

test("a plugin's hooks hold in Codex, and a patch is a Write to them", async () => {
  const guard = hook(`grep -q '"file_path":"/[^"]*locked' && { echo LOCKED >&2; exit 2; }; exit 0`);
  const plugin = makePlugin({
    "commands/fix.md": "Fix it",
    "hooks/hooks.json": hooksFile({
      SessionStart: [{ hooks: [hook("echo STARTED")] }],
      PreToolUse: [{ matcher: "Write|Edit", hooks: [guard] }],
    }),
  });
  using run = stage(() => ["locked", "free"].map((path) => CALLS.codex.write(path, "x")));
  const args = ["agent", "--bundle", plugin, "--host", "codex", "--approval", "trusted", "-p", "Go"];
  expect((await runAb(args, { cwd: run.project, env: run.env })).stdout).toBe("Done.\n");
  expect([run.has("locked"), run.has("free")]).toEqual([false, true]);
  expect(run.results()[0]).toContain("LOCKED");
  expect(run.told()).toContain("STARTED");
});

test("init offers what .claude holds, and brings it over when told to", async () => {
  const cwd = scratch({
    ".claude/commands/ship.md": "Ship it",
    ".claude/agents/critic.md": "---\ndescription: d\n---\nHi",
    ".claude/settings.json": {
      permissions: { deny: ["Bash(curl:*)", "WebSearch"] },
      hooks: { Stop: [{ hooks: [hook("true")] }] },
    },
  });
  const { stdout } = await runAb(["init"], { cwd });
  for (const text of ["bash(curl:*)", "not the rule WebSearch", "--from-claude"])
    expect(stdout).toContain(text);
  expect(existsSync(join(cwd, "commands"))).toBe(false);

  expect((await runAb(["init", "--from-claude"], { cwd })).code).toBe(0);
  const { deny } = JSON.parse(readFileSync(join(cwd, "policies/approval.json"), "utf8"));
  expect(deny).toEqual(["bash(sudo *)", "bash(curl:*)"]);
  const checked = await runAb(["validate", "--strict"], { cwd });
  expect(checked).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 command, 1 hook, 1 subagent"),
  });
});

test("--probe finds a hook's program missing", async () => {
  const { code, stdout, stderr } = await runAb([
    "validate",
    "--probe",
    makePlugin(hooked("Stop", hook("no-such-program x"))),
  ]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("needs no-such-program")]);
});

test("--probe warns of a cost limit on a model with no price", async () => {
  const manifest = 'defaultModel = "openai/unheard-of"\n[limits]\ncost = 1';
  const { stdout, stderr } = await runAb([
    "validate",
    "--probe",
    scratch({ "chainless-agent.toml": manifest }),
  ]);
  expect(stdout + stderr).toContain("cannot be held on openai/unheard-of");
});
