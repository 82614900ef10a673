import type { Conversation } from "../agent/conversation.ts";
import type { SessionState } from "./state.ts";

const MAX_SESSIONS = 1024;
/** Room for a team's long sessions. Reading a context again adds about half to its turn's cost. */
const MAX_BYTES = 96_000_000;
/** Garbage is collected each time that this much has been used in large contexts while other turns ran. */
const COLLECT_BYTES = 20_000_000;
const LARGE_BYTES = 256_000;
const TOKEN_BYTES = 4;
const IDLE_MS = 5 * 60_000;

/** An image costs a model few tokens, but takes megabytes here. */
function bytesOf({ messages, tokens }: Conversation): number {
  let bytes = tokens * TOKEN_BYTES;
  for (const { content } of messages) {
    for (const part of content) {
      if (part.type === "image") bytes += part.data.length;
      if (part.type === "file") bytes += part.pdf?.data.length ?? 0;
    }
  }
  return bytes;
}

/** Spares a session's next turn from reading its context again. A turn takes the entry out and puts it back. */
export class StateCache {
  #entries = new Map<string, { state: SessionState; usedAt: number; bytes: number }>();
  #bytes = 0;
  #uncollected = 0;
  #sweeper = setInterval(() => this.#evict(), IDLE_MS / 5).unref();

  /** `isCrowded` tells whether several turns are running. */
  constructor(private readonly isCrowded: () => boolean = () => false) {}

  take(sessionId: string): SessionState | undefined {
    const entry = this.#entries.get(sessionId);
    this.#entries.delete(sessionId);
    this.#bytes -= entry?.bytes ?? 0;
    return entry?.state;
  }

  put(sessionId: string, state: SessionState): void {
    this.take(sessionId);
    const bytes = bytesOf(state.conversation);
    if (bytes > LARGE_BYTES && this.isCrowded()) this.#collect(bytes);
    // It would push out all the others, and then itself.
    if (bytes > MAX_BYTES) return;
    this.#entries.set(sessionId, { state, usedAt: Date.now(), bytes });
    this.#bytes += bytes;
    this.#evict();
  }

  close(): void {
    clearInterval(this.#sweeper);
  }

  #evict(): void {
    for (const [sessionId, { usedAt }] of this.#entries) {
      const isFull = this.#entries.size > MAX_SESSIONS || this.#bytes > MAX_BYTES;
      if (!isFull && Date.now() - usedAt < IDLE_MS) return;
      this.take(sessionId);
    }
  }

  /** Requests that were in flight together outlive the runtime's quick collections, and would pile up as garbage. */
  #collect(bytes: number): void {
    this.#uncollected += bytes;
    if (this.#uncollected < COLLECT_BYTES) return;
    this.#uncollected = 0;
    Bun.gc(true);
  }
}
