// Plays the host's part for a plugin, so that a hook can be tried without one.

import { join } from "node:path";
import { outputOf, spawnChild } from "../../system/children.ts";
import { baseEnvironment, type Environment } from "../../system/environment.ts";
import { errorResult, type ToolResult, textContent, textOf } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import type { HookEvent, HookFacts, HookName, HookResult, HostName } from "../../wire/hooks.ts";
import type { Fields, Payload } from "../../wire/hosts/native.ts";
import type { Host } from "../host.ts";
import { HOSTS } from "../hosts.ts";
import { LAUNCHER, type Plugin, serverKey } from "../plugin/plugin.ts";
import { type RunFacts, runVariables } from "../run-facts.ts";
import { nativeOutput } from "./output.ts";
import { FAILURE_EVENT } from "./turn-stop.ts";

const CALL = { toolName: "bash", toolInput: { command: "git status" } };

/** An example of each event, less the fields that all have. */
export const SAMPLE_EVENTS: Record<HookName, Partial<HookEvent>> = {
  "session/start": {},
  "prompt/submit": { prompt: "What changed today?" },
  "tool/before": CALL,
  "tool/after": { ...CALL, toolResponse: "nothing to commit" },
  "compact/before": {},
  stop: { answer: "Done." },
  "session/end": {},
};

const EVENT_FIELDS: Partial<Record<HookName, Fields>> = {
  "session/start": { source: "startup" },
  "compact/before": { trigger: "auto" },
  stop: { stop_hook_active: false },
  "session/end": { reason: "other" },
};

export function nativeEvent(host: HostName, name: HookName): string {
  const { events } = HOSTS[host];
  return Object.keys(events).find((event) => events[event] === name) ?? name;
}

function nativeCall(host: Host, { toolName, toolInput, toolResponse }: Partial<HookEvent>): Partial<Payload> {
  if (toolName === undefined) return {};
  const input: Fields = Object(toolInput);
  const [name = toolName, native] =
    Object.entries(host.tools).find(([, { tool, fields }]) => tool === toolName && fields) ?? [];
  const fields = Object.entries(input).map(([field, value]) => [native?.fields?.[field] ?? field, value]);
  return {
    tool_name: name,
    tool_input: Object.fromEntries(fields),
    tool_use_id: "call_sample",
    tool_response:
      toolResponse === undefined ? undefined : (native?.replace?.({}, toolResponse) ?? toolResponse),
  };
}

/** What a host would send for an event. With `SAMPLE_EVENTS`, this gives its fixtures. */
export function nativePayload(host: HostName, name: HookName, event: Omit<HookFacts, "host">): Payload {
  const payload = {
    session_id: event.sessionId,
    cwd: event.cwd,
    hook_event_name: nativeEvent(host, name),
    permission_mode: "default",
    prompt: event.prompt,
    last_assistant_message: event.answer,
    ...EVENT_FIELDS[name],
    ...nativeCall(HOSTS[host], event),
  };
  return JSON.parse(JSON.stringify(payload));
}

/** What the wrapper prints when a hook answers this event with `result`. */
export function projectHook(
  host: HostName,
  name: HookName,
  event: Omit<HookFacts, "host">,
  result: HookResult,
): Fields {
  const payload = nativePayload(host, name, event);
  if (result.outcome === "deny" || !result.updatedInput) return nativeOutput(HOSTS[host], payload, result);
  const updatedInput = nativeCall(HOSTS[host], { ...event, toolInput: result.updatedInput }).tool_input;
  return nativeOutput(HOSTS[host], payload, { ...result, updatedInput });
}

/** The command line of a plugin's MCP server: `bundle`, or one of mcp.json. It speaks on stdio. */
export const serverCommand = (dir: string, server: string): string[] => [
  "sh",
  join(dir, LAUNCHER),
  "host-mcp",
  server,
];

export interface Simulation {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** What the host would make of it. `updatedInput` is in the host's terms. */
  result: HookResult;
}

