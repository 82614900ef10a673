// What a bundle's hook sees and answers: the same in `ab`, Claude Code and Codex.

export const HOOK_EVENTS = [
  "session/start",
  "prompt/submit",
  "tool/before",
  "tool/after",
  "compact/before",
  "stop",
  "session/end",
] as const;

export type HookName = (typeof HOOK_EVENTS)[number];

export const HOST_NAMES = ["claude", "codex"] as const;

export type HostName = (typeof HOST_NAMES)[number];

export const HOST_TITLES: Record<HostName, string> = { claude: "Claude Code", codex: "Codex" };

export interface HookEvent {
  sessionId: string;
  cwd: string;
  host: "ab" | HostName;
  /** Whom the session belongs to. In a terminal or a host, that is `operator`. */
  user: string;
  prompt?: string;
  toolName?: string;
  toolInput?: unknown;
  /** The result's text. */
  toolResponse?: string;
  /** The reply that the turn would end with. */
  answer?: string;
}

/** An event less its `user`, which is filled in where the hook is run. */
export type HookFacts = Omit<HookEvent, "user">;

export type HookResult =
  | { outcome: "continue"; additionalContext?: string; updatedInput?: unknown }
  | { outcome: "deny"; reason: string };

/** The other events only report: what a deny would stop has happened, or cannot be stopped. */
export const canDeny = (name: HookName): boolean =>
  ["prompt/submit", "tool/before", "tool/after", "stop"].includes(name);
