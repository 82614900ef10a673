// Answers one of a host's hook events: the bundle's hook first, then its rules on the input as the hook left it.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withCommandHooks } from "../../agent/command-hooks/hooks.ts";
import { type Observer, Span } from "../../agent/observer.ts";
import {
  createHooks,
  type Hooks,
  isGuard,
  MAX_STOP_REFUSALS,
  type Within,
} from "../../agent/pipeline/hooks.ts";
import type { VariableSource } from "../../bundle/variables.ts";
import { MAX_HOOK_MS } from "../../code/messages.ts";
import { createCodeRunner } from "../../code/runner.ts";
import { OPERATOR } from "../../store/types.ts";
import { abHome, type Environment } from "../../system/environment.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { HookEvent, HookFacts, HookName } from "../../wire/hooks.ts";
import type { Log } from "../../wire/log.ts";
import type { Fields, Payload } from "../../wire/native.ts";
import { hostOf } from "../hosts.ts";
import { type Attachment, bundleRoot, readPlugin } from "../plugin/plugin.ts";
import { noteSetback } from "../setbacks.ts";
import { callsOf, type Occasion, responseText, rewrite } from "./calls.ts";
import { nativeOutput, type Ruling } from "./output.ts";
import { postReceipt } from "./receipts.ts";
import { applyPolicy } from "./verdict.ts";

export interface WrapperOptions {
  /** The plugin's folder. */
  dir: string;
  /** The host's name for the event. */
  event: string;
  stdin: string;
  env: Environment;
  /** Reads the operator's settings, unless the plugin has its own. Called only for hooks that declare variables. */
  variables(attachment?: Attachment): Promise<VariableSource>;
  log: Log;
  print(line: string): void;
}

/** Codex cannot parse half a character, and takes what it cannot parse for consent. */
const wellFormed = (_: string, value: unknown): unknown =>
  typeof value === "string" ? value.toWellFormed() : value;

function occasionOf({ dir, event, stdin, env }: WrapperOptions): Occasion {
  const plugin = readPlugin(dir);
  const host = hostOf(plugin.target);
  if (!host) throw new Failure("PLUGIN_INVALID", "a portable plugin has no hooks");
  const payload: Payload = { ...JSON.parse(stdin), hook_event_name: event };
  if (typeof payload.cwd !== "string" || typeof payload.session_id !== "string") {
    throw new Failure("HOOK_PAYLOAD", 'the event needs a "session_id" and a "cwd"');
  }
  const workspace = (host.projectVariable && env[host.projectVariable]) || payload.cwd;
  return { host, plugin, payload, workspace, home: plugin.attachment?.home ?? abHome(env) };
}

function eventOf({ host, payload, workspace }: Occasion, fields: Partial<HookEvent>): HookFacts {
  return { sessionId: payload.session_id, cwd: workspace, host: host.name, ...fields };
}

/** What the host has said of the event, for command hooks. A call's own fields are translated instead. */
function passedOn({ payload }: Occasion): Within {
  const { tool_name: _name, tool_input: _input, tool_response: _response, cwd: _cwd, ...fields } = payload;
  return { fields, hasFailed: payload.error !== undefined };
}

async function runToolHook(name: HookName, occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const notes: string[] = [];
  const toolResponse = name === "tool/after" ? responseText(occasion) : undefined;
  let updatedInput: Fields | undefined;
  let question: string | undefined;
  // One limit for all the files of a patch, so that the host never gives up first.
  const deadline = AbortSignal.timeout(MAX_HOOK_MS);
  for (const call of callsOf(occasion)) {
    const event = eventOf(occasion, { toolName: call.tool, toolInput: call.input, toolResponse });
    const result = await hooks.run(name, event, { ...passedOn(occasion), signal: deadline });
    if (result.outcome === "deny") return result;
    if (result.output !== undefined)
      return { outcome: "deny", reason: `a hook put this in its place:\n${result.output}` };
    if (result.permission === "ask") question = result.permissionReason ?? "a hook asks for approval";
    if (result.additionalContext) notes.push(result.additionalContext);
    if (name === "tool/before" && result.updatedInput && !Bun.deepEquals(result.updatedInput, call.input)) {
      updatedInput = rewrite(occasion, call, result.updatedInput as Fields);
    }
  }
  if (question && !occasion.host.hookDecides) {
    return {
      outcome: "deny",
      reason: `This call needs approval (${question}), and ${occasion.host.title} cannot be made to ask.`,
    };
  }
  const approval = question ? ({ decision: "ask", reason: question } as const) : undefined;
  return { outcome: "continue", updatedInput, approval, additionalContext: notes.join("\n") || undefined };
}

