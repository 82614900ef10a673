// /api/calls: what each model call sent, and what came back.
import type { Usage } from "../content.ts";

/** One attempt: a retry is a call of its own. */
export interface CallSummary {
  /** The `executionId` of its trace entries, and for a retry `.2`, `.3` and so on after that. */
  id: string;
  sessionId: string;
  /** The turn. */
  requestId: string;
  /** For a subagent's call, the call whose reply started the subagent. */
  parentId?: string;
  model: string;
  /** `turn`, `compaction` or `subagent:<name>`. */
  purpose: string;
  attempt: number;
  /** The model that had just failed, if this one took over from it. */
  fallbackFrom?: string;
  /** Its prompt does not start with that of the call before it, or goes to another model. */
  breaksPrefix?: boolean;
  status: "running" | "answered" | "failed" | "stopped";
  error?: string;
  startedAt: string;
  durationMs?: number;
  usage: Usage;
  /** The tools that the reply called, or else the start of its text. */
  gist: string;
}

export interface CallList {
  /** The oldest first. */
  calls: CallSummary[];
  /** How many calls, of any session, have made room for newer ones. */
  dropped: number;
}

/** A tool, a block of the system prompt or of a message, or a piece of a reply, for a person to read. */
export interface CallPart {
  section: "tools" | "system" | "messages" | "reply";
  label: string;
  text: string;
  /** It ends a prefix that the provider is asked to cache. */
  isCacheMark?: boolean;
}

/** How a request differs from the one before it in its conversation. */
export interface CallChange {
  previousId: string;
  /** How many parts at its start are as they were. */
  kept: number;
  /** The first part of the earlier request that is not as it was. Absent if this request only adds to that one. */
  broken?: { label: string; before: string; after: string };
  /** The model, and the fields outside the prompt, as JSON. */
  settings: { name: string; before?: string; after?: string }[];
  /** From the start of that call to the start of this one. */
  gapMs: number;
}

/** The body is at `/api/calls/<id>/request` or `/reply`. */
export interface HttpMessage {
  /** Such as `POST https://…` or `200`. */
  line: string;
  headers: Record<string, string>;
  bytes: number;
  /** A secret in the body has been replaced. */
  isMasked: boolean;
  /** The body was longer than is kept. */
  isCut?: boolean;
}

export interface CallDetail extends CallSummary {
  /** In the order in which a provider caches them. */
  parts: CallPart[];
  settings: Record<string, unknown>;
  replyParts: CallPart[];
  change?: CallChange;
  /** Absent if nothing was sent, as with a script. */
  request?: HttpMessage;
  reply?: HttpMessage;
}
