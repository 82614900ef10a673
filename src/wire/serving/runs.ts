// The runs of schedules and webhooks. docs/reference/triggers.md describes them.

const PREFIX = "trigger:";

/** No token, gateway or sign-in can have such a name. */
export const triggerUser = (name: string): string => PREFIX + name;

/** The name of the trigger that this user stands for, if any. */
export const triggerOf = (user: string): string | undefined =>
  user.startsWith(PREFIX) ? user.slice(PREFIX.length) : undefined;

/** `incomplete` is a reply that was cut off, refused or empty. */
type RunOutcome = "answered" | "incomplete" | "failed" | "interrupted";

/** Times are Unix milliseconds. */
export interface Run {
  id: string;
  /** The key of its bundle. */
  bundle: string;
  trigger: string;
  /** A `waiting` run has a question open. */
  status: "queued" | "running" | "waiting" | RunOutcome;
  /** Absent before it starts, and once its session is deleted. */
  sessionId?: string;
  createdAt: number;
  endedAt?: number;
  costUsd?: number;
  /** Why it gave no answer. */
  error?: string;
  /** Why its result did not reach `deliver`. */
  undelivered?: string;
}