async function guardCall(occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const hooked = runToolHook("tool/before", occasion, hooks);
  // Most hooks change nothing, so the call is assessed as it stands while the hook's process starts.
  const verdict = applyPolicy(occasion);
  await Promise.allSettled([hooked, verdict]);
  const ruling = await hooked;
  if (ruling.outcome === "deny") return ruling;
  return {
    ...ruling,
    ...(await (ruling.updatedInput ? applyPolicy(occasion, ruling.updatedInput as Fields) : verdict)),
    ...(ruling.approval && { approval: ruling.approval }),
  };
}

/** A hook that never agrees would keep the host working for ever, so its refusals are counted, as in `ab`. */
function boundStops(ruling: Ruling, { plugin, payload, home }: Occasion): Ruling {
  const path = join(home, "hosts", "stops", sha256(`${plugin.key} ${payload.session_id}`));
  const refusals = payload.stop_hook_active && existsSync(path) ? Number(readFileSync(path, "utf8")) : 0;
  if (ruling.outcome === "deny" && refusals < MAX_STOP_REFUSALS) {
    writePrivateFile(path, String(refusals + 1));
    return ruling;
  }
  rmSync(path, { force: true });
  return { outcome: "continue" };
}

async function rule(name: HookName, occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  if (name === "tool/after") return runToolHook(name, occasion, hooks);
  if (name === "tool/before") return guardCall(occasion, hooks);
  const { prompt, last_assistant_message: answer } = occasion.payload;
  const ruling = await hooks.run(
    name,
    eventOf(occasion, name === "stop" ? { answer: answer ?? "" } : { prompt }),
    passedOn(occasion),
  );
  return name === "stop" ? boundStops(ruling, occasion) : ruling;
}

/** If this rejects, the plugin's launcher blocks for a guard. */
export async function runWrapper(options: WrapperOptions): Promise<void> {
  const { env, log, print } = options;
  const started = performance.now();
  const occasion = occasionOf(options);
  const { host, plugin, payload, home } = occasion;
  const answer = (ruling: Ruling): void => {
    const output = nativeOutput(host, payload, ruling);
    if (Object.keys(output).length > 0) print(JSON.stringify(output, wellFormed));
    if (ruling.needsUser) noteSetback(plugin.attachment, ruling.needsUser);
  };
  if (options.event === "PermissionRequest") return answer(await applyPolicy(occasion));

  const name = host.events[options.event];
  if (!name) throw new Failure("HOOK_PAYLOAD", `${host.title} has no event "${options.event}"`);
  let failure: unknown;
  const { commandHooks = [] } = plugin;
  const hasHook =
    plugin.hooks.some(({ event }) => event === name) ||
    commandHooks.some(({ event }) => event === options.event);
  const declared = hasHook ? plugin.env : undefined;
  const source = declared?.length ? await options.variables(plugin.attachment) : { env };
  const root = bundleRoot(plugin, home);
  const runner = createCodeRunner({ root, declared, ...source, log });
  const observer: Observer = {
    hook: () => (end) => {
      failure ??= end?.failure;
    },
  };
  const owner = { user: OPERATOR, sessionId: payload.session_id ?? "" };
  const own = createHooks(plugin, runner, log, new Span([observer], owner));
  const hooks = withCommandHooks(own, {
    ...source,
    bundle: { ...plugin, commandHooks, env: declared ?? [], root },
    home,
    log,
  });
  const ruling = await rule(name, occasion, hooks).catch((error): Ruling => {
    failure = error;
    log("warn", describeError(error));
    return isGuard(name) ? { outcome: "deny", reason: describeError(error) } : { outcome: "continue" };
  });
  answer(ruling);
  if (name === "prompt/submit" && ruling.outcome === "deny") {
    noteSetback(plugin.attachment, { failure: `The prompt was refused: ${ruling.reason}` });
  }
  const run = { event: name, started, ended: performance.now(), ruling, failure };
  await postReceipt(occasion, run, env);
}
