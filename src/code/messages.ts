// What `ab` and a child that runs a bundle's code say to each other.
import type { Place } from "../bundle/diagnostics/codes.ts";
import type { JsonSchema } from "../wire/content.ts";
import type { Progress, Risk } from "../wire/events.ts";
import type { HookEvent } from "../wire/hooks.ts";

/** The modules that have been edited since the bundle was loaded, and the folder that has them as they were. */
export interface Originals {
  copy: string;
  files: string[];
}

export type CodeRequest = {
  file: string;
  user?: string;
  sessionId?: string;
  cwd?: string;
  originals?: Originals;
} & (
  | { kind: "describe"; isHook?: boolean }
  /** Gives what the tool's own schema has against the input, if anything. */
  | { kind: "check"; input: unknown; user: string }
  | { kind: "tool"; input: unknown; user: string }
  | { kind: "hook"; event: HookEvent; user: string }
);

/** What `describe` gives for a tool. It comes from the bundle, and is yet to be checked. */
export interface Declaration {
  description: string;
  input: JsonSchema;
  risk?: Risk;
  /** True if `input` was made from a Standard Schema, which alone knows what is valid. */
  checksInput: boolean;
}

/** `get` is answered with `{value, revision}`, and the others with whether they changed anything. */
export type StateRequest = { isShared: boolean; key: string } & (
  | { action: "get" }
  /** With a revision, only if that is still the stored one. */
  | { action: "set"; json: string; revision?: number }
  | { action: "delete"; revision?: number }
);

/** What a tool asks of the parent while it runs. */
export type ChildQuestion = { type: "secret"; name: string } | ({ type: "state" } & StateRequest);

export type ParentAnswer = { kind: "answer"; id: number } & ({ value: unknown } | { error: string });

export type CodeReply =
  | (ChildQuestion & { id: number })
  /** The file's own `export const timeout`, known once it is imported. */
  | { type: "timeout"; ms: number }
  | { type: "progress"; progress: Progress }
  | { type: "result"; value?: unknown }
  | { type: "error"; message: string; place?: Place };

/** A host gives up on a hook after ten minutes and lets the call through, so ours must end well before. */
export const MAX_HOOK_MS = 300_000;
