import { HttpError } from "../http/error.ts";
import { isTurnEnd, type SessionEvent } from "../wire/events.ts";
import type { Caller } from "./auth/callers.ts";

/**
 * Holds a turn's events until a client is ready for them. Unread deltas are joined and unread progress is
 * replaced, so a client that falls behind loses no text, and costs no more than the turn itself holds.
 */
export class TurnReader {
  #unread: SessionEvent[] = [];
  #wake?: () => void;

  readonly push = (event: SessionEvent): void => {
    const last = this.#unread.at(-1);
    if (last?.type === event.type && "token" in last && "token" in event) {
      this.#unread[this.#unread.length - 1] = { ...event, token: last.token + event.token };
    } else if (last?.type === event.type && event.type === "tool.call.progress") {
      this.#unread[this.#unread.length - 1] = event;
    } else this.#unread.push(event);
    this.#wake?.();
  };

  /** Yields all that is unread, until the turn ends or `signal` aborts. Throws if the caller's token lapses. */
  async *read(
    signal?: AbortSignal,
    { onLapse }: Pick<Caller, "onLapse"> = {},
  ): AsyncGenerator<SessionEvent[]> {
    const wake = (): void => this.#wake?.();
    const reading = onLapse && new AbortController();
    let hasLapsed = false;
    signal?.addEventListener("abort", wake);
    if (reading) {
      onLapse(reading.signal, () => {
        hasLapsed = true;
        wake();
      });
    }
    try {
      while (!signal?.aborted) {
        if (hasLapsed) throw new HttpError(401, "AUTH_REQUIRED", "The token was revoked or has expired.");
        const events = this.#unread.splice(0);
        if (events.length > 0) yield events;
        else await new Promise<void>((resolve) => (this.#wake = resolve));
        if (events.some(isTurnEnd)) return;
      }
    } finally {
      signal?.removeEventListener("abort", wake);
      reading?.abort();
    }
  }
}
