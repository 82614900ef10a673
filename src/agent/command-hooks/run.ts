// Runs Claude Code's hooks for one event, and puts their answer into `ab`'s terms.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { GUARD_EVENTS, matcherOf } from "../../bundle/plugin/hooks.ts";
import { dataFolder, withPluginPath } from "../../bundle/plugin/places.ts";
import { formerName } from "../../bundle/plugin/tool-names.ts";
import { CLAUDE_TOOLS, hookNameOf } from "../../bundle/plugin/vocabulary.ts";
import { matchesSubject, matchesTool, parseRule } from "../../bundle/rules.ts";
import { fillVariables, SANDBOX_DATA } from "../../bundle/template.ts";
import type { CommandHook, ResolvedBundle } from "../../bundle/types.ts";
import { variableMasks } from "../../bundle/variable-masks.ts";
import { declaredVariables } from "../../bundle/variables.ts";
import { hooksFolder } from "../../sandbox/layout.ts";
import type { Workspace } from "../../sandbox/types.ts";
import { bundleEnvironment, type Environment } from "../../system/environment.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { describeError } from "../../wire/failure.ts";
import type { HookFacts } from "../../wire/hooks.ts";
import { type Fields, textOfResponse } from "../../wire/hosts/native.ts";
import type { Log } from "../../wire/log.ts";
import { clip } from "../../wire/text.ts";
import { subjectOf } from "../../wire/tools/builtin-tools.ts";
import { type HookAnswer, joinNotes, type Within } from "../pipeline/hooks.ts";
import { type NativeCall, nativeCall, nativeResponse, ownInput } from "./calls.ts";
import { type Exit, runInSandbox, runOnHost } from "./process.ts";
import { mergeReplies, type Reply, readReply } from "./reply.ts";
import { transcriptOf } from "./transcript.ts";

export interface CommandHookOptions {
  bundle: Pick<ResolvedBundle, "root" | "key" | "plugin" | "commandHooks" | "env">;
  env: Environment;
  allowEnv?: readonly string[];
  /** `AB_HOME`. */
  home: string;
  log: Log;
  /** Whether the hooks of this workspace run in its sandbox. It throws if they may run nowhere. */
  confines?(workspace: Workspace): Promise<boolean>;
}

/** The field of each event that a matcher is held against. The other events ignore their matchers. */
const MATCHED = ["tool_name", "source", "trigger", "agent_type", "reason"];

/** What a shell exits with if it cannot find or start a program. */
const NOT_STARTED = [126, 127];

const MAX_ERROR = 500;

export async function runCommandHooks(
  options: CommandHookOptions,
  name: string,
  event: HookFacts,
  within: Within,
): Promise<HookAnswer> {
  const { bundle } = options;
  const setting = { cwd: event.cwd, plugin: bundle.plugin };
  const call = event.toolName ? nativeCall(event.toolName, event.toolInput, setting) : undefined;
  const payload: Fields = {
    session_id: event.sessionId,
    ...writeTranscript(options, event, within),
    cwd: event.cwd,
    permission_mode: within.turn?.options.readOnly ? "plan" : "default",
    hook_event_name: name,
    ...eventFields(name, event, within, bundle.plugin),
    ...(call && callFields(name, call, event)),
    ...within.fields,
  };
  const chosen: CommandHook[] = [];
  for (const hook of bundle.commandHooks.filter((each) => each.event === name)) {
    const isRepeated = chosen.some(
      ({ command, args }) => command === hook.command && `${args}` === `${hook.args}`,
    );
    if (!isRepeated && (await applies(hook, payload, event, within))) chosen.push(hook);
  }
  if (chosen.length === 0) return { outcome: "continue" };

  const span = within.span?.start("hook", { name: hookNameOf(name), event });
  const replies = chosen.flatMap((hook) => {
    const reply = runOne(options, hook, payload, event, within);
    return hook.isAsync ? [] : [reply];
  });
  const reply = mergeReplies(await Promise.all(replies));
  if (reply.message) within.turn?.emit({ type: "notice", level: "info", message: reply.message });
  const result = answerOf(name, reply);
  if (call && result.outcome === "continue") {
    if (reply.updatedInput)
      result.updatedInput = ownInput(call, reply.updatedInput, event.toolInput, setting);
    if (reply.updatedOutput !== undefined)
      result.output = textOfResponse(CLAUDE_TOOLS[call.name], reply.updatedOutput);
  }
  span?.end({ result, failure: result.isFailure && reply.failure });
  return result;
}

/** A subagent's transcript goes beside its parent's. Without a turn, as at a session's end, the last one that was written stays. */
function writeTranscript(
  { bundle }: CommandHookOptions,
  event: HookFacts,
  { workspace, turn }: Within,
): Fields {
  if (!workspace) return { transcript_path: "" };
  const folder = hooksFolder(workspace.layout().output);
  const main = join(folder, "transcript.jsonl");
  const subagent = turn?.options.subagent;
  const own = subagent ? join(folder, `agent-${Bun.hash(subagent)}.jsonl`) : main;
  const setting = { cwd: event.cwd, plugin: bundle.plugin };
  if (turn) writePrivateFile(own, transcriptOf(turn.conversation.messages, event.sessionId, setting));
  if (!existsSync(main)) writePrivateFile(main, "");
  return { transcript_path: main, ...(subagent && { agent_transcript_path: own }) };
}

function eventFields(name: string, { prompt }: HookFacts, { turn }: Within, plugin?: string): Fields {
  const subagent = turn?.options.subagent;
  const own: Record<string, Fields> = {
    SessionStart: { source: "startup" },
    UserPromptSubmit: { prompt },
    PreCompact: { trigger: "auto", custom_instructions: null },
    SessionEnd: { reason: "other" },
  };
  const type = subagent && nativeCall("task", { agent: subagent }, { cwd: "", plugin }).input.subagent_type;
  return { ...own[name], ...(subagent && { agent_id: subagent, agent_type: type }) };
}

