// Messages over NOTIFY. What is published in one tick, or while a send is under way, goes out as one batch:
// JSON in base64, cut into payloads of the form `<sender> <index> <count> <piece>`.

import { nextTask } from "../../system/waiting.ts";
import type { Bus } from "../types.ts";

/** PostgreSQL takes payloads of under 8,000 bytes. */
const PIECE_LENGTH = 7900;
/** Characters that may wait for a slow database. Past this, messages are dropped. */
const MAX_QUEUED = 16 * 1024 * 1024;

type Listener = (message: unknown) => void;

export class NotifyBus implements Bus {
  readonly #self: string;
  readonly #send: (payloads: string[]) => Promise<void>;
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #gapListeners = new Set<() => void>();
  #queue: string[] = [];
  #queued = 0;
  #sending: Promise<void> | undefined;
  #pieces: string[] = [];

  /** `send` must use one transaction: PostgreSQL then delivers its payloads in order, with no others between. */
  constructor(self: string, send: (payloads: string[]) => Promise<void>) {
    this.#self = self;
    this.#send = send;
  }

  publish(topic: string, message: unknown): void {
    if (this.#queued > MAX_QUEUED) return;
    const entry = JSON.stringify([topic, message]);
    this.#queue.push(entry);
    this.#queued += entry.length;
    this.#sending ??= this.#drain();
  }

  subscribe(topic: string, listener: Listener, onGap?: () => void): () => void {
    if (onGap) this.#gapListeners.add(onGap);
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      if (onGap) this.#gapListeners.delete(onGap);
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
    };
  }

  receive(payload: string): void {
    const [sender, index, count, piece] = payload.split(" ");
    if (sender === this.#self || piece === undefined) return;
    if (index === "0") this.#pieces = [];
    // The start of this batch was lost with a connection.
    if (Number(index) !== this.#pieces.length) return;
    if (this.#pieces.push(piece) < Number(count)) return;
    const batch = Buffer.from(this.#pieces.splice(0).join(""), "base64").toString();
    for (const [topic, message] of JSON.parse(batch) as [string, unknown][]) {
      for (const listener of this.#listeners.get(topic) ?? []) listener(message);
    }
  }

  /** What was published while this process did not listen is lost. */
  noteGap(): void {
    for (const onGap of this.#gapListeners) onGap();
  }

  /** Waits for what has been published to go out. */
  async close(): Promise<void> {
    await this.#sending;
  }

  async #drain(): Promise<void> {
    await nextTask();
    while (this.#queue.length > 0) {
      const batch = Buffer.from(`[${this.#queue.join()}]`).toString("base64");
      this.#queue = [];
      this.#queued = 0;
      const count = Math.ceil(batch.length / PIECE_LENGTH);
      const payloads = Array.from({ length: count }, (_, index) => {
        const piece = batch.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH);
        return `${this.#self} ${index} ${count} ${piece}`;
      });
      // A failed batch may have gone out all the same. A bus may lose messages, but never repeats one.
      await this.#send(payloads).catch(() => {});
    }
    this.#sending = undefined;
  }
}
