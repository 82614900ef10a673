// The 2025 revisions take a connection for granted. What it would hold travels in ids instead, so that any
// replica can take any request, and a restart ends no MCP session.

import { isInitializeRequest, isJSONRPCResponse } from "@modelcontextprotocol/server";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Bus } from "../../store/types.ts";
import { newId, sha256 } from "../../system/ids.ts";
import { isFailure } from "../../wire/failure.ts";
import { answerOf } from "../questions.ts";
import { readTicket } from "./chat.ts";

export const SESSION_HEADER = "mcp-session-id";

const ASKABLE = "mcpform";

export interface Capabilities {
  elicitation?: { form?: unknown; url?: unknown };
}

/** An empty `elicitation` is how the first clients said that they show forms. */
export const showsForms = ({ elicitation }: Capabilities = {}): boolean =>
  Boolean(elicitation && (elicitation.form || !elicitation.url));

/** For a client that is initializing. It says whether the client shows forms, and grants nothing. */
export function newMcpSession(message: unknown): string | undefined {
  if (methodOf(message) !== "initialize" || !isInitializeRequest(message)) return undefined;
  return newId(showsForms(message.params.capabilities) ? ASKABLE : "mcp");
}

export const canBeAsked = (request: Request): boolean =>
  request.headers.get(SESSION_HEADER)?.startsWith(ASKABLE) ?? false;

export const methodOf = (message: unknown): unknown => (message as { method?: unknown } | null)?.method;

export class LegacyMessages {
  /** The calls that run in this process. */
  readonly #calls = new Map<string, AbortController>();

  constructor(private readonly bus?: Bus) {}

  /** Runs a call, with a signal that its client's `notifications/cancelled` aborts. A disconnect does not. */
  async cancellable<T>(key: string, run: (cancelled: AbortSignal) => Promise<T>): Promise<T> {
    const call = new AbortController();
    const unsubscribe = this.bus?.subscribe(key, () => call.abort());
    this.#calls.set(key, call);
    try {
      return await run(call.signal);
    } finally {
      unsubscribe?.();
      if (this.#calls.get(key) === call) this.#calls.delete(key);
    }
  }

  /** Acts on a message that belongs to another request: a cancellation, or the reply to an elicitation. */
  async receive(message: unknown, request: Request, user: string, sessions: Sessions): Promise<void> {
    const method = methodOf(message);
    if (method === "notifications/cancelled") {
      const key = callKey(user, request, (message as { params?: { requestId?: unknown } }).params?.requestId);
      this.#calls.get(key)?.abort();
      this.bus?.publish(key, null);
    } else if (method === undefined && isJSONRPCResponse(message)) {
      const { sessionId, ...question } = readTicket(String(message.id));
      const answer = answerOf("result" in message ? message.result : undefined);
      await sessions.answer({ user, sessionId }, { ...question, answer }).catch((error) => {
        // A 404 would tell the client that its MCP session is over.
        if (!isFailure(error, "SESSION_NOT_FOUND")) throw error;
      });
    }
  }
}

export function callKey(user: string, request: Request, id: unknown): string {
  return `mcp:${sha256(JSON.stringify([user, request.headers.get(SESSION_HEADER), id]))}`;
}
