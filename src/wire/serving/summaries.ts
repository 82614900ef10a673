// Some failures are the operator's to fix, and their messages name keys, addresses and files. A user gets a sentence.
import type { AgentEvent } from "../events.ts";
import { OPERATOR } from "../users.ts";

const NOT_SET_UP = "The agent's model is not set up. Tell whoever runs this server.";

export const SUMMARIES: Record<string, string | undefined> = {
  MODEL_ERROR: "The model did not answer. Try again, and if it keeps failing, tell whoever runs this server.",
  CONTEXT_TOO_LONG: "This is more than the model can read at once. Shorten the message, or start a new chat.",
  STORE_ERROR: "The server cannot reach its storage. Try again in a moment.",
  MODEL_MISSING: NOT_SET_UP,
  MODEL_INVALID: NOT_SET_UP,
  KEY_MISSING: NOT_SET_UP,
  KEY_INVALID: NOT_SET_UP,
  BASE_URL_MISSING: NOT_SET_UP,
  BASE_URL_INVALID: NOT_SET_UP,
};

const RETRY_SUMMARY = "The model gave no usable reply";

/** What this user is told of a failure. Without a user, the caller is not known yet. */
export const messageFor = (user: string | undefined, code: string, details: string): string =>
  (user !== OPERATOR && SUMMARIES[code]) || details;

/** The event as this user may see it. */
export function shownTo<Event extends AgentEvent>(user: string, event: Event): Event {
  if (event.type === "model.retrying" && user !== OPERATOR) return { ...event, reason: RETRY_SUMMARY };
  return event.type === "error" ? { ...event, message: messageFor(user, event.code, event.message) } : event;
}