function callFields(name: string, call: NativeCall, { toolResponse = "" }: HookFacts): Fields {
  return {
    tool_name: call.name,
    tool_input: call.input,
    ...(name === "PostToolUse" && { tool_response: nativeResponse(call, toolResponse) }),
    ...(name === "PostToolUseFailure" && { error: toolResponse, is_interrupt: false }),
  };
}

async function applies(
  hook: CommandHook,
  payload: Fields,
  event: HookFacts,
  within: Within,
): Promise<boolean> {
  const { toolName, toolInput } = event;
  const field = MATCHED.find((key) => key in payload);
  // A bundle's own hooks may name a tool or a subagent as `ab` does.
  const names = field && [
    payload[field],
    formerName(`${payload[field]}`),
    toolName ?? payload.agent_id ?? payload[field],
  ];
  if (names && !names.some((name) => matcherOf(hook.matcher).test(String(name)))) return false;
  if (!hook.only) return true;
  if (!toolName) return false;
  const rules = hook.only
    .map(parseRule)
    .flatMap((rule) => ("tool" in rule && matchesTool(rule.tool, toolName) ? rule : []));
  if (rules.length === 0) return false;
  const { subjects = [], aliases = [], opaque } = (await within.assess?.()) ?? {};
  const spellings = [...subjects, ...aliases, subjectOf(toolName, toolInput)?.text ?? ""];
  return opaque || rules.some((rule) => spellings.some((subject) => matchesSubject(rule, subject)));
}

async function execute(
  options: CommandHookOptions,
  hook: CommandHook,
  payload: Fields,
  event: HookFacts,
  within: Within,
): Promise<Exit> {
  const { bundle, env, home } = options;
  const { workspace, signal } = within;
  const isConfined = workspace && (await options.confines?.(workspace));
  const variables = {
    CLAUDE_PLUGIN_ROOT: bundle.root,
    CLAUDE_PLUGIN_DATA: isConfined ? SANDBOX_DATA : dataFolder(home, bundle.key),
    CLAUDE_PROJECT_DIR: event.cwd,
    CLAUDE_CODE_SESSION_ID: event.sessionId,
  };
  // As text too, since Claude Code fills them in even between single quotes.
  const fill = (text: string): string => fillVariables(text, variables);
  const line = hook.command.replace(/'[^'"]*'/g, fill);
  const argv = hook.args ? [hook.command, ...hook.args].map(fill) : ["bash", "-c", line];
  const invocation = { ...hook, argv, cwd: event.cwd, stdin: JSON.stringify(payload), variables, signal };
  if (isConfined) return runInSandbox(invocation, workspace, hooksFolder(workspace.layout().output));
  const settings = Object.keys(env).filter((key) => key.startsWith("CLAUDE_PLUGIN_OPTION_") && env[key]);
  const given = declaredVariables([...bundle.env, ...settings], { env, allowEnv: options.allowEnv ?? [] });
  const exit = await runOnHost(invocation, { ...bundleEnvironment(withPluginPath(env, bundle)), ...given });
  const { secrets } = variableMasks(Object.entries(given));
  return { ...exit, stdout: secrets(exit.stdout), stderr: secrets(exit.stderr) };
}

function problemOf({ code, stderr }: Exit): string {
  const errors = clip(stderr.trim(), MAX_ERROR);
  if (code === undefined) return "ran out of time.";
  if (code === 0) return "printed JSON that is not valid.";
  return NOT_STARTED.includes(code) ? `could not run: ${errors}` : `exited with ${code}. ${errors}`;
}

/** A line such as `grep -q x && exit 2` ends so when it has no objection. */
const isFalseTest = ({ code, stderr }: Exit): boolean => code === 1 && !stderr.trim();

/** Never rejects. Unless its `onFailure` says otherwise, a guard that fails stops what it guards. */
async function runOne(
  options: CommandHookOptions,
  hook: CommandHook,
  payload: Fields,
  event: HookFacts,
  within: Within,
): Promise<Reply> {
  function failed(problem: string, isStop: boolean): Reply {
    const message = `The ${hook.event} hook \`${clip(hook.command, 100)}\` ${problem}`;
    if (!within.signal?.aborted)
      options.log("warn", message, { source: `hook:${hookNameOf(hook.event)}`, sessionId: event.sessionId });
    return (hook.failsClosed ?? isStop) ? { failure: message } : {};
  }
  const isGuard = GUARD_EVENTS.includes(hook.event);
  try {
    const exit = await execute(options, hook, payload, event, within);
    return readReply(exit, hook.event) ?? failed(problemOf(exit), isGuard && !isFalseTest(exit));
  } catch (error) {
    return failed(`could not run: ${describeError(error)}`, isGuard);
  }
}

function answerOf(name: string, reply: Reply): HookAnswer {
  const { failure, block = failure, halt, context, permission, permissionReason } = reply;
  if (GUARD_EVENTS.includes(name)) {
    const reason = reply.block ?? halt;
    if (reason) return { outcome: "deny", reason, halt };
    if (failure) return { outcome: "deny", reason: failure, isFailure: true };
    return { outcome: "continue", additionalContext: context, permission, permissionReason };
  }
  if (name.endsWith("Stop")) {
    const reason = halt ? undefined : (block ?? context);
    return reason ? { outcome: "deny", reason } : { outcome: "continue" };
  }
  // The call has run, so an objection can only be passed on to the model.
  return {
    outcome: "continue",
    additionalContext: joinNotes(name.startsWith("PostToolUse") && block, context),
    halt,
  };
}
