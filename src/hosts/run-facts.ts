// What `ab` finds out as it starts a host, for its hooks there. The plugin is written by then, and must not change.
import type { Environment } from "../system/environment.ts";

const VARIABLE = "AGENT_BUNDLE_RUN";

/** Another PreToolUse hook, which the host has been told to leave to ours. */
export interface RivalHook {
  command: string;
  matcher?: string;
  timeoutMs: number;
  variables: Record<string, string>;
}

export interface RunFacts {
  /** Whether every command runs in the host's sandbox. */
  isSandboxed?: boolean;
  hooks?: RivalHook[];
  /** Set if the host asks our PermissionRequest hook about every call, because another hook may have changed it. */
  recheck?: { usersAsks: string[] };
  /** The MCP servers whose every call the host asks about. */
  promptingServers?: string[];
  /** Where the hooks and the `ab` that watches the project leave notes for each other. */
  watchFolder?: string;
  /** Set if the host's sandbox hides a new secret file only if it has one of these names. */
  hiddenNames?: string[];
}

export const runVariables = (facts: RunFacts): Record<string, string> => ({
  [VARIABLE]: JSON.stringify(facts),
});

export const readRunFacts = (env: Environment): RunFacts => JSON.parse(env[VARIABLE] || "{}");
