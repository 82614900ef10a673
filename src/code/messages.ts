// What `ab` and a child that runs a bundle's code say to each other.
import type { Progress } from "../wire/events.ts";
import type { HookEvent } from "../wire/hooks.ts";

export type CodeRequest = { file: string; user?: string; sessionId?: string; cwd?: string } & (
  | { kind: "describe"; isHook?: boolean }
  | { kind: "tool"; input: unknown; user: string }
  | { kind: "hook"; event: HookEvent; user: string }
);

/** What the parent answers to a `secret`. */
export type SecretAnswer = { kind: "secret"; id: number } & ({ value: string } | { error: string });

export type CodeReply =
  | { type: "secret"; id: number; name: string }
  /** The file's own `export const timeout`, known once it is imported. */
  | { type: "timeout"; ms: number }
  | { type: "progress"; progress: Progress }
  | { type: "result"; value?: unknown }
  | { type: "error"; message: string };

/** A host gives up on a hook after ten minutes and lets the call through, so ours must end well before. */
export const MAX_HOOK_MS = 300_000;
