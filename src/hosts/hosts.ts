import { HOST_NAMES, type HostName } from "../wire/hooks.ts";
import { CLAUDE } from "./claude/host.ts";
import { CODEX } from "./codex/host.ts";
import type { Host } from "./host.ts";

export const HOSTS: Record<HostName, Host> = { claude: CLAUDE, codex: CODEX };

export const PLUGIN_TARGETS = [...HOST_NAMES, "portable"] as const;

/** `portable` is the Agent Plugins layout, for any client that reads it. */
export type PluginTarget = (typeof PLUGIN_TARGETS)[number];

export const hostOf = (target: PluginTarget): Host | undefined =>
  target === "portable" ? undefined : HOSTS[target];
