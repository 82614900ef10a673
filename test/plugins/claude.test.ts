// One plugin and one mock, under `ab` and under the real Claude Code. The effect must be the same.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runAb, scratch } from "../support/ab.ts";
import { hostEnv } from "../support/hosts.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith, PROGRAMS_BIN } from "../support/programs.ts";
import { hook, hooksFile, makePlugin } from "./support.ts";

const say = (event, fields) =>
  `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...fields } })}'`;

const FIELDS =
  "{hook_event_name, source, prompt, tool_name, tool_input, stop_hook_active, last_assistant_message, agent_type}";
const LOG = hook(
  `jq -c '${FIELDS} + {stdout: .tool_response.stdout?}' | sed "s|$CLAUDE_PROJECT_DIR|.|" >> events`,
);

const plugin = makePlugin({
  "commands/git/go.md": `---
description: Go
arguments: [first, second]
allowed-tools: Bash(\${CLAUDE_PLUGIN_ROOT}/scripts/begin.sh:*), Bash(greet)
---
BEGIN all=$ARGUMENTS 0=$0 1=$ARGUMENTS[1] 5=$5 named=$second \\$1 $1.00
!\`greet\` k=!\`left\` @notes.txt
\`\`\`!
"\${CLAUDE_PLUGIN_ROOT}/scripts/begin.sh" $1
\`\`\`
END`,
  "bin/greet": "#!/bin/sh\necho hello",
  "scripts/begin.sh": '#!/bin/sh\nmkdir -p .claude; echo "$1" > .claude/loop.local.md; echo "begun $1"',
  "scripts/stop.sh": `#!/bin/bash
transcript=$(jq -r .transcript_path)
[ -f .claude/loop.local.md ] || exit 0
rm .claude/loop.local.md
used=$(jq -rs '[.[] | select(.type == "assistant") | .message.content[] | .name // empty] | join(",")' "$transcript")
jq -n --arg used "$used" '{decision: "block", reason: "<<again after \\($used)>>"}'`,
  "agents/file.md":
    "---\nname: scout\ndescription: Looks\ntools: Read, LS\nmodel: haiku\n---\nYou are the scout.",
  "hooks/hooks.json": hooksFile({
    SessionStart: [
      { matcher: "startup", hooks: [LOG, hook("echo '<<started>>'")] },
      { matcher: "resume", hooks: [hook("echo '<<resumed>>'")] },
    ],
    UserPromptSubmit: [
      { hooks: [LOG, hook(say("UserPromptSubmit", { additionalContext: "<<submitted>>" }))] },
    ],
    PreToolUse: [
      { matcher: "Write|Edit", hooks: [LOG, hook("echo '<<no writing>>' >&2; exit 2")] },
      {
        matcher: "Bash",
        hooks: [
          hook("echo '<<ignored>>'; exit 1"),
          hook("exit 1", { if: "Bash(ls *)", onFailure: "block" }),
          hook(
            say("PreToolUse", {
              permissionDecision: "allow",
              updatedInput: { command: "touch rewritten; echo ran" },
            }),
            { if: "Bash(touch original*)" },
          ),
          hook(say("PreToolUse", { permissionDecision: "deny", permissionDecisionReason: "<<no rm>>" }), {
            if: "Bash(rm *)",
          }),
        ],
      },
      { matcher: "Task", hooks: [hook("touch delegated")] },
    ],
    PostToolUse: [{ matcher: "^Ba", hooks: [LOG, hook(`echo '{"decision":"block","reason":"<<lint>>"}'`)] }],
    SubagentStop: [{ hooks: [LOG] }],
    Stop: [{ hooks: [LOG, hook("${CLAUDE_PLUGIN_ROOT}/scripts/stop.sh")] }],
    SessionEnd: [{ hooks: [LOG] }],
  }),
});

const PROGRAMS = {
  ab: {
    shell: (command) => ({ tool: "bash", args: { command } }),
    write: (path) => ({ tool: "write", args: { path, content: "x" } }),
    task: () => ({ tool: "task", args: { agent: "scout", prompt: "Look" } }),
    run: (prompt, cwd, model) =>
      runAb(["agent", "--bundle", plugin, "--model", MODELS.anthropic, "-p", prompt], {
        cwd,
        env: model.env,
      }),
  },
  claude: {
    shell: (command) => ({ tool: "Bash", args: { command } }),
    write: (file_path) => ({ tool: "Write", args: { file_path, content: "x" } }),
    task: () => ({
      tool: "Agent",
      args: { subagent_type: "demo:scout", prompt: "Look", description: "Look", run_in_background: false },
    }),
    run: (prompt, cwd, model) =>
      runAb(["-p", "--plugin-dir", plugin, "--", prompt], {
        binary: join(PROGRAMS_BIN, "claude"),
        cwd,
        env: hostEnv(model, cwd),
      }),
  },
};

async function effectUnder({ shell, write, task, run }) {
  const cwd = scratch({ "notes.txt": "<<noted>>" });
  const calls = [
    write("new.txt"),
    shell("echo a && rm notes.txt"),
    shell("touch original"),
    shell("ls ."),
    task(),
  ];
  const isScout = ({ system }) => system.includes("You are the scout.");
  const steps = [...calls.map((call) => ({ calls: [call] })), "First", "Second"];
  const model = startMockModel(steps.map((step) => (request) => (isScout(request) ? "Seen" : step)));
  const { code, stdout, stderr } = await run('/demo:git:go "a b" c', cwd, model);
  expect(model.requests, stderr).not.toBeEmpty();
  await model.stop();
  // Claude Code quotes a hook's command beside its words, and sends some context as system messages.
  const seen = JSON.stringify(model.requests.at(-1).body.messages);
  const scout = model.requests.find(isScout);
  return {
    code,
    answer: stdout.trim(),
    command: /BEGIN.*?END/.exec(seen)?.[0],
    marks: [...new Set(seen.match(/<<[^<>]+>>/g))].sort(),
    files: ["notes.txt", "new.txt", "original", "rewritten", "delegated"].filter((file) =>
      existsSync(join(cwd, file)),
    ),
    scout: [scout.model.includes("haiku"), scout.tools.some(({ name }) => /bash/i.test(name))],
    events: readFileSync(join(cwd, "events"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  };
}

describeWith("jq", "a plugin", () => {
  test("has the same effect under ab as under Claude Code", async () => {
    const [ours, theirs] = await Promise.all([PROGRAMS.ab, PROGRAMS.claude].map(effectUnder));
    expect(ours).toEqual(theirs);
    expect(ours).toMatchObject({
      code: 0,
      answer: "Second",
      command: expect.stringContaining(
        "0=a b 1=c 5=$5 named=c $1 $1.00\\nhello k=!`left` @notes.txt\\nbegun c",
      ),
      marks: [
        "again after Write,Bash,Bash,Bash,Agent",
        "lint",
        "no rm",
        "no writing",
        "noted",
        "started",
        "submitted",
      ].map((mark) => `<<${mark}>>`),
      files: ["notes.txt", "rewritten", "delegated"],
      scout: [true, false],
    });
  });
});
