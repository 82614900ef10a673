// The parts of a plugin that more than one kind has.

import { CLAUDE_EVENTS } from "../../bundle/plugin/vocabulary.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Files, Plan } from "../adapter.ts";
import { contextParts, memoryParts } from "../hooks/context.ts";
import { FAILURE_EVENT, STOP_COMMAND, STOP_EVENT } from "../hooks/turn-stop.ts";
import type { Host } from "../host.ts";
import { limits } from "./gaps.ts";
import { LAUNCHER, ruleFor } from "./plugin.ts";

/** Every host fills this in for a hook's command. */
export const ROOT = "${CLAUDE_PLUGIN_ROOT}";
const HOOK_TIMEOUT_S = 600;
/** Codex allows no more, and warns of a larger figure. */
const SESSION_END_TIMEOUT_S = 3;

export function manifest({ bundle, plugin: { name } }: Plan): Fields {
  const { version, description, name: title } = bundle.manifest;
  return {
    name,
    version,
    description: description || title || `The ${name} agent`,
    author: { name: title ?? name },
  };
}

/** The host's events that this plugin has a use for. A dev install takes all, so that each shows in the trace. */
function wiredEvents(host: Host, { plugin, proxy }: Plan): string[] {
  const { hooks, commandHooks = [], attachment } = plugin;
  const wanted = new Set([
    ...hooks.map(({ event }) => event),
    ...commandHooks.map(({ event }) => CLAUDE_EVENTS[event]),
  ]);
  if (attachment || limits(plugin).length > 0) wanted.add("tool/before");
  if (host.mentions && (attachment || ruleFor(plugin, ["read"]))) wanted.add("prompt/submit");
  const events = Object.entries(host.events).flatMap(([event, name]) =>
    proxy || wanted.has(name) ? [event] : [],
  );
  return attachment ? [...events, "PermissionRequest"] : events;
}

/** The hooks file, and the instructions that it prints. They need no `ab`. */
export function hookFiles(host: Host, plan: Plan, instructions: string): Files {
  const limit = Number.isFinite(host.maxContext) ? {} : { additionalContextLimit: 0 };
  const handler = (command: string, extra: Fields = {}): Fields => ({ type: "command", command, ...extra });
  const launch = (args: string): string => `sh "${ROOT}/${LAUNCHER}" ${args}`;

  const hooks: Record<string, Fields[]> = {};
  for (const event of wiredEvents(host, plan)) {
    const timeout = event === "SessionEnd" ? SESSION_END_TIMEOUT_S : HOOK_TIMEOUT_S;
    // Hosts also call it a start when they resume or compact a session.
    const matcher = event === "SessionStart" ? "startup|clear" : undefined;
    hooks[event] = [{ matcher, hooks: [handler(launch(`hook ${event}`), { timeout })] }];
  }
  if (hooks[FAILURE_EVENT]) hooks[STOP_EVENT] = [{ hooks: [handler(STOP_COMMAND)] }];

  const title = `Follow these instructions, from the ${plan.plugin.name} plugin`;
  const parts = contextParts(title, instructions, host.maxContext);
  const files = Object.fromEntries(parts.map((part, index) => [`instructions/${index + 1}.md`, part]));
  const commands = [
    ...Object.keys(files).map((file) => `cat "${ROOT}/${file}"`),
    ...Array.from({ length: memoryParts(host.maxContext) }, (_, index) => launch(`host-memory ${index + 1}`)),
  ];
  hooks.SessionStart = [
    { matcher: host.freshStarts, hooks: commands.map((command) => handler(command, limit)) },
    ...(hooks.SessionStart ?? []),
  ];
  return { ...files, "hooks/hooks.json": { hooks } };
}

export function mcpServers(
  { plugin, proxy }: Plan,
  root: string,
  extra?: (server: string) => Fields,
): Fields {
  const entries = Object.entries(plugin.servers).map(([key, server]) => {
    const [command, ...args] = proxy?.(server) ?? ["sh", `${root}/${LAUNCHER}`, "host-mcp", server];
    return [key, { command, args, ...extra?.(server) }];
  });
  return Object.fromEntries(entries);
}
