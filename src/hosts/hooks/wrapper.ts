// Answers one of a host's hook events: the bundle's hook first, then its rules on the input as the hook left it.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withCommandHooks } from "../../agent/command-hooks/hooks.ts";
import { type Observer, Span } from "../../agent/observer.ts";
import { createHooks, type Hooks, isGuard, MAX_STOP_REFUSALS } from "../../agent/pipeline/hooks.ts";
import type { VariableSource } from "../../bundle/variables.ts";
import { createCodeRunner } from "../../code/runner.ts";
import { OPERATOR } from "../../store/types.ts";
import { abHome, type Environment } from "../../system/environment.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { HookName } from "../../wire/hooks.ts";
import type { Payload } from "../../wire/hosts/native.ts";
import type { Log } from "../../wire/log.ts";
import { hostOf } from "../hosts.ts";
import { type Attachment, bundleRoot, readPlugin } from "../plugin/plugin.ts";
import { readRunFacts } from "../run-facts.ts";
import { noteSetback } from "../setbacks.ts";
import { eventOf, passedOn, runToolHook } from "./bundle-hooks.ts";
import type { Occasion } from "./calls.ts";
import { guardCall, guardRequest } from "./guard.ts";
import { nativeOutput, type Ruling } from "./output.ts";
import { postReceipt } from "./receipts.ts";
import { FAILURE_EVENT, stopTurn } from "./turn-stop.ts";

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

/** A host is about to ask its user. */
const REQUEST = "PermissionRequest";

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
  const { attachment } = plugin;
  // An event's `cwd` is the folder of its command, which the model chooses.
  const workspace =
    attachment?.project ?? ((host.projectVariable && env[host.projectVariable]) || payload.cwd);
  const run = attachment ? readRunFacts(env) : {};
  return { host, plugin, payload, workspace, home: attachment?.home ?? abHome(env), run };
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
  const { hook_event_name: event, prompt, last_assistant_message: answer } = occasion.payload;
  if (name === "tool/before") return (event === REQUEST ? guardRequest : guardCall)(occasion, hooks);
  if (name === "prompt/submit" && prompt?.includes("@")) {
    const reason = (await import("./reading.ts")).refuseMentions(occasion, prompt);
    if (reason) return { outcome: "deny", reason };
  }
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

  const name = options.event === REQUEST ? "tool/before" : host.events[options.event];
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
  if (options.event === FAILURE_EVENT && ruling.outcome === "deny") {
    noteSetback(plugin.attachment, { failure: stopTurn(env, ruling.reason) });
  }
  answer(ruling);
  if (options.event === REQUEST) return;
  if (name === "prompt/submit" && ruling.outcome === "deny") {
    noteSetback(plugin.attachment, { failure: `The prompt was refused: ${ruling.reason}` });
  }
  const run = { event: name, started, ended: performance.now(), ruling, failure };
  await postReceipt(occasion, run, env);
}
