// The newest model calls with their bytes, in memory and within a limit.
import { MIB } from "../../bundle/limits.ts";
import type { ModelReply, Outgoing } from "../../models/model.ts";
import type { CallSummary } from "../../wire/dev/calls.ts";
import { jsonBytes } from "../history.ts";
import { type Fingerprint, fingerprintOf, outlineOf, startsWith } from "./outline.ts";
import { PrefixStore, type Stored } from "./prefix-store.ts";

const LIMITS = { calls: 2000, bytes: 64 * MIB, replyBytes: 4 * MIB };

export interface Call {
  summary: CallSummary;
  /** The same for all calls of one conversation: a session's own, a subagent's, or a compaction's. */
  thread: string;
  /** The bytes that were sent, or for a script the request as JSON. */
  body?: Stored;
  fingerprint?: Fingerprint;
  sent?: Omit<Outgoing, "body">;
  received?: { status: number; headers: Headers; chunks: string[]; bytes: number };
  content?: ModelReply["content"];
  /** What it holds besides its body. */
  size: number;
}

export class CallLog {
  dropped = 0;
  readonly #calls = new Map<string, Call>();
  readonly #bodies = new PrefixStore();
  #replies = 0;

  constructor(readonly limits = LIMITS) {}

  get size(): number {
    return this.#bodies.size + this.#replies;
  }

  /** The oldest first. */
  list(): Call[] {
    return [...this.#calls.values()];
  }

  find(id: string): Call | undefined {
    return this.#calls.get(id);
  }

  /** The call before it in its conversation. */
  previous(call: Call): Call | undefined {
    const calls = this.list();
    return calls.slice(0, calls.indexOf(call)).findLast(({ thread, body }) => thread === call.thread && body);
  }

  begin(summary: CallSummary, thread: string): Call {
    const call = { summary, thread, size: 0 };
    this.#calls.set(summary.id, call);
    this.#makeRoom();
    return call;
  }

  keepBody(call: Call, body: string): void {
    if (!this.#has(call)) return;
    const { parts } = outlineOf(body);
    const { summary, fingerprint } = this.previous(call) ?? {};
    call.summary.breaksPrefix =
      fingerprint && (summary?.model !== call.summary.model || !startsWith(parts, fingerprint));
    call.fingerprint = fingerprintOf(parts);
    call.body?.release();
    call.body = this.#bodies.add(Buffer.from(body));
    this.#makeRoom();
  }

  keepChunk(call: Call, chunk: Uint8Array): void {
    const { received } = call;
    if (!received || !this.#has(call)) return;
    const kept = chunk.subarray(0, Math.max(0, this.limits.replyBytes - received.bytes));
    received.bytes += chunk.length;
    // A copy, since a chunk may be a view of a much larger buffer.
    if (kept.length > 0) received.chunks.push(Buffer.from(kept).toString("latin1"));
    this.#grow(call, kept.length);
  }

  keepContent(call: Call, content: ModelReply["content"]): void {
    if (!this.#has(call)) return;
    call.content = content;
    this.#grow(call, jsonBytes(content));
  }

  forget(call: Call): void {
    if (!this.#calls.delete(call.summary.id)) return;
    call.body?.release();
    this.#replies -= call.size;
  }

  #has(call: Call): boolean {
    return this.#calls.has(call.summary.id);
  }

  #grow(call: Call, bytes: number): void {
    call.size += bytes;
    this.#replies += bytes;
    this.#makeRoom();
  }

  /** The newest call stays, whatever its size. */
  #makeRoom(): void {
    for (const oldest of this.#calls.values()) {
      const fits = this.#calls.size <= this.limits.calls && this.size <= this.limits.bytes;
      if (fits || this.#calls.size === 1) return;
      this.forget(oldest);
      this.dropped++;
    }
  }
}
