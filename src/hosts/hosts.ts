import type { Environment } from "../system/environment.ts";
import { HOST_NAMES, type HostName } from "../wire/hooks.ts";
import type { Fields } from "../wire/hosts/native.ts";
import { CLAUDE } from "./claude/host.ts";
import { CODEX } from "./codex/host.ts";
import type { Host, RequestFacts } from "./host.ts";

export const HOSTS: Record<HostName, Host> = { claude: CLAUDE, codex: CODEX };

export const PLUGIN_TARGETS = [...HOST_NAMES, "portable"] as const;

/** `portable` is the Agent Plugins layout, for any client that reads it. */
export type PluginTarget = (typeof PLUGIN_TARGETS)[number];

export const hostOf = (target: PluginTarget): Host | undefined =>
  target === "portable" ? undefined : HOSTS[target];

/** Any host may load a portable plugin, so each is asked. A later one's answer wins. */
export function readRequest(meta: Fields, env: Environment = {}): RequestFacts {
  const answers = Object.values(HOSTS).map((host) => host.readRequest(meta, env));
  const merge = (parts: object[]): Fields =>
    Object.fromEntries(parts.flatMap(Object.entries).filter(([, value]) => value != null));
  return { ...merge(answers), trace: merge(answers.map(({ trace = {} }) => trace)) };
}