function resultOf({ exitCode, stdout, stderr }: Omit<Simulation, "result">): HookResult {
  if (exitCode === 2) return { outcome: "deny", reason: stderr.trim() };
  const { decision, reason, hookSpecificOutput: output = {} } = JSON.parse(stdout || "{}");
  if (decision === "block") return { outcome: "deny", reason };
  if (output.permissionDecision === "deny") {
    return { outcome: "deny", reason: output.permissionDecisionReason };
  }
  const { additionalContext, updatedInput } = output;
  return {
    outcome: "continue",
    ...(additionalContext && { additionalContext }),
    ...(updatedInput && { updatedInput }),
  };
}

export interface SimulationOptions {
  /** The plugin's folder. */
  dir: string;
  /** Its `hook_event_name` says which event it is. */
  payload: Pick<Payload, "hook_event_name">;
  /** Only the base environment is taken from this. */
  env: Environment;
  /** Where the receipt goes, in place of what the plugin's dev marker leads to. */
  receipts?: { url: string; token: string };
  /** What `ab` would have told the hooks as it started the host. */
  facts?: RunFacts;
  signal?: AbortSignal;
}

/** Runs the plugin's wrapper as the host would: through its launcher, with the payload on stdin. */
export async function simulateHook({
  dir,
  payload,
  env,
  receipts,
  facts = {},
  signal,
}: SimulationOptions): Promise<Simulation> {
  if (typeof payload.hook_event_name !== "string") {
    throw new Failure("HOOK_PAYLOAD", 'a host\'s event needs a "hook_event_name"');
  }
  const child = spawnChild(["sh", join(dir, LAUNCHER), "hook", payload.hook_event_name], {
    env: {
      ...baseEnvironment(env),
      ...runVariables(facts),
      AB_DEBUG: "1",
      AGENT_BUNDLE_DEV_TRACE_URL: receipts?.url,
      AGENT_BUNDLE_DEV_TRACE_TOKEN: receipts?.token,
      // Only the receipt tells a crash from a deny, so it has to arrive before the wrapper ends.
      AGENT_BUNDLE_DEV_TRACE_WAIT: receipts && "1",
    },
    stdio: [new Blob([JSON.stringify(payload)]), "pipe", "pipe"],
    signal,
  });

  const output = await outputOf(child);
  signal?.throwIfAborted();
  return { ...output, result: resultOf(output) };
}

export interface SimulatedCall {
  plugin: Plugin;
  /** The bundle's name for the server, and the name under which that offers the tool. */
  server: string;
  tool: string;
  input: Fields;
  /** Runs the wrapper on an event, to which it adds the session and the folder. */
  hook(event: Fields & Pick<Payload, "hook_event_name">): Promise<HookResult>;
  call(input: Fields): Promise<ToolResult>;
}

/** One call of an MCP tool between its hooks, as a host makes it. Gives what that host's model would read. */
export async function simulateCall(
  name: HostName,
  { plugin, server, tool, input, hook, call }: SimulatedCall,
): Promise<{ result: ToolResult; isDenied?: boolean }> {
  const host = HOSTS[name];
  const key = serverKey(plugin, server);
  const use = { tool_name: host.mcpPrefix(plugin.name, key) + tool, permission_mode: "default" };
  const before = await hook({ ...use, hook_event_name: nativeEvent(name, "tool/before"), tool_input: input });
  if (before.outcome === "deny") return { result: errorResult(before.reason), isDenied: true };

  const tool_input = (before.updatedInput ?? input) as Fields;
  const output = await call(tool_input);
  const ending = output.isError
    ? { hook_event_name: FAILURE_EVENT, error: textOf(output.content) }
    : { hook_event_name: nativeEvent(name, "tool/after"), tool_response: host.mcpResponse(output) };
  // If a host has no event for a failed call, the server has run the hook itself.
  const after: HookResult =
    ending.hook_event_name in host.events
      ? await hook({ ...use, ...ending, tool_input })
      : { outcome: "continue" };
  const [result, note] =
    after.outcome === "deny" ? [errorResult(after.reason)] : [output, after.additionalContext];
  const notes = [before.additionalContext, note].flatMap((text) => (text ? textContent(text) : []));
  return { result: { ...result, content: [...result.content, ...notes] } };
}
